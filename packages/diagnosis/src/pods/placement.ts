import type { Event, Node, Pod } from '@muster/kubernetes-api/core/v1';
import { conditionOf, missingObject, type PodProblem } from './problem.ts';

// Problems of a pod as a whole: scheduling, losing its node, eviction, and mounting its volumes.

const MOUNT_FAILURES = ['FailedMount', 'FailedAttachVolume', 'FailedMapVolume'];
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
    return ready && ready.status !== 'True' ? { cause: 'NodeLost', what, detail: ready.message } : undefined;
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
  const details = { detail: message ?? target?.message, at: target?.lastTransitionTime };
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
 * A failed mount or pod sandbox. Only events report these, and an event remains after the problem has ended, so they
 * count only until the pod has a sandbox.
 */
export function setupFailure(pod: Pod, events: readonly Event[]): PodProblem | undefined {
  const { phase = 'Pending', initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const hasBegun = [...initContainerStatuses, ...containerStatuses].some(({ state }) => !state?.waiting);
  if (phase !== 'Pending' || hasBegun || conditionOf(pod, 'PodReadyToStartContainers', 'True'))
    return undefined;
  if (events[0]?.reason === 'FailedCreatePodSandBox')
    return { cause: 'CannotStart', what: 'the node cannot set up the pod', detail: events[0].message };
  const messages = events
    .filter(({ reason = '' }) => MOUNT_FAILURES.includes(reason))
    .map(({ message = '' }) => message);
  if (messages.length === 0) return undefined;
  return (
    messages.map(missingObject).find(Boolean) ?? {
      cause: 'MissingVolume',
      what: 'a volume cannot be mounted',
      detail: messages[0],
    }
  );
}
