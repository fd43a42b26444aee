import type { KubeObject, Resource } from '@muster/kube-client';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { Source } from '../cache/source.ts';
import type { EventNote } from '../events/recorder.ts';
import type { CounterSpec, HistogramSpec } from '../metrics/metrics.ts';
import type { Tracked } from './controller.ts';
import type { Poll } from './poller.ts';

export interface Count {
  readonly counter: CounterSpec;
  readonly labels?: Readonly<Record<string, string>>;
  readonly by?: number;
}

export interface Timing {
  readonly histogram: HistogramSpec;
  readonly labels: Readonly<Record<string, string>>;
  readonly seconds: number;
}

/** Something to tell people about: an event on the owner, a rise of a counter, or how long something took. */
export type Notice = EventNote | Count | Timing;

/** The uid is a precondition: a successor under the same name is never touched. */
export interface Target {
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly uid: string;
}

interface Reported {
  readonly resource: Resource;
  /** The watch that shows the object. Needed only when the controller has several on this resource. */
  readonly source?: Source<Tracked>;
  /** The key of a poll whose reading this write makes wrong. */
  readonly outdates?: string;
  /** Given once the write has changed something. */
  readonly onSuccess?: readonly Notice[];
  /** Given when the write has surely failed. The cause is added to each event's message. */
  readonly onFailure?: readonly Notice[];
}

export interface CreateAction extends Reported {
  readonly verb: 'create';
  readonly object: KubeObject & { readonly metadata: { readonly name: string } };
}

export interface PatchAction extends Reported {
  readonly verb: 'patch';
  readonly target: Target;
  readonly type: 'merge' | 'strategic';
  readonly body: { readonly metadata?: object; readonly [field: string]: unknown };
  /** Only after an uncached read shows that the owner has the same uid and is not being deleted. */
  readonly recheckOwner?: boolean;
}

export interface DeleteAction extends Reported {
  readonly verb: 'delete';
  readonly target: Target;
  /** Do not wait for a pod's kubelet to confirm that it has stopped. */
  readonly force?: boolean;
}

export type Action = CreateAction | PatchAction | DeleteAction;

/** A write to the owner itself. It is refused if the owner has changed since it was read. */
export interface OwnerWrite<T> {
  readonly value: T;
  readonly onSuccess?: readonly Notice[];
}

export interface StatusWrite<T> extends OwnerWrite<T> {
  /** It only reports progress. An owner with many children then gets one every second or two, not every pass. */
  readonly canWait?: boolean;
}

/** What one pass should do. The parts are carried out in this order, and a failed owner write ends the pass. */
export interface Plan<Status = unknown> {
  /** A merge patch. It goes first, so what it records is stored before any child is deleted. */
  readonly patch?:
    OwnerWrite<{ readonly metadata?: ObjectMeta; readonly [field: string]: unknown }> | undefined;
  /** The whole new status; left out when nothing changed. */
  readonly status?: StatusWrite<Status> | undefined;
  /** Events about what is true now. Each is sent when it first appears, and not again while it stays. */
  readonly standing?: readonly EventNote[];
  /** Those with the same verb and resource form a batch, and batches run in the order that they first appear. */
  readonly actions?: readonly Action[];
  /** What to keep reading. Each new reading brings a pass. */
  readonly polls?: readonly Poll[];
  /** When to plan again although nothing has changed, in milliseconds since the epoch. */
  readonly wakeAt?: number | undefined;
  /** Set when something that no watch reports is in the way. The pass is repeated with backoff. */
  readonly blocked?: boolean;
}
