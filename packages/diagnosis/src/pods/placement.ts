import type { Event, Node, Pod } from '@muster/kubernetes-api/core/v1';
import { timeOf } from '../events.ts';
import { conditionOf, missingObject, type PodProblem } from './problem.ts';

// Problems of a pod as a whole: scheduling, losing its node, eviction, and mounting its volumes.

const MOUNT_FAILURES = ['FailedMount', 'FailedAttachVolume', 'FailedMapVolume'];
/** The kubelet retries a mount or a sandbox within seconds, and most failures of either pass by themselves. */
const PASSING_MS = 30_000;
/** The kubelet warns again within this time for as long as a failure lasts. */
const MAX_WARNING_AGE_MS = 10 * 60_000;
const LOST = ['DeletionByTaintManager', 'DeletionByPodGC', 'NodeLost'];

export function lostNode(
  pod: Pod,
  nodes: readonly Node[] | undefined,
  events: readonly Event[],
): PodProblem | undefined {
  const { spec, status } = pod;
  if (!spec?.nodeName || status?.phase === 'Succeeded' || status?.phase === 'Failed') return undefined;
  const what = `node ${spec.nodeName} is not responding`;
  const node = nodes?.find(({ metadata }) => metadata?.name === spec.nodeName);
  if (node) {
    const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
    if (!ready || ready.status === 'True') return undefined;
    const reason = ready.status === 'False' ? 'KubeletNotReady' : undefined;
    return { cause: 'NodeLost', what, reason, detail: ready.message };
  }
  // If Nodes cannot be read, the node controller's event on the pod gives the same answer.
  const isLatest = events[0]?.reason === 'NodeNotReady';
  return isLatest && conditionOf(pod, 'Ready', 'False')
    ? { cause: 'NodeLost', what, detail: events[0]?.message }
    : undefined;
}

export function disruption(pod: Pod): PodProblem | undefined {
  const { phase, reason, message } = pod.status ?? {};
  const target = conditionOf(pod, 'DisruptionTarget', 'True');
  const why = target?.reason ?? reason ?? '';
  const details = { reason: why, detail: message ?? target?.message, at: target?.lastTransitionTime };
  if (phase === 'Succeeded') return undefined;
  if (why === 'PreemptionByScheduler' || reason === 'Preempting')
    return { cause: 'Preempted', what: 'preempted', ...details };
  if (LOST.includes(why))
    return {
      cause: 'NodeLost',
      what: `removed from node ${pod.spec?.nodeName}, which is lost or tainted`,
      ...details,
    };
  return target || reason === 'Evicted' ? { cause: 'Evicted', what: 'evicted', ...details } : undefined;
}

export function unscheduled(pod: Pod): PodProblem | undefined {
  const condition = conditionOf(pod, 'PodScheduled', 'False');
  if (!condition || pod.spec?.nodeName) return undefined;
  const detail = condition.message ?? '';
  if (condition.reason === 'SchedulingGated') {
    const gates = pod.spec?.schedulingGates?.map(({ name }) => name).join(', ');
    return { cause: 'Queued', what: `held by the scheduling gate ${gates}` };
  }
  if (/unbound .*PersistentVolumeClaims/.test(detail))
    return { cause: 'MissingVolume', what: 'a PersistentVolumeClaim is not bound', detail };
  const isGang = /\bgang\b|pod ?group|sibling pods/i.test(detail) && !/Insufficient/.test(detail);
  if (isGang) return { cause: 'WaitingForGang', what: 'waiting for the rest of the gang', detail };
  return missingObject(detail) ?? { cause: 'Unschedulable', what: schedulerReasons(detail), detail };
}

/** "0/9 nodes are available: 8 Insufficient cpu, 1 node(s) had ..." without the counts, which differ from pod to pod. */
function schedulerReasons(message: string): string {
  const shortages = [...message.matchAll(/Insufficient ([\w./-]*\w)/g)].map(([, name]) => name);
  if (shortages.length > 0) return `insufficient ${[...new Set(shortages)].sort().join(' and ')}`;
  const reasons = /nodes are available: (.*?)\.?(?: preemption:| no new claims|$)/.exec(message)?.[1];
  return (reasons ?? message).replace(/(^|, )\d+ /g, '$1') || 'cannot be scheduled';
}

/**
 * The warnings about a pod's mounts and sandbox, newest first. Only events report these, and an event remains after the
 * problem has ended, so they count only until the pod has a sandbox. A kubelet may report that only once it has pulled the
 * image, so they also have to be recent. A failure to attach is the exception, since it may be reported only once.
 */
export function setupWarnings(pod: Pod, events: readonly Event[], now: number): Event[] {
  const { phase = 'Pending', initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const hasBegun = [...initContainerStatuses, ...containerStatuses].some(({ state }) => !state?.waiting);
  if (phase !== 'Pending' || hasBegun || conditionOf(pod, 'PodReadyToStartContainers', 'True')) return [];
  return events.filter(
    (event) =>
      [...MOUNT_FAILURES, 'FailedCreatePodSandBox'].includes(event.reason ?? '') &&
      (event.reason === 'FailedAttachVolume' || !(now - Date.parse(timeOf(event)) > MAX_WARNING_AGE_MS)),
  );
}

/** A failed mount or pod sandbox that is not going to pass by itself. */
export function setupFailure(pod: Pod, events: readonly Event[], now: number): PodProblem | undefined {
  const warnings = setupWarnings(pod, events, now);
  const [latest] = warnings;
  if (!latest) return undefined;
  const { reason, message: detail } = latest;
  const isSandbox = reason === 'FailedCreatePodSandBox';
  // Kubernetes adds the volume kube-api-access itself, and in a new namespace its ConfigMap comes a moment later.
  const missing = warnings
    .map(({ message = '' }) => (message.includes('"kube-api-access-') ? undefined : missingObject(message)))
    .find(Boolean);
  if (missing && !isSandbox) return missing;

  const starts = warnings
    .filter((each) => each.reason === reason)
    .map((each) => Date.parse(each.firstTimestamp ?? each.eventTime ?? timeOf(each)));
  const until = reason === 'FailedAttachVolume' ? now : Date.parse(timeOf(latest));
  if (until - Math.min(...starts) < PASSING_MS) return undefined;
  return isSandbox
    ? { cause: 'CannotStart', what: 'the node cannot set up the pod', reason, detail }
    : { cause: 'MissingVolume', what: 'a volume cannot be mounted', detail };
}
