import { timestamp, trimMetadata } from '@muster/controller-runtime';
import { MESSAGE_LENGTH, TrainingAnnotation } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type {
  ContainerStateTerminated,
  ContainerStatus,
  Pod,
  PodStatus,
} from '@muster/kubernetes-api/core/v1';
import { parseAttempt } from '../recovery/attempt.ts';
import {
  type CachedPod,
  type Crash,
  type Disruption,
  type Exit,
  hasEnded,
  type PodProblem,
  REPLICA_LABELS,
} from './cached-pod.ts';

const MESSAGE_LIMIT = 400;

export function trimPod(pod: Stored<Pod>, previous?: CachedPod): CachedPod {
  const status = pod.status ?? {};
  const { containerStatuses: regular = [], initContainerStatuses: init = [] } = status;
  const phase = status.phase || 'Pending';
  // A native sidecar is killed when the pod ends, so its exit code says nothing about why the pod failed.
  const isSidecar = (name: string): boolean =>
    pod.spec?.initContainers?.some((each) => each.name === name && each.restartPolicy === 'Always') ?? false;
  const exits = exitsOf(regular);
  const problem = problemOf(status);
  return {
    metadata: trimMetadata(pod.metadata, REPLICA_LABELS),
    phase,
    phaseAtDeletion: pod.metadata.deletionTimestamp && phaseAtDeletion(pod, phase, previous),
    attempt: parseAttempt(pod.metadata.annotations),
    restarts: [...init, ...regular].reduce((sum, each) => sum + (each.restartCount ?? 0), 0),
    exits: exits.length > 0 ? exits : undefined,
    failedInit: exitsOf(init).find(({ code, container }) => code !== 0 && !isSidecar(container)),
    problem,
    trouble: problem,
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
    // The present state comes first, so a container that failed and has since succeeded has no crash.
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
  // `deletionTimestamp` is when the grace period ends, so the deletion was requested that much earlier. Both fields
  // change when the kubelet confirms the deletion, so the first result is kept.
  const requestedAt =
    Date.parse(metadata.deletionTimestamp) - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
  return previous?.disruption ?? { at: requestedAt > 0 ? timestamp(requestedAt) : undefined };
}

function phaseAtDeletion(pod: Stored<Pod>, phase: string, previous: CachedPod | undefined): string {
  if (previous?.phaseAtDeletion) return previous.phaseAtDeletion;
  if (!hasEnded(phase) || hasEnded(previous?.phase)) return phase;

  // The pod has both ended and been deleted since we last saw it, so the order must be inferred. Had it ended first,
  // it would have been given no grace period, and no container would have finished after the deletion.
  const { deletionGracePeriodSeconds = 0, deletionTimestamp = '' } = pod.metadata;
  const { containerStatuses = [], conditions = [] } = pod.status ?? {};
  const wasStopped =
    deletionGracePeriodSeconds > 0 ||
    containerStatuses.some(({ state }) => (state?.terminated?.finishedAt ?? '') > deletionTimestamp) ||
    (phase === 'Succeeded' &&
      conditions.some(({ type, status }) => type === 'DisruptionTarget' && status === 'True'));
  return wasStopped ? (previous?.phase ?? 'Running') : phase;
}

function problemOf(status: PodStatus): PodProblem | undefined {
  if (status.reason) return toProblem(status.reason, status.message);
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  for (const { name, state } of containers) {
    const { terminated, waiting } = state ?? {};
    if (terminated?.exitCode) {
      const detail = terminated.message ? `: ${terminated.message}` : '';
      return toProblem(
        terminated.reason || 'Error',
        `container ${name} exited with code ${terminated.exitCode}${detail}`,
      );
    }
    if (waiting?.message) return toProblem(waiting.reason, waiting.message);
  }
  if (containers.length > 0) return undefined;

  const [newest] = (status.conditions ?? []).toSorted((a, b) =>
    (b.lastTransitionTime ?? '').localeCompare(a.lastTransitionTime ?? ''),
  );
  return newest && newest.status !== 'True' ? toProblem(newest.reason, newest.message) : undefined;
}

function toProblem(reason: string | undefined, message = ''): PodProblem | undefined {
  return reason
    ? { reason, message: message.length > MESSAGE_LIMIT ? `${message.slice(0, MESSAGE_LIMIT)}...` : message }
    : undefined;
}
