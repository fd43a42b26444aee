import type { CachedObject } from '@muster/controller-runtime';
import { JobSetLabel, LabelKey, REPLICA_INDEX_LABEL } from '@muster/labels';
import type { LoggedError } from '@muster/log-errors';
import type { CachedWrapper } from '../in-place/cached-wrapper.ts';

/** The labels by which a pod or a Service is known as a replica's. */
export const REPLICA_LABELS = [
  LabelKey.operatorName,
  LabelKey.jobName,
  LabelKey.replicaType,
  LabelKey.replicaIndex,
];

/** The labels that the cache keeps of a pod. In an MPIJob `v2beta1`, `job-role` gives the replica type. */
export const POD_LABELS = [...REPLICA_LABELS, LabelKey.jobRole];

/** The same for a TrainJob's pod. */
export const TRAINJOB_POD_LABELS = [LabelKey.managedBy, ...Object.values(JobSetLabel), REPLICA_INDEX_LABEL];

/** How a container ended. */
export interface Exit {
  readonly container: string;
  readonly code: number;
  readonly reason?: string | undefined;
  /** The container's termination message. */
  readonly message?: string | undefined;
  /** What that message says went wrong. */
  readonly error?: LoggedError | undefined;
  /** By the node's clock. */
  readonly at?: string | undefined;
  /** When the operator saw it happen, by its own clock. Absent if it had happened before the operator saw the pod. */
  readonly seenAt?: number | undefined;
  /** Whether the kubelet starts the container again after this exit code, as long as the pod lasts. */
  readonly isRestarted?: boolean | undefined;
}

/** A container's failure in a pod that has not ended. The kubelet may be about to restart it, or may have already. */
export interface Crash extends Exit {
  readonly isInit: boolean;
  /** Set while the container is running again. */
  readonly runningSince?: string | undefined;
  /** It rises with each crash of this container or an init container, and is the same before and after the restart. */
  readonly ordinal?: number | undefined;
}

/** A pod's DisruptionTarget condition. For a pod that is being deleted and has none, it holds only the time. */
export interface Disruption {
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
  readonly at?: string | undefined;
}

/** Why a pod has failed or is not running, in Kubernetes' words, such as `Evicted` or `ImagePullBackOff`. */
export interface PodProblem {
  readonly reason: string;
  readonly message: string;
}

/** A pod as the cache keeps it: a summary of its status, and almost nothing of its spec. */
export interface CachedPod extends CachedObject {
  readonly phase: string;
  /** The reason in its status, such as `Evicted`. A pod that failed only through its containers has none. */
  readonly reason?: string | undefined;
  /** Its phase when its deletion began. Stopping its containers makes it Failed or Succeeded, whatever it was doing. */
  readonly phaseAtDeletion?: string | undefined;
  /** From its `muster/attempt` annotation, which not every pod has. */
  readonly attempt?: number | undefined;
  /** Set if it was created under `muster/restart-strategy: in-place`. */
  readonly wrapper?: CachedWrapper | undefined;
  /** The sum of its containers' restart counts. */
  readonly restarts: number;
  /** How many of those are restarts of native sidecars. */
  readonly sidecarRestarts?: number | undefined;
  /** The containers that have ended, other than init containers. */
  readonly exits?: readonly Exit[] | undefined;
  readonly failedInit?: Exit | undefined;
  readonly problem?: PodProblem | undefined;
  readonly crashes?: readonly Crash[] | undefined;
  readonly disruption?: Disruption | undefined;
  /** Of a TrainJob's pod that has failed or is being deleted: the status of each condition, by its type. */
  readonly conditions?: Readonly<Record<string, string>> | undefined;
  readonly node?: string | undefined;
  /** Since when it has had a node whose kubelet has not reported its containers. */
  readonly unreportedSince?: string | undefined;
  readonly isReady: boolean;
  /** The latest start time among its running containers, by the node's clock. */
  readonly runningSince?: string | undefined;
  /** When the operator first saw that start, by its own clock. */
  readonly runningSeenAt?: number | undefined;
  /**
   * When its containers had all started, if that was before the operator first saw the pod. It is by the node's clock, in
   * milliseconds since the epoch, and never later than that first sight.
   */
  readonly startedUnseenAt?: number | undefined;
  /** Whether it was created under `muster/services: per-job`. */
  readonly sharesService: boolean;
  /** Whether we have set its `activeDeadlineSeconds`, so that the kubelet stops it. */
  readonly isStopping: boolean;
  /** Whether all its containers have ended for good. The kubelet reports the final phase a moment later, with their reason. */
  readonly isEnding?: boolean | undefined;
  /** Whether it is being deleted with no grace period, and so without waiting for its kubelet. */
  readonly isForced: boolean;
  /** @deprecated Use `problem`. */
  readonly trouble?: PodProblem | undefined;
}

/** Whether its wrapper has been told to stop, and has not been told to start the next attempt. */
export const isAtBarrier = ({ wrapper }: CachedPod): boolean => wrapper?.instruction?.stop === true;

/** The crash of the container with the wrapper, if there has been one since the pod's attempt began. */
export const wrapperCrash = ({ wrapper, crashes }: CachedPod): Crash | undefined =>
  crashes?.find(({ container }) => container === wrapper?.container);

export const hasEnded = (phase: string | undefined): boolean => phase === 'Succeeded' || phase === 'Failed';
