import type { RecordedError } from '@muster/crd-schema';
import type { ContainerStateTerminated, ContainerStatus, Pod } from '@muster/kubernetes-api/core/v1';
import { findError } from '@muster/log-errors';
import { missingObject, type PodProblem } from './problem.ts';
import { type WrapperState, wrapperStateOf } from './wrapper.ts';

export const PULL_FAILURES = [
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'ErrImageNeverPull',
  'ImageInspectError',
  'RegistryUnavailable',
];
const ORDINARY_WAITS = ['ContainerCreating', 'PodInitializing', 'CrashLoopBackOff'];
const MASTER_WAIT = 'init-pytorch';
/**
 * A crash-looping container is Running part of the time. It counts as looping if it has restarted this often and has
 * not yet run for this long.
 */
const LOOP = { restarts: 3, stableAfterMs: 60_000 };

export function containerProblem(pod: Pod, now: number): PodProblem | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  if (pod.status?.phase === 'Succeeded') return undefined;
  const wrapper = wrapperStateOf(pod);
  for (const status of [...initContainerStatuses, ...containerStatuses]) {
    const problem =
      cannotStart(status) ??
      awaitsMaster(status) ??
      (wrapper && status.name === wrapper.container
        ? crashedInWrapper(pod, status, wrapper)
        : crashed(pod, status, now));
    if (problem) return { ...problem, container: status.name };
  }
  return undefined;
}

function cannotStart({ name, image, state }: ContainerStatus): PodProblem | undefined {
  const { reason, message: detail = '' } = state?.waiting ?? {};
  if (!reason || ORDINARY_WAITS.includes(reason)) return undefined;
  if (PULL_FAILURES.includes(reason))
    return { cause: 'ImagePull', what: `cannot pull image ${image}`, reason, detail };
  return (
    missingObject(detail) ?? {
      cause: 'CannotStart',
      what: `container ${name} cannot start (${reason})`,
      detail,
    }
  );
}

/**
 * The init container that waits for the master exits with 1 when it times out. That counts as waiting, not as a
 * crash.
 */
function awaitsMaster({ name, state, lastState }: ContainerStatus): PodProblem | undefined {
  const exit = state?.terminated ?? (state?.waiting && lastState?.terminated);
  const isWaiting = name === MASTER_WAIT && (state?.running || exit?.exitCode === 1);
  return isWaiting ? { cause: 'WaitingForMaster', what: 'waiting for the master' } : undefined;
}

function crashed(pod: Pod, status: ContainerStatus, now: number): PodProblem | undefined {
  const { state = {}, lastState, restartCount } = status;
  const isLooping = loops(status, now);
  const exit = state.terminated ?? (isLooping ? lastState?.terminated : undefined);
  if (!isLooping && !exit?.exitCode) return undefined;

  return problemOfExit(pod, status, exit, isLooping || (restartCount > 0 && pod.status?.phase !== 'Failed'));
}

/** Each crash of a wrapped container ends an attempt, so only the job's record can show that they form a loop. */
function crashedInWrapper(
  pod: Pod,
  status: ContainerStatus,
  { crash }: WrapperState,
): PodProblem | undefined {
  return crash && problemOfExit(pod, status, crash, false);
}

function problemOfExit(
  pod: Pod,
  { name, state }: ContainerStatus,
  exit: ContainerStateTerminated | undefined,
  isLoop: boolean,
): PodProblem {
  const error = errorIn(exit?.message, pod);
  const details = { error, at: exit?.finishedAt, hasRestarted: !state?.terminated };
  if (exit?.reason === 'OOMKilled') {
    const limit = memoryLimit(pod, name);
    return {
      cause: 'OutOfMemory',
      what: `container ${name} ran out of memory${limit ? ` (limit ${limit})` : ''}`,
      ...details,
    };
  }
  const code = exit ? ` with code ${exit.exitCode}` : '';
  return isLoop
    ? { cause: 'CrashLoop', what: `container ${name} keeps exiting${code}`, ...details }
    : { cause: 'ReplicaFailed', what: `container ${name} exited${code}`, ...details };
}

function errorIn(terminationMessage: string | undefined, { metadata }: Pod): RecordedError | undefined {
  const error = findError(terminationMessage ?? '');
  return error && { ...error, pod: metadata?.name ?? '' };
}

function loops({ state, restartCount }: ContainerStatus, now: number): boolean {
  // The start time is the node's. If its clock is an hour ahead, the container must not look fresh for an hour.
  const isFresh = Math.abs(now - Date.parse(state?.running?.startedAt ?? '')) < LOOP.stableAfterMs;
  return state?.waiting?.reason === 'CrashLoopBackOff' || (restartCount >= LOOP.restarts && isFresh);
}

function memoryLimit({ spec }: Pod, container: string): string | undefined {
  return spec?.containers.find(({ name }) => name === container)?.resources?.limits?.['memory'];
}
