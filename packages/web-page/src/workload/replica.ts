import type { ReplicaReply, WorkloadReply } from '@muster/command-line/page';
import type { Tone } from '../parts/badge.tsx';

export type ReplicaRef = Pick<ReplicaReply, 'type' | 'index'>;

export const nameOf = ({ type, index }: ReplicaRef): string => `${type.toLowerCase()}-${index}`;

const TONES = new Map<string, Tone>([
  ['Running', 'good'],
  ['Succeeded', 'done'],
  ['NoPod', 'absent'],
  ...[
    'Pending',
    'ContainerCreating',
    'Init:ContainerCreating',
    'NotReady',
    'Restarting',
    'Draining',
    'SchedulingGated',
    'Terminating',
  ].map((state) => [state, 'waiting'] as const),
]);

/** A kubelet has many words for a failure, so a state that is not known is taken for one. */
export const toneOfState = (state: string): Tone => TONES.get(state) ?? 'bad';

export function describeReplica({ rank, state, pod, node, restarts, ...ref }: ReplicaReply): string {
  return [
    nameOf(ref),
    rank !== undefined && `rank ${rank}`,
    state,
    node && `on ${node}`,
    restarts > 0 && `restarts: ${restarts}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

const isFinishedInitializer = ({ type, state }: ReplicaReply): boolean =>
  type.endsWith('-initializer') && state === 'Succeeded';

/** The replica whose log is shown until the user chooses one: that with the error, or one in trouble, or the first. */
export function firstToRead(reply: WorkloadReply): string | undefined {
  const { why, replicas, status } = reply;
  const job = reply.type === 'job' ? reply.status : undefined;
  const errorPod = (why.error ?? job?.error)?.pod;
  const drained = reply.type === 'shuffle' ? reply.status.drains[0]?.pod : undefined;
  const found =
    replicas.find((each) => (each.pod ?? `${status.name}-${nameOf(each)}`) === (errorPod ?? drained)) ??
    (why.outlook === 'failed' ? job?.history.at(-1)?.first : undefined) ??
    replicas.find(({ state }) => toneOfState(state) === 'bad') ??
    replicas.find((each) => !isFinishedInitializer(each)) ??
    replicas[0] ??
    // Without permission to list pods, the kept logs may still be readable.
    job?.history.at(-1)?.first;
  return found && nameOf(found);
}
