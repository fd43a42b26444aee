import type { Pod } from '@muster/kubernetes-api/core/v1';

const MESSAGE_LIMIT = 300;
const ORDINARY_WAITS = ['ContainerCreating', 'PodInitializing'];

/** What keeps a pod from running, as a clause that follows its name. */
export function troubleOf({ spec, status }: Pod): string | undefined {
  const unscheduled = status?.conditions?.find(
    ({ type, status }) => type === 'PodScheduled' && status === 'False',
  );
  if (unscheduled) {
    const isPortClash = spec?.hostNetwork && unscheduled.message?.includes('free ports');
    const advice = isPortClash
      ? ' On the host network each pod needs a node with its ports free: add nodes, give the roles different ports, or set hostNetwork to false.'
      : '';
    return `cannot be scheduled: ${cut(unscheduled.message ?? unscheduled.reason)}${advice}`;
  }
  if (status?.phase === 'Failed') return `has failed: ${cut(status.message ?? status.reason)}`;

  const waits = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].map(
    ({ state }) => state?.waiting,
  );
  const stuck = waits.find((wait) => wait?.reason && !ORDINARY_WAITS.includes(wait.reason));
  return stuck && `is in ${stuck.reason}${stuck.message ? `: ${cut(stuck.message)}` : ''}`;
}

function cut(text = 'no reason is given'): string {
  return text.length > MESSAGE_LIMIT ? `${text.slice(0, MESSAGE_LIMIT)}...` : text;
}
