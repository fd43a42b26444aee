import type { CachedPod, Crash, Exit } from '../pods/cached-pod.ts';
import { mainExit, type ReplicaState } from '../pods/replica-states.ts';

/** Something that has gone wrong, as it is observed. Once it is recorded, it is part of an incident. */
export interface Failure {
  /**
   * - `PodFailed`: the pod's phase is Failed.
   * - `PodDeleted`: someone else deleted the pod while it ran.
   * - `PodUnhealthy`: the pod's status shows nothing wrong, but a policy has found that it does not work.
   * - `ContainerCrashed`: a container failed, and the kubelet restarts it in the same pod.
   * - `AttemptFailed`: it concerns the whole attempt. `replica`, if set, is an example of what is wrong.
   */
  readonly kind: 'PodFailed' | 'PodDeleted' | 'PodUnhealthy' | 'ContainerCrashed' | 'AttemptFailed';
  readonly replica?: ReplicaState | undefined;
  /** Every reason by which a failure rule can match it. The first is recorded and shown, and is one short word. */
  readonly reasons: readonly [string, ...string[]];
  readonly exit?: Exit | undefined;
  /** Whether `exit` is the whole cause, and nothing ended the pod from outside. The program's output then explains it. */
  readonly isOwnExit?: boolean | undefined;
  /** The container's termination message, or Kubernetes' explanation. */
  readonly message?: string | undefined;
  /** When it happened, in RFC 3339. */
  readonly at?: string | undefined;
  /** A clause that completes "because", such as "pod j-worker-1 failed with exit code 137 (OOMKilled)". */
  readonly summary: string;
}

/** Maps Kubernetes' reasons for ending a pod from outside, in its status or its DisruptionTarget condition, to ours. */
const DISRUPTIONS = new Map([
  ['Evicted', 'Evicted'],
  ['EvictionByEvictionAPI', 'Evicted'],
  ['TerminationByKubelet', 'Evicted'],
  ['Terminated', 'Evicted'],
  ['NodeShutdown', 'Evicted'],
  ['Preempting', 'Preempted'],
  ['PreemptionByScheduler', 'Preempted'],
  ['DeletionByTaintManager', 'NodeLost'],
  ['DeletionByPodGC', 'NodeLost'],
  ['NodeLost', 'NodeLost'],
]);

const MAX_LINE_LENGTH = 200;

/**
 * Whether the kubelet evicted the pod for its own `emptyDir` or ephemeral storage limit. Such a pod has no
 * DisruptionTarget condition. Nor has one that a node under pressure refused, so only the message tells them apart.
 */
function exceededStorageLimit({ problem, disruption }: CachedPod): boolean {
  const isForLimit = /(emptydir|ephemeral).*\blimit\b/i.test(problem?.message ?? '');
  return problem?.reason === 'Evicted' && disruption?.reason === undefined && isForLimit;
}

/**
 * `Rejected` if the kubelet refused to admit the pod, so that nothing in it ran. Its own reasons are too many to list, since
 * there is one for each resource, such as `OutOfcpu`. Their messages all begin the same.
 */
const rejectionReasons = ({ problem }: CachedPod): string[] =>
  problem?.message.startsWith('Pod was rejected') ? ['Rejected'] : [];

function disruptionReasons({ problem, disruption }: CachedPod): string[] {
  const known = [problem?.reason, disruption?.reason].filter((reason): reason is string =>
    DISRUPTIONS.has(reason ?? ''),
  );
  const ours = known.flatMap((reason) => DISRUPTIONS.get(reason) ?? []);
  // Another scheduler may use a reason that is not in the table. The condition alone shows that it is a disruption.
  const condition = disruption?.reason ? ['DisruptionTarget'] : [];
  return known.length + condition.length > 0 ? [...ours, ...known, 'Disrupted', ...condition] : [];
}

/** How a summary names a pod. */
export const describePod = ({ metadata, node }: CachedPod): string =>
  `pod ${metadata.name}${node ? ` on node ${node}` : ''}`;

/** A colon and the last line of one of Kubernetes' messages. Empty with no message. */
function lastLineSuffix(message: string | undefined): string {
  const line =
    message
      ?.trim()
      .split('\n')
      .at(-1)
      ?.replace(/\p{Cc}/gu, ' ') ?? '';
  return line && `: ${line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}...` : line}`;
}

function exitFailure(kind: Failure['kind'], replica: ReplicaState, pod: CachedPod, exit: Exit): Failure {
  const where =
    exit.container === replica.group.mainContainer
      ? ''
      : ` in ${exit === pod.failedInit || kind === 'ContainerCrashed' ? 'init ' : ''}container ${exit.container}`;
  const why = exit.reason && exit.reason !== 'Error' ? ` (${exit.reason})` : '';
  return {
    kind,
    replica,
    reasons: [
      exit.reason === 'OOMKilled' ? 'OOMKilled' : 'Error',
      ...(exit.reason ? [exit.reason] : []),
      ...(kind === 'PodFailed' && pod.problem ? [pod.problem.reason] : []),
    ],
    exit,
    isOwnExit: true,
    message: exit.message,
    at: exit.at,
    summary: `${describePod(pod)} failed with exit code ${exit.code}${where}${why}`,
  };
}

function deletionFailure(replica: ReplicaState, pod: CachedPod): Failure {
  const [reason, ...reasons] = disruptionReasons(pod);
  const { disruption } = pod;
  const why = disruption?.reason ? ` (${disruption.reason}${lastLineSuffix(disruption.message)})` : '';
  return {
    kind: 'PodDeleted',
    replica,
    reasons: [reason ?? 'Deleted', ...reasons, 'Disrupted'],
    message: disruption?.message,
    at: disruption?.at,
    summary: `${describePod(pod)} was deleted while it ran${why}`,
  };
}

function storageFailure(replica: ReplicaState, pod: CachedPod): Failure {
  const exit = mainExit(replica) ?? pod.failedInit;
  const message = pod.problem?.message;
  return {
    kind: 'PodFailed',
    replica,
    reasons: ['StorageLimitExceeded', 'Error'],
    exit,
    message,
    at: exit?.at,
    summary: `${describePod(pod)} exceeded its own storage limit (Evicted${lastLineSuffix(message)})`,
  };
}

/** The failure of a replica whose state is `failed` or `disrupted`. */
export function failureOf(replica: ReplicaState, pod: CachedPod): Failure {
  if (replica.state === 'disrupted') return deletionFailure(replica, pod);
  if (exceededStorageLimit(pod)) return storageFailure(replica, pod);
  const exit = mainExit(replica) ?? pod.failedInit;
  if (exit?.code && disruptionReasons(pod).length === 0) return exitFailure('PodFailed', replica, pod, exit);
  return failureByPodStatus(replica, pod, exit);
}

/** The pod was evicted or rejected, or a sidecar failed. The main container's exit code would explain none of those. */
function failureByPodStatus(replica: ReplicaState, pod: CachedPod, exit: Exit | undefined): Failure {
  const [reason, ...reasons] = disruptionReasons(pod);
  const { disruption, problem } = pod;
  const cause =
    problem ?? (disruption?.reason ? { reason: disruption.reason, message: disruption.message } : undefined);
  return {
    kind: 'PodFailed',
    replica,
    reasons: [
      reason ?? (cause?.reason === 'OOMKilled' ? 'OOMKilled' : 'Error'),
      ...reasons,
      ...(cause ? [cause.reason] : []),
      ...rejectionReasons(pod),
    ],
    exit,
    message: cause?.message || undefined,
    at: (reason && disruption?.at) || exit?.at,
    summary: `${describePod(pod)} failed${cause ? ` (${cause.reason}${lastLineSuffix(cause.message)})` : ''}`,
  };
}

/** The last crash of the main container or an init container, in a pod that has not ended. Sidecars are ignored. */
export function crashOf(replica: ReplicaState): (Failure & { readonly exit: Crash }) | undefined {
  const { pod, group } = replica;
  const crash = pod?.crashes?.find(({ container, isInit }) => isInit || container === group.mainContainer);
  return pod && crash ? { ...exitFailure('ContainerCrashed', replica, pod, crash), exit: crash } : undefined;
}
