import type { KubeObject, Resource } from '@muster/kube-client';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { CachedObject, Source } from '../cache/source.ts';
import type { EventSpec } from '../events/recorder.ts';
import type { CounterSpec, HistogramSpec } from '../metrics/metrics.ts';
import type { Poll } from './poller.ts';

/** An increment of a counter. */
export interface Count {
  readonly counter: CounterSpec;
  readonly labels?: Readonly<Record<string, string>>;
  readonly by?: number;
}

/** An observation for a histogram. */
export interface Timing {
  readonly histogram: HistogramSpec;
  readonly labels: Readonly<Record<string, string>>;
  readonly seconds: number;
}

/** Something to tell people about: an event on the owner, an increment of a counter, or how long something took. */
export type Report = EventSpec | Count | Timing;

/** The object to patch or delete. The uid is sent as a precondition, so a replacement with the same name is safe. */
export interface Target {
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly uid: string;
}

/** What every action has. */
export interface ActionBase {
  readonly resource: Resource;
  /** The watch that shows the object. Needed only when the controller has several on this resource. */
  readonly source?: Source<CachedObject>;
  /** The key of a poll whose result this write makes out of date. That result is discarded. */
  readonly outdates?: string;
  /** Reported once the write has changed something. */
  readonly onSuccess?: readonly Report[];
  /** Reported when the write has failed. The cause is added to each event's message. */
  readonly onFailure?: readonly Report[];
}

/** What the actions that have a body share. */
export interface WithGeneratedFields {
  /**
   * Gives top-level fields that replace those of the body as the request is sent. It is for what a plan must not hold,
   * such as a new private key: plans are pure, and are printed and compared. The sandbox never calls it.
   */
  readonly generate?: () => object;
}

export interface CreateAction extends ActionBase, WithGeneratedFields {
  readonly verb: 'create';
  readonly object: KubeObject & { readonly metadata: { readonly name: string } };
  /**
   * The labels without which the planner would not recognise this child. If a mutating admission webhook changes one,
   * the new child is deleted again and the create counts as refused.
   */
  readonly requiredLabels?: readonly string[];
}

export interface PatchAction extends ActionBase, WithGeneratedFields {
  readonly verb: 'patch';
  readonly target: Target;
  readonly type: 'merge' | 'strategic';
  readonly body: { readonly metadata?: object; readonly [field: string]: unknown };
  /** Send it only after an uncached read shows that the owner has the same uid and is not being deleted. */
  readonly recheckOwner?: boolean;
  /**
   * What the patch is meant to bring about, as JSON. A patch that is soon sent again with the same intent has been undone,
   * and backs off. The default is `body`, which will not do if it holds a version, or if the planner itself goes back and
   * forth between values.
   */
  readonly intent?: unknown;
}

export interface DeleteAction extends ActionBase {
  readonly verb: 'delete';
  readonly target: Target;
  /** Do not wait for a pod's kubelet to confirm that it has stopped. */
  readonly force?: boolean;
  /** How long a pod's containers get to stop, in place of its `terminationGracePeriodSeconds`. `force` comes first. */
  readonly gracePeriodSeconds?: number | undefined;
}

export type Action = CreateAction | PatchAction | DeleteAction;

/**
 * An object that is worth having and that nothing depends on, such as a copy of a log. It is sent once, by server-side
 * apply, and needs no watch. If that fails or takes too long, the plan goes on, and the owner's status does not mention it.
 */
export interface BestEffortApply {
  readonly resource: Resource;
  readonly object: KubeObject & { readonly metadata: { readonly name: string } };
  /** The fields that an earlier apply by this manager set, and that `object` lacks, are removed. */
  readonly fieldManager: string;
  /** The longest that it may delay the rest of the plan. */
  readonly timeoutMs: number;
  /** The cause is added to each event's message. */
  readonly onFailure?: readonly Report[];
}

/** A write to the owner itself. It is refused if the owner has changed since it was read. */
export interface OwnerWrite<T> {
  readonly value: T;
  readonly onSuccess?: readonly Report[];
}

export interface OwnerPatch extends OwnerWrite<{
  readonly metadata?: ObjectMeta;
  readonly [field: string]: unknown;
}> {
  /** It puts back what someone has removed. Such patches back off if they repeat, even if their values differ. */
  readonly restores?: boolean;
}

export interface StatusWrite<T> extends OwnerWrite<T> {
  /** It only reports progress, so an owner with many children gets one every second or two, not on every reconcile. */
  readonly canWait?: boolean;
}

/**
 * What one reconcile should do. The parts are carried out in this order. A failed write to the owner ends the
 * reconcile, except for what `withoutPatch` and `withoutStatus` allow.
 */
export interface Plan<Status = unknown> {
  /** It precedes `patch`, because what the patch records may be the reason why no later plan has it. */
  readonly bestEffort?: BestEffortApply | undefined;
  /** A merge patch. It precedes the actions, so what it records is stored before any child is deleted. */
  readonly patch?: OwnerPatch | undefined;
  /** The whole status. If the owner already has it, nothing is written and `onSuccess` is not reported. */
  readonly status?: StatusWrite<Status> | undefined;
  /** Events about what is true now. Each is sent when it first appears in a plan, and not again while it stays. */
  readonly events?: readonly EventSpec[];
  /** Those with the same verb and resource form a batch, and batches run in the order that they first appear. */
  readonly actions?: readonly Action[];
  /**
   * What is right even if `patch` is never stored, such as a final status, or the stored one with its waits. It is
   * carried out instead while the API server refuses the patch. Its status is also written, and nothing else, while
   * the caches do not show our earlier writes.
   */
  readonly withoutPatch?: Pick<Plan<Status>, 'status' | 'actions'> | undefined;
  /** The actions to send while the API server refuses the status. If it refuses the patch too, those in both lists. */
  readonly withoutStatus?: Pick<Plan, 'actions'> | undefined;
  /** What to keep polling. Each new result reconciles the owner. */
  readonly polls?: readonly Poll[];
  /** When to reconcile again although nothing has changed, in milliseconds since the epoch. */
  readonly requeueAt?: number | undefined;
  /** Set when something that no watch reports is in the way. The owner is reconciled again with backoff. */
  readonly blocked?: boolean;
  /** @deprecated Use `events`. */
  readonly standing?: readonly EventSpec[];
  /** @deprecated Use `requeueAt`. */
  readonly wakeAt?: number | undefined;
}

/** The part of a plan that concerns children. */
export type ChildPlan = Pick<Plan, 'actions' | 'events' | 'standing' | 'blocked'>;
