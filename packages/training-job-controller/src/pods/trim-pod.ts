import { timestamp, trimMetadata } from '@muster/controller-runtime';
import { TrainingAnnotation } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { describeError, findError } from '@muster/log-errors';
import { trimWrapper } from '../in-place/cached-wrapper.ts';
import { parseAttempt } from '../recovery/attempt.ts';
import { type CachedPod, type Disruption, hasEnded, POD_LABELS, type PodProblem } from './cached-pod.ts';
import { containerExits } from './container-exits.ts';

const MESSAGE_LIMIT = 400;

export function trimPod(
  pod: Stored<Pod>,
  previous?: CachedPod,
  now?: number,
  labelKeys: readonly string[] = POD_LABELS,
): CachedPod {
  const status = pod.status ?? {};
  const phase = status.phase || 'Pending';
  const runningSince =
    status.containerStatuses
      ?.map(({ state }) => state?.running?.startedAt ?? '')
      .sort()
      .at(-1) || undefined;
  const runningSeenAt = runningSince === previous?.runningSince ? previous?.runningSeenAt : now;
  const problem = problemOf(status);
  const wrapper = trimWrapper(pod);
  return {
    metadata: trimMetadata(pod.metadata, labelKeys),
    phase,
    reason: status.reason,
    phaseAtDeletion: pod.metadata.deletionTimestamp && phaseAtDeletion(pod, phase, previous),
    attempt: parseAttempt(pod.metadata.annotations),
    wrapper,
    ...containerExits(pod, wrapper, previous, now),
    problem,
    trouble: problem,
    disruption: disruptionOf(pod, previous),
    node: pod.spec?.nodeName,
    unreportedSince: unreportedSince(pod),
    isReady: status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
    runningSince,
    runningSeenAt: runningSince === undefined ? undefined : runningSeenAt,
    startedUnseenAt: startedUnseenAt(status, previous, now),
    sharesService: pod.metadata.annotations?.[TrainingAnnotation.services] === 'per-job',
    isStopping: isStopping(pod),
    isForced: pod.metadata.deletionGracePeriodSeconds === 0,
  };
}

function startedUnseenAt(
  status: PodStatus,
  previous: CachedPod | undefined,
  now = Infinity,
): number | undefined {
  if (previous && previous.startedUnseenAt === undefined) return undefined;
  const starts = (status.containerStatuses ?? []).map(({ state }) =>
    Date.parse((state?.running ?? state?.terminated)?.startedAt ?? ''),
  );
  const latest = Math.max(...starts);
  if (!Number.isFinite(latest)) return undefined;
  if (!previous) return Math.min(latest, now);
  // A container that has started again since was seen to do so.
  return latest === previous.startedUnseenAt ? latest : undefined;
}

function unreportedSince({ metadata, spec, status = {} }: Stored<Pod>): string | undefined {
  if (!spec?.nodeName || status.containerStatuses?.length) return undefined;
  // A pod that names its node itself is never scheduled, and so has no such condition.
  const scheduled = status.conditions?.find(({ type }) => type === 'PodScheduled');
  return scheduled?.lastTransitionTime ?? metadata.creationTimestamp;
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
  // it would have been given no grace period, and no container would have finished after the deletion. Times are whole
  // seconds, and a container that is told to stop often does so within the same one. It may then exit with 0, and to run
  // a finished replica again does less harm than to take an unfinished one for a success.
  const { deletionGracePeriodSeconds = 0, deletionTimestamp = '' } = pod.metadata;
  const { containerStatuses = [], conditions = [] } = pod.status ?? {};
  const wasStopped =
    deletionGracePeriodSeconds > 0 ||
    containerStatuses.some(({ state }) => (state?.terminated?.finishedAt ?? '') >= deletionTimestamp) ||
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
      const error = findError(terminated.message ?? '', terminated);
      const detail = error ? `: ${describeError(error)}` : '';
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

/** A pod that has exceeded a deadline which it does not have had ours, until etcd was restored to a time before that. */
function isStopping({ spec, status }: Pod): boolean {
  const deadline = spec?.activeDeadlineSeconds;
  return deadline === undefined ? status?.reason === 'DeadlineExceeded' : deadline === 1;
}
