import type {
  Container,
  ContainerState,
  ContainerStateWaiting,
  ContainerStatus,
  Pod,
  PodStatus,
} from '@muster/kubernetes-api/core/v1';

export interface StatusDetails {
  /** When the change happened, in milliseconds since the epoch. Without it the status has no timestamps. */
  readonly at?: number | undefined;
  readonly podIP?: string | undefined;
  /** For every container. By default each keeps the count that the pod's status already has. */
  readonly restartCount?: number | undefined;
  /** How every container's previous run ended. */
  readonly lastState?: ContainerState | undefined;
}

/** Every container runs, and the pod is ready. */
export function runningStatus(pod: Pod, details: StatusDetails = {}): PodStatus {
  return podStatus(pod, 'Running', { running: timestamp('startedAt', details) }, details);
}

/** Every container has exited with this code, and will not be restarted. */
export function exitedStatus(pod: Pod, exitCode: number, details: StatusDetails = {}): PodStatus {
  return podStatus(pod, exitCode === 0 ? 'Succeeded' : 'Failed', terminated(exitCode, details), details);
}

/** Every container waits. As on a real node, the phase is `Running` only for a container that has run before. */
export function waitingStatus(
  pod: Pod,
  waiting: ContainerStateWaiting,
  details: StatusDetails = {},
): PodStatus {
  return podStatus(pod, waiting.reason === 'CrashLoopBackOff' ? 'Running' : 'Pending', { waiting }, details);
}

/** The first init container has failed, so no later container ever started. */
export function initFailedStatus(pod: Pod, exitCode: number, details: StatusDetails = {}): PodStatus {
  const notStarted = { waiting: { reason: 'PodInitializing' } };
  return {
    ...podStatus(pod, 'Failed', notStarted, details),
    initContainerStatuses: pod.spec?.initContainers?.map((container, index) =>
      containerStatus(container, index === 0 ? terminated(exitCode, details) : notStarted, 0),
    ),
  };
}

/**
 * Every container is in `state`, and every init container has completed. Conditions other than `Ready` are kept,
 * because other components set them (the eviction API sets `DisruptionTarget`).
 */
export function podStatus(
  pod: Pod,
  phase: string,
  state: ContainerState,
  details: StatusDetails = {},
): PodStatus {
  const { podIP, restartCount, lastState } = details;
  const { containers = [], initContainers } = pod.spec ?? {};
  const { conditions = [], containerStatuses = [] } = pod.status ?? {};
  const restartsOf = ({ name }: Container) =>
    restartCount ?? containerStatuses.find((status) => status.name === name)?.restartCount ?? 0;
  return {
    phase,
    ...(podIP && { podIP }),
    conditions: [
      ...conditions.filter(({ type }) => type !== 'Ready'),
      {
        type: 'Ready',
        status: state.running ? 'True' : 'False',
        ...timestamp('lastTransitionTime', details),
      },
    ],
    containerStatuses: containers.map((container) => ({
      ...containerStatus(container, state, restartsOf(container)),
      ...(lastState && { lastState }),
    })),
    ...(initContainers && {
      initContainerStatuses: initContainers.map((container) =>
        containerStatus(container, terminated(0, {}), 0),
      ),
    }),
  };
}

function containerStatus(
  { name, image = '' }: Container,
  state: ContainerState,
  restartCount: number,
): ContainerStatus {
  return { name, image, imageID: '', ready: state.running !== undefined, restartCount, state };
}

function terminated(exitCode: number, details: StatusDetails): ContainerState {
  const reason = exitCode === 0 ? 'Completed' : 'Error';
  return { terminated: { exitCode, reason, ...timestamp('finishedAt', details) } };
}

/** Kubernetes stores these times in whole seconds. */
function timestamp(field: string, { at }: StatusDetails): Record<string, string> {
  return at === undefined ? {} : { [field]: new Date(at).toISOString().replace(/\.\d+Z$/, 'Z') };
}
