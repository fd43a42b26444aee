import type { ContainerStatus, Pod } from '@muster/kubernetes-api/core/v1';
import { missingObject, type Trouble } from './trouble.ts';

const PULL_FAILURES = [
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'ErrImageNeverPull',
  'ImageInspectError',
  'RegistryUnavailable',
];
const ORDINARY_WAITS = ['ContainerCreating', 'PodInitializing', 'CrashLoopBackOff'];
const MASTER_WAIT = 'init-pytorch';
/** A container that crashes again and again is running for part of the time. */
const LOOP = { restarts: 3, calmMs: 60_000 };

export function containerTrouble(pod: Pod, now: number): Trouble | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  if (pod.status?.phase === 'Succeeded') return undefined;
  for (const status of [...initContainerStatuses, ...containerStatuses]) {
    const trouble = cannotStart(status) ?? awaitsMaster(status) ?? crashed(pod, status, now);
    if (trouble) return { ...trouble, container: status.name };
  }
  return undefined;
}

function cannotStart({ name, image, state }: ContainerStatus): Trouble | undefined {
  const { reason, message: detail = '' } = state?.waiting ?? {};
  if (!reason || ORDINARY_WAITS.includes(reason)) return undefined;
  if (PULL_FAILURES.includes(reason))
    return { cause: 'ImagePull', what: `cannot pull image ${image}`, detail };
  return (
    missingObject(detail) ?? {
      cause: 'CannotStart',
      what: `container ${name} cannot start (${reason})`,
      detail,
    }
  );
}

/** It exits with 1 when it has waited too long, which is no fault of its own. */
function awaitsMaster({ name, state, lastState }: ContainerStatus): Trouble | undefined {
  const exit = state?.terminated ?? (state?.waiting && lastState?.terminated);
  const isWaiting = name === MASTER_WAIT && (state?.running || exit?.exitCode === 1);
  return isWaiting ? { cause: 'WaitingForMaster', what: 'waiting for the master' } : undefined;
}

function crashed(pod: Pod, status: ContainerStatus, now: number): Trouble | undefined {
  const { name, state = {}, lastState, restartCount } = status;
  const isLooping = loops(status, now);
  const exit = state.terminated ?? (isLooping ? lastState?.terminated : undefined);
  if (!isLooping && !exit?.exitCode) return undefined;

  const account = { detail: exit?.message, at: exit?.finishedAt, hasRestarted: !state.terminated };
  if (exit?.reason === 'OOMKilled') {
    const limit = memoryLimit(pod, name);
    return {
      cause: 'OutOfMemory',
      what: `container ${name} ran out of memory${limit ? ` (limit ${limit})` : ''}`,
      ...account,
    };
  }
  const code = exit ? ` with code ${exit.exitCode}` : '';
  return isLooping || (restartCount > 0 && pod.status?.phase !== 'Failed')
    ? { cause: 'CrashLoop', what: `container ${name} keeps exiting${code}`, ...account }
    : { cause: 'ReplicaFailed', what: `container ${name} exited${code}`, ...account };
}

function loops({ state, restartCount }: ContainerStatus, now: number): boolean {
  const isFresh = now - Date.parse(state?.running?.startedAt ?? '') < LOOP.calmMs;
  return state?.waiting?.reason === 'CrashLoopBackOff' || (restartCount >= LOOP.restarts && isFresh);
}

function memoryLimit({ spec }: Pod, container: string): string | undefined {
  return spec?.containers.find(({ name }) => name === container)?.resources?.limits?.['memory'];
}
