import { timestamp, type Tracked, trimMetadata } from '@muster/controller-runtime';
import { MESSAGE_LENGTH, TrainingAnnotation } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import { LabelKey } from '@muster/labels';
import type {
  ContainerStateTerminated,
  ContainerStatus,
  Pod,
  PodStatus,
} from '@muster/kubernetes-api/core/v1';

export const REPLICA_LABELS = [
  LabelKey.operatorName,
  LabelKey.jobName,
  LabelKey.replicaType,
  LabelKey.replicaIndex,
];

export interface Exit {
  readonly container: string;
  readonly code: number;
  readonly reason?: string | undefined;
  /** The container's termination message. */
  readonly message?: string | undefined;
  readonly at?: string | undefined;
}

/** A failure after which the kubelet restarts the container, or already has. */
export interface Crash extends Exit {
  readonly isInit: boolean;
  /** Set while the container runs again. */
  readonly runningSince?: string | undefined;
}

/** That someone wants the pod gone, or the kubelet has stopped it. */
export interface Disruption {
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
  readonly at?: string | undefined;
}

export interface Trouble {
  readonly reason: string;
  readonly message: string;
}

/** A pod as the cache keeps it: what it is doing, and nothing of its spec. */
export interface CachedPod extends Tracked {
  readonly phase: string;
  /** Its phase when its deletion was asked for. Being stopped then makes it look Failed, or even Succeeded. */
  readonly phaseAtDeletion?: string | undefined;
  /** Restarts in place, over all containers. */
  readonly restarts: number;
  /** Of the regular containers that have ended. */
  readonly exits?: readonly Exit[] | undefined;
  readonly failedInit?: Exit | undefined;
  /** The pod's own account of its phase, such as `Evicted`, or else of what holds it up. */
  readonly trouble?: Trouble | undefined;
  readonly crashes?: readonly Crash[] | undefined;
  readonly disruption?: Disruption | undefined;
  readonly node?: string | undefined;
  readonly isReady: boolean;
  /** When the youngest of its running containers started. */
  readonly runningSince?: string | undefined;
  /** Whether it was made to be reached through the job's one Service. */
  readonly sharesService: boolean;
  /** Whether we have told its kubelet to stop it. */
  readonly isStopping: boolean;
  /** Whether its deletion no longer waits for its kubelet. */
  readonly isForced: boolean;
}

const MESSAGE_LIMIT = 400;

export const hasEnded = (phase: string | undefined): boolean => phase === 'Succeeded' || phase === 'Failed';

export function trimPod(pod: Stored<Pod>, previous?: CachedPod): CachedPod {
  const status = pod.status ?? {};
  const { containerStatuses: regular = [], initContainerStatuses: init = [] } = status;
  const phase = status.phase || 'Pending';
  // A native sidecar is killed when the pod ends, so its code says nothing about the cause.
  const isSidecar = (name: string): boolean =>
    pod.spec?.initContainers?.some((each) => each.name === name && each.restartPolicy === 'Always') ?? false;
  const exits = exitsOf(regular);
  return {
    metadata: trimMetadata(pod.metadata, REPLICA_LABELS),
    phase,
    phaseAtDeletion: pod.metadata.deletionTimestamp && phaseAtDeletion(pod, phase, previous),
    restarts: [...init, ...regular].reduce((sum, each) => sum + (each.restartCount ?? 0), 0),
    exits: exits.length > 0 ? exits : undefined,
    failedInit: exitsOf(init).find(({ code, container }) => code !== 0 && !isSidecar(container)),
    trouble: troubleOf(status),
    crashes: hasEnded(phase)
      ? undefined
      : crashesOf(
          regular,
          init.filter((each) => !isSidecar(each.name)),
        ),
    disruption: disruptionOf(pod, previous),
    node: pod.spec?.nodeName,
    isReady: status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
    runningSince:
      regular
        .map(({ state }) => state?.running?.startedAt ?? '')
        .sort()
        .at(-1) || undefined,
    sharesService: pod.metadata.annotations?.[TrainingAnnotation.services] === 'per-job',
    isStopping: pod.spec?.activeDeadlineSeconds === 1,
    isForced: pod.metadata.deletionGracePeriodSeconds === 0,
  };
}

function exitOf(
  container: string,
  { exitCode, reason, message, finishedAt }: ContainerStateTerminated,
): Exit {
  return {
    container,
    code: exitCode,
    reason,
    message: message?.slice(-MESSAGE_LENGTH) || undefined,
    at: finishedAt ?? undefined,
  };
}

function exitsOf(containers: readonly ContainerStatus[]): Exit[] {
  return containers.flatMap(({ name, state }) => (state?.terminated ? [exitOf(name, state.terminated)] : []));
}

function crashesOf(
  regular: readonly ContainerStatus[],
  init: readonly ContainerStatus[],
): Crash[] | undefined {
  const crashes = [...init, ...regular].flatMap((container): Crash[] => {
    const { name, state, lastState } = container;
    // A container that has since succeeded has got over it.
    const end = state?.terminated ?? lastState?.terminated;
    return end?.exitCode
      ? [
          {
            ...exitOf(name, end),
            isInit: init.includes(container),
            runningSince: state?.running?.startedAt ?? undefined,
          },
        ]
      : [];
  });
  return crashes.length > 0 ? crashes : undefined;
}

function disruptionOf(
  { metadata, status }: Stored<Pod>,
  previous: CachedPod | undefined,
): Disruption | undefined {
  const target = status?.conditions?.find(
    ({ type, status }) => type === 'DisruptionTarget' && status === 'True',
  );
  if (target)
    return {
      reason: target.reason,
      message: target.message?.slice(0, MESSAGE_LIMIT),
      at: target.lastTransitionTime ?? undefined,
    };
  if (!metadata.deletionTimestamp) return undefined;
  // The stamp is when the grace period ends, and moves when the kubelet cuts that short.
  const askedAt = Date.parse(metadata.deletionTimestamp) - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
  return previous?.disruption ?? { at: askedAt > 0 ? timestamp(askedAt) : undefined };
}

function phaseAtDeletion(pod: Stored<Pod>, phase: string, previous: CachedPod | undefined): string {
  if (previous?.phaseAtDeletion) return previous.phaseAtDeletion;
  if (!hasEnded(phase) || hasEnded(previous?.phase)) return phase;

  // The deletion itself went unseen. A pod that has ended is given no grace, and its containers stop no later.
  const { deletionGracePeriodSeconds = 0, deletionTimestamp = '' } = pod.metadata;
  const { containerStatuses = [], conditions = [] } = pod.status ?? {};
  const wasStopped =
    deletionGracePeriodSeconds > 0 ||
    containerStatuses.some(({ state }) => (state?.terminated?.finishedAt ?? '') > deletionTimestamp) ||
    (phase === 'Succeeded' &&
      conditions.some(({ type, status }) => type === 'DisruptionTarget' && status === 'True'));
  return wasStopped ? (previous?.phase ?? 'Running') : phase;
}

function troubleOf(status: PodStatus): Trouble | undefined {
  if (status.reason) return trouble(status.reason, status.message);
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  for (const { name, state } of containers) {
    const { terminated, waiting } = state ?? {};
    if (terminated?.exitCode) {
      const detail = terminated.message ? `: ${terminated.message}` : '';
      return trouble(
        terminated.reason || 'Error',
        `container ${name} exited with code ${terminated.exitCode}${detail}`,
      );
    }
    if (waiting?.message) return trouble(waiting.reason, waiting.message);
  }
  if (containers.length > 0) return undefined;

  const [newest] = (status.conditions ?? []).toSorted((a, b) =>
    (b.lastTransitionTime ?? '').localeCompare(a.lastTransitionTime ?? ''),
  );
  return newest && newest.status !== 'True' ? trouble(newest.reason, newest.message) : undefined;
}

function trouble(reason: string | undefined, message = ''): Trouble | undefined {
  return reason
    ? { reason, message: message.length > MESSAGE_LIMIT ? `${message.slice(0, MESSAGE_LIMIT)}...` : message }
    : undefined;
}
