import type { Pod } from '@muster/kubernetes-api/core/v1';

const MESSAGE_LIMIT = 300;
const NORMAL_WAITING_REASONS = ['ContainerCreating', 'PodInitializing'];

/** What keeps a pod from running, worded to follow the pod's name, as in "cannot be scheduled: …". */
export function podProblemOf({ spec, status }: Pod): string | undefined {
  const unscheduled = status?.conditions?.find(
    ({ type, status }) => type === 'PodScheduled' && status === 'False',
  );
  if (unscheduled) {
    const isPortClash = spec?.hostNetwork && unscheduled.message?.includes('free ports');
    const advice = isPortClash
      ? ' On the host network each pod needs a node with its ports free: add nodes, give the roles different ports, or set hostNetwork to false.'
      : '';
    return `cannot be scheduled: ${truncate(unscheduled.message ?? unscheduled.reason)}${advice}`;
  }
  if (status?.phase === 'Failed') return `has failed: ${truncate(status.message ?? status.reason)}`;

  const waits = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].map(
    ({ state }) => state?.waiting,
  );
  const stuck = waits.find((wait) => wait?.reason && !NORMAL_WAITING_REASONS.includes(wait.reason));
  return stuck && `is in ${stuck.reason}${stuck.message ? `: ${truncate(stuck.message)}` : ''}`;
}

function truncate(text = 'no reason is given'): string {
  return text.length > MESSAGE_LIMIT ? `${text.slice(0, MESSAGE_LIMIT)}...` : text;
}
