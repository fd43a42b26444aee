import type { ReplicaStatus, TrainingRecord } from '@muster/crd-schema';
import { type Arrangement, isTerminating, slotName, slotOf } from '@muster/labels';
import type { Group, Job } from '../job.ts';
import { asFinished } from '../policies/finish-on.ts';
import { type Mark, markOn } from '../record/marks.ts';
import type { CachedPod, Exit } from './pod-source.ts';

export type MemberState =
  | 'pending'
  | 'running'
  | 'succeeded'
  | 'failed'
  /** Someone else deleted it while it ran. */
  | 'disrupted'
  /** We are deleting it after a failure that is already counted. */
  | 'replacing'
  /** We are deleting it for a reason that is no failure. */
  | 'removing'
  /** Someone else deleted it before it ran. */
  | 'leaving';

/** A replica that has a pod or a past. */
export interface Member extends Mark {
  readonly group: Group;
  readonly state: MemberState;
  /** Its pod, or the last sight of one that has just gone. A replica that succeeded earlier may have neither. */
  readonly pod: CachedPod | undefined;
  /** Whether the pod still exists. */
  readonly isPresent: boolean;
}

/** What every replica is doing. Its size follows the pods and the record, never the number of replicas asked for. */
export class Census {
  readonly members: Member[] = [];
  readonly #byType = new Map<string, Map<number, Member>>();

  constructor(
    job: Job,
    pods: Arrangement<CachedPod>,
    departed: readonly CachedPod[],
    record: TrainingRecord,
  ) {
    for (const group of job.groups) {
      const members = new Map<number, Member>();
      const isWanted = (index: number): boolean => index < group.replicas || !job.isBuildable;
      const enrol = (index: number, pod: CachedPod | undefined, isPresent: boolean): void => {
        if (members.has(index) || !isWanted(index)) return;
        const mark = {
          type: group.type,
          index,
          pod: pod && asFinished(job, group, pod, record.succeeded.get(group.type)?.has(index)),
        };
        const state = stateOf(mark, isPresent, job, record);
        // Spreading `mark` is several times slower, and this runs for every replica in every pass.
        if (state) members.set(index, { type: mark.type, index, pod: mark.pod, group, state, isPresent });
      };

      for (const [index, pod] of pods.slots.get(group.type) ?? []) enrol(index, pod, true);
      for (const pod of departed) {
        const index = slotOf(pod, group);
        if (index !== undefined && pod.metadata.name === slotName(job.name, group, index))
          enrol(index, pod, false);
      }
      for (const index of record.succeeded.get(group.type) ?? []) enrol(index, undefined, false);

      this.#byType.set(group.type, members);
      for (const member of members.values()) this.members.push(member);
    }
  }

  member(type: string, index: number): Member | undefined {
    return this.#byType.get(type)?.get(index);
  }

  /** Whether every replica is running or has succeeded. */
  isUp(job: Job): boolean {
    return this.inState('running', 'succeeded').length === job.total;
  }

  inState(...states: readonly MemberState[]): Member[] {
    return this.members.filter(({ state }) => states.includes(state));
  }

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

/** `undefined` when nothing is left of the replica, so that it needs a new pod. */
function stateOf(mark: Mark, isPresent: boolean, job: Job, record: TrainingRecord): MemberState | undefined {
  const { type, index, pod } = mark;
  if (!pod) return 'succeeded';
  const marked = markOn(record, mark);
  const isStaying = isPresent && !isTerminating(pod);
  // Creation times are whole seconds, so a mark can reach a successor. One that has not failed is not the marked pod.
  const isSuccessor = marked === 'replacing' && isStaying && pod.phase !== 'Failed';
  if (marked && !isSuccessor) return isPresent ? marked : undefined;
  if (isStaying) return BY_PHASE[pod.phase] ?? 'pending';

  if (record.succeeded.get(type)?.has(index)) return 'succeeded';
  const state = BY_PHASE[pod.phaseAtDeletion ?? pod.phase];
  // Under another name it may be a duplicate that we deleted, which the record cannot tell from the original.
  if (!state || pod.metadata.name !== job.podName(type, index)) return isPresent ? 'leaving' : undefined;
  return state === 'running' ? 'disrupted' : state;
}

const BY_PHASE: Readonly<Record<string, MemberState>> = {
  Running: 'running',
  Succeeded: 'succeeded',
  Failed: 'failed',
};

export function mainExit({ pod, group }: Member): Exit | undefined {
  return pod?.exits?.find(({ container }) => container === group.mainContainer);
}
