import { mainExit, type Member } from '../pods/census.ts';
import type { CachedPod, Crash, Exit } from '../pods/pod-source.ts';

/** Something that has gone wrong and is not yet in the record. */
export interface Failure {
  /**
   * `ended`: its pod has failed. `removed`: someone deleted it while it ran. `lost`: its node is unreachable.
   * `crashed`: the kubelet restarts it in place. `attempt`: it is about the job, although one pod may stand for it.
   */
  readonly manner: 'ended' | 'removed' | 'lost' | 'crashed' | 'attempt';
  readonly member?: Member | undefined;
  /** Every word that a rule may know it by. The first is the one that we show. */
  readonly reasons: readonly [string, ...string[]];
  readonly exit?: Exit | undefined;
  readonly message?: string | undefined;
  readonly at?: string | undefined;
  /** A clause such as "pod j-worker-1 failed with exit code 137 (OOMKilled)". */
  readonly summary: string;
}

/** Kubernetes' words for an end from outside, in a pod's status or its DisruptionTarget condition, and ours. */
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

const SHOWN_MESSAGE = 200;

function disruptionReasons({ trouble, disruption }: CachedPod): string[] {
  const theirs = [trouble?.reason, disruption?.reason].filter((reason): reason is string =>
    DISRUPTIONS.has(reason ?? ''),
  );
  const ours = theirs.flatMap((reason) => DISRUPTIONS.get(reason) ?? []);
  // A scheduler of another make may have a word of its own.
  const target = disruption?.reason ? ['DisruptionTarget'] : [];
  return theirs.length + target.length > 0 ? [...ours, ...theirs, 'Disrupted', ...target] : [];
}

const subject = ({ metadata, node }: CachedPod): string =>
  `pod ${metadata.name}${node ? ` on node ${node}` : ''}`;

/** The last line of a traceback says the most. */
function gist(message: string | undefined): string {
  const line =
    message
      ?.trim()
      .split('\n')
      .at(-1)
      ?.replace(/\p{Cc}/gu, ' ') ?? '';
  return line && `: ${line.length > SHOWN_MESSAGE ? `${line.slice(0, SHOWN_MESSAGE)}...` : line}`;
}

function exitFailure(manner: Failure['manner'], member: Member, pod: CachedPod, exit: Exit): Failure {
  const where =
    exit.container === member.group.mainContainer
      ? ''
      : ` in ${exit === pod.failedInit || manner === 'crashed' ? 'init ' : ''}container ${exit.container}`;
  const isOom = exit.reason === 'OOMKilled';
  const named = exit.reason && exit.reason !== 'Error' ? ` (${exit.reason})` : '';
  return {
    manner,
    member,
    reasons: [
      isOom ? 'OOMKilled' : 'Error',
      ...(exit.reason ? [exit.reason] : []),
      ...(manner === 'ended' && pod.trouble ? [pod.trouble.reason] : []),
    ],
    exit,
    message: exit.message,
    at: exit.at,
    summary: `${subject(pod)} failed with exit code ${exit.code}${where}${named}${gist(exit.message)}`,
  };
}

function removalOf(member: Member, pod: CachedPod): Failure {
  const [reason, ...reasons] = disruptionReasons(pod);
  const { disruption } = pod;
  const how = disruption?.reason ? ` (${disruption.reason}${gist(disruption.message)})` : '';
  const summary = `${subject(pod)} was deleted while it ran${how}`;
  return {
    manner: 'removed',
    member,
    reasons: [reason ?? 'Deleted', ...reasons, 'Disrupted'],
    message: disruption?.message,
    at: disruption?.at,
    summary,
  };
}

/** Of a member whose state is `failed` or `disrupted`. */
export function failureOf(member: Member, pod: CachedPod): Failure {
  if (member.state === 'disrupted') return removalOf(member, pod);
  const [reason, ...reasons] = disruptionReasons(pod);
  const { disruption, trouble } = pod;
  const exit = mainExit(member) ?? pod.failedInit;
  if (exit?.code && !reason) return exitFailure('ended', member, pod, exit);
  // An eviction, or a sidecar's failure, explains more than the main container's code.
  const cause =
    trouble ?? (disruption?.reason ? { reason: disruption.reason, message: disruption.message } : undefined);
  return {
    manner: 'ended',
    member,
    reasons: [
      reason ?? (cause?.reason === 'OOMKilled' ? 'OOMKilled' : 'Error'),
      ...reasons,
      ...(cause ? [cause.reason] : []),
    ],
    exit,
    message: cause?.message || undefined,
    at: (reason && disruption?.at) || exit?.at,
    summary: `${subject(pod)} failed${cause ? ` (${cause.reason}${gist(cause.message)})` : ''}`,
  };
}

/** The main or an init container's last failure in a pod that goes on. A sidecar's is its own affair. */
export function crashOf(member: Member): (Failure & { readonly exit: Crash }) | undefined {
  const { pod, group } = member;
  const crash = pod?.crashes?.find(({ container, isInit }) => isInit || container === group.mainContainer);
  const restartsInPlace = group.restartPolicy === 'OnFailure' || group.restartPolicy === 'Always';
  return pod && crash && restartsInPlace
    ? { ...exitFailure('crashed', member, pod, crash), exit: crash }
    : undefined;
}

export function lossOf(member: Member, pod: CachedPod, at: string): Failure {
  return {
    manner: 'lost',
    member,
    reasons: ['NodeLost', 'Disrupted'],
    at,
    summary: `${subject(pod)} was lost with its node`,
  };
}
