import { type Tracked, trimMetadata } from '@muster/controller-runtime';
import type { Stored } from '@muster/kube-client';
import { LabelKey } from '@muster/labels';
import type { ContainerStatus, Pod, PodStatus } from 'kubernetes-types/core/v1.js';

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
}

const MESSAGE_LIMIT = 400;

export const hasEnded = (phase: string | undefined): boolean => phase === 'Succeeded' || phase === 'Failed';

export function trimPod(pod: Stored<Pod>, previous?: CachedPod): CachedPod {
  const status = pod.status ?? {};
  const { containerStatuses: regular = [], initContainerStatuses: init = [] } = status;
  const phase = status.phase || 'Pending';
  // A native sidecar is killed when the pod ends, so its code says nothing about the cause.
  const sidecars = pod.spec?.initContainers?.filter((each) => each.restartPolicy === 'Always') ?? [];
  const exits = exitsOf(regular);
  return {
    metadata: trimMetadata(pod.metadata, REPLICA_LABELS),
    phase,
    phaseAtDeletion: pod.metadata.deletionTimestamp && phaseAtDeletion(pod, phase, previous),
    restarts: [...init, ...regular].reduce((sum, each) => sum + (each.restartCount ?? 0), 0),
    exits: exits.length > 0 ? exits : undefined,
    failedInit: exitsOf(init).find(
      ({ code, container }) => code !== 0 && !sidecars.some(({ name }) => name === container),
    ),
    trouble: troubleOf(status),
  };
}

function exitsOf(containers: readonly ContainerStatus[]): Exit[] {
  return containers.flatMap(({ name, state }) =>
    state?.terminated
      ? [{ container: name, code: state.terminated.exitCode, reason: state.terminated.reason }]
      : [],
  );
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
