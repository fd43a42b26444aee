import type { ReplicaStatus, TrainingRecord } from '@muster/crd-schema';
import {
  type ClassifiedChildren,
  isTerminating,
  replicaName,
  indexInGroup,
  ofReplicaType,
} from '@muster/labels';
import type { Dependency, Group, Job } from '../job.ts';
import { pendingDeletionOf, type ReplicaRef } from '../record/pending-deletions.ts';
import { isFromBefore, oldestLiveAttempt } from '../recovery/attempt.ts';
import { type CachedPod, type Exit, hasEnded, isAtBarrier, wrapperCrash } from './cached-pod.ts';

/** Whether the record has this replica as done, in a group that `runsOnce`. Its pod then outlasts a restart, and so does its log. */
export const isDoneForGood = (record: TrainingRecord, { type, runsOnce }: Group, index: number): boolean =>
  !!runsOnce && !!record.succeeded.get(type)?.has(index);

export type ReplicaPhase =
  | 'pending'
  | 'running'
  | 'succeeded'
  | 'failed'
  /** Someone else deleted its pod while that ran. This is a failure. */
  | 'disrupted'
  /** We are deleting its pod after a failure that has already been counted. */
  | 'replacing'
  /** We are deleting its pod, and nothing that the pod does counts: it is left from a scale-down, a suspension or an earlier attempt. */
  | 'removing'
  /** Someone else deleted its pod before that ran. This is not a failure. */
  | 'leaving';

/** A replica that has a pod, has just lost one, or is recorded as succeeded. */
export interface ReplicaState extends ReplicaRef {
  readonly group: Group;
  readonly state: ReplicaPhase;
  /** Its pod, or the last state of one that has just been deleted. A replica that succeeded earlier may have neither. */
  readonly pod: CachedPod | undefined;
  /** Whether the pod still exists. */
  readonly isPresent: boolean;
}

export interface ReplicaStatesOptions {
  /** The phase that a pod counts as having, if that is not the one in its status. */
  podPhase?(pod: CachedPod, group: Group, index: number): string | undefined;
}

/**
 * What every replica is doing. A replica that needs a new pod has no entry, so the size follows the pods and the
 * record, and not the number of replicas that the spec asks for.
 */
export class ReplicaStates {
  readonly all: ReplicaState[] = [];
  /** @deprecated Use `all`. */
  readonly members: ReplicaState[] = this.all;
  readonly #byType = new Map<string, Map<number, ReplicaState>>();

  constructor(
    job: Job,
    pods: ClassifiedChildren<CachedPod>,
    deletedPods: readonly CachedPod[],
    record: TrainingRecord,
    { podPhase }: ReplicaStatesOptions = {},
  ) {
    const readState = stateReader(job, record);
    for (const group of job.groups) {
      const { type } = group;
      const byIndex = new Map<number, ReplicaState>();
      const add = (index: number, cached: CachedPod | undefined, isPresent: boolean): void => {
        if (byIndex.has(index) || (index >= group.replicas && job.isBuildable)) return;
        const pod = cached && withPhase(cached, podPhase?.(cached, group, index));
        const state = pod ? readState(group, index, pod, isPresent) : 'succeeded';
        if (state) byIndex.set(index, { type, index, pod, group, state, isPresent });
      };

      for (const [index, pod] of pods.replicas.get(type) ?? []) add(index, pod, true);
      // A pod with another type's label was never this replica's, whatever its name. We delete such pods ourselves.
      for (const pod of ofReplicaType(deletedPods, type)) {
        const index = indexInGroup(pod, group);
        if (index !== undefined && pod.metadata.name === replicaName(job.name, group, index))
          add(index, pod, false);
      }
      for (const index of record.succeeded.get(type) ?? []) add(index, undefined, false);

      this.#byType.set(type, byIndex);
      for (const replica of byIndex.values()) this.all.push(replica);
    }
  }

  get(type: string, index: number): ReplicaState | undefined {
    return this.#byType.get(type)?.get(index);
  }

  /** @deprecated Use `get`. */
  member(type: string, index: number): ReplicaState | undefined {
    return this.get(type, index);
  }

  /** Whether any replica is known by the last state of a pod that no longer exists. */
  get hasDeletedPod(): boolean {
    return this.all.some(({ pod, isPresent }) => pod && !isPresent);
  }

  /** Whether all replicas of this type have succeeded. */
  isComplete(job: Job, type: string): boolean {
    return this.counts(type).succeeded >= job.count(type);
  }

  /** Whether every replica that is due is running or has succeeded. */
  isUp(job: Job): boolean {
    return this.inState('running', 'succeeded').length === this.countDue(job);
  }

  /**
   * How many replicas the job needs in order to be at work. That is all of them, except those of a step that follows
   * the training, such as an evaluation, for as long as it waits for that to be complete.
   */
  countDue(job: Job): number {
    const later = new Set<string>();
    const holdsBack = ({ type, status }: Dependency): boolean =>
      later.has(type) ||
      (status === 'Complete' && !job.group(type)?.isPreparation && !this.isComplete(job, type));
    // A step may wait for one that waits itself, and the groups are in no particular order.
    for (let size = -1; size < later.size;) {
      size = later.size;
      for (const { type, dependsOn } of job.groups) if (dependsOn?.some(holdsBack)) later.add(type);
    }
    return [...later].reduce((due, type) => due - job.count(type), job.total);
  }

  inState(...states: readonly ReplicaPhase[]): ReplicaState[] {
    return this.all.filter(({ state }) => states.includes(state));
  }

  /** The counts for one type's entry in the status. */
  counts(type: string): Required<Pick<ReplicaStatus, 'active' | 'succeeded' | 'failed'>> {
    const counts = { active: 0, succeeded: 0, failed: 0 };
    for (const { state } of this.#byType.get(type)?.values() ?? []) {
      if (state === 'running') counts.active += 1;
      else if (state === 'succeeded') counts.succeeded += 1;
      else if (state === 'failed' || state === 'disrupted' || state === 'replacing') counts.failed += 1;
    }
    return counts;
  }
}

const withPhase = (pod: CachedPod, phase = pod.phase): CachedPod =>
  phase === pod.phase ? pod : { ...pod, phase };

const BY_POD_PHASE: Readonly<Record<string, ReplicaPhase>> = {
  Running: 'running',
  Succeeded: 'succeeded',
  Failed: 'failed',
};

/** Gives `undefined` when the pod is gone and nothing about it counts, so that the replica needs a new pod. */
type StateReader = (
  group: Group,
  index: number,
  pod: CachedPod,
  isPresent: boolean,
) => ReplicaPhase | undefined;

/** A restart in place has kept this pod, which gets the number of the next attempt only as that starts. */
const waitsForNextAttempt = (pod: CachedPod): boolean => isAtBarrier(pod) && !hasEnded(pod.phase);

function stateOfStayingPod(pod: CachedPod): ReplicaPhase {
  // A pod stays Running while its container waits to be started again after the crash of an earlier attempt.
  const isYetToStart =
    pod.phase === 'Running' && pod.wrapper?.isDown && pod.wrapper.earlierCrashes > 0 && !wrapperCrash(pod);
  return isYetToStart ? 'pending' : (BY_POD_PHASE[pod.phase] ?? 'pending');
}

function stateReader(job: Job, record: TrainingRecord): StateReader {
  const oldestAttempt = oldestLiveAttempt(record);
  return (group, index, pod, isPresent) => {
    const { type } = group;
    if (isDoneForGood(record, group, index)) return 'succeeded';
    const isStaying = isPresent && !isTerminating(pod);
    const isLeftOver = isFromBefore(pod, oldestAttempt) && !(isStaying && waitsForNextAttempt(pod));
    const deletion = isLeftOver ? 'removing' : pendingDeletionOf(record, type, index, pod);
    // Creation times are whole seconds, so a replacement can look as old as the failed pod. It has not failed, though.
    const isReplacement = deletion === 'replacing' && isStaying && pod.phase !== 'Failed';
    if (deletion && !isReplacement) return isPresent ? deletion : undefined;
    if (isStaying) return stateOfStayingPod(pod);

    // Someone else has deleted the pod. What it was doing at that moment decides.
    if (record.succeeded.get(type)?.has(index)) return 'succeeded';
    const state = BY_POD_PHASE[pod.phaseAtDeletion ?? pod.phase];
    // A pod with another name may be a duplicate that we deleted. The record lists only indexes, so it cannot say so.
    const isReplicasPod = pod.metadata.name === job.podName(type, index) || group.inBatchJob;
    if (!state || !isReplicasPod) return isPresent ? 'leaving' : undefined;
    return state === 'running' ? 'disrupted' : state;
  };
}

/** How the replica's main container ended, if it has. */
export function mainExit({ pod, group }: ReplicaState): Exit | undefined {
  return pod?.exits?.find(({ container }) => container === group.mainContainer);
}
