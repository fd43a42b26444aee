import type { KubeObject, Resource, Stored } from '@muster/kube-client';
import type { Progress } from '../rules/progress.ts';
import type { GangScheduler } from '../training/gang-scheduler.ts';
import type { RandomKubelet } from './kubelet.ts';
import type { Write } from './webhooks.ts';

/** The operator that serves a workload. */
export interface OperatorIdentity {
  /** The user whose RBAC permissions it has. */
  readonly user: string;
  /** A kind that it also serves, and of which the cluster has no object. */
  readonly unusedKind?: Resource | undefined;
}

/** An owner that is not as its spec asks. */
export interface Holdup {
  readonly owner: Stored<KubeObject>;
  /** How it differs. */
  readonly difference: string;
  /** Whether its status says what it waits for. */
  readonly isNamedInStatus: boolean;
  /** A finished job's status may not change any more. */
  readonly isStatusFinal: boolean;
}

/** A training job or a shuffle service, with what users do to it and the checks of what the operator does. */
export interface Workload {
  readonly namespace: string;
  readonly operator: OperatorIdentity;
  /** The kind of the job or the shuffle service. */
  readonly resource: Resource;
  /** The sorts of write that the operator makes for it. One may be named twice, to be hit twice as often. */
  readonly writes: readonly [Write, ...Write[]];
  /** Whether its status has no place for waits, so that they go into its record. */
  readonly hasWaitsInRecord?: boolean;
  readonly kubelet: RandomKubelet;
  readonly gangScheduler?: GangScheduler | undefined;
  readonly progress: Progress;
  start(): Promise<void>;
  /** Makes one random change, such as a user, a node or another program might. */
  changeSomething(): Promise<void>;
  /** Stops any activity that the operator would rightly wait for. */
  stopActivity(): Promise<void>;
  /** How the cluster differs from the desired state, if it does. */
  difference(): string | undefined;
  /** Unlike `difference`, it ignores leftovers that are in nobody's way. */
  holdup(): Holdup | undefined;
}
