// Reads how a pod's containers have ended. Its times come from the node's clock, which may be wrong by any amount. So
// each exit also gets the time at which the operator saw it happen, and each crash a number made from restart counts.

import { MESSAGE_LENGTH } from '@muster/crd-schema';
import type {
  Container,
  ContainerStateTerminated,
  ContainerStatus,
  Pod,
} from '@muster/kubernetes-api/core/v1';
import { findError } from '@muster/log-errors';
import type { CachedWrapper } from '../in-place/cached-wrapper.ts';
import { type CachedPod, type Crash, type Exit, hasEnded } from './cached-pod.ts';

export type ContainerExits = Pick<
  CachedPod,
  'restarts' | 'sidecarRestarts' | 'exits' | 'failedInit' | 'crashes' | 'isEnding'
>;

/** `previous` and `now` are those of `Source.trim`. */
export function containerExits(
  pod: Pod,
  wrapper: CachedWrapper | undefined,
  previous: CachedPod | undefined,
  now: number | undefined,
): ContainerExits {
  const { containerStatuses: regular = [], initContainerStatuses: allInit = [], phase } = pod.status ?? {};
  // A native sidecar is killed when the pod ends, so its exit code says nothing about why the pod failed.
  const sidecars = allInit.filter(({ name }) => isNativeSidecar(pod, name));
  const init = allInit.filter((each) => !sidecars.includes(each));

  // The operator does not know when anything happened that was already there when it first saw the pod.
  const seenAt = previous && now;
  const exits = exitsOf(pod, regular).map((exit) => withSeenAt(exit, previous?.exits, seenAt));
  const failedInit = exitsOf(pod, init).find(({ code }) => code !== 0);
  const crashes = (hasEnded(phase) ? [] : [...init, ...regular])
    .flatMap((container) => crashOf(pod, container, init) ?? [])
    .filter(
      ({ container, ordinal = 1 }) => container !== wrapper?.container || ordinal > wrapper.earlierCrashes,
    )
    .map((crash) => withSeenAt(crash, previous?.crashes, seenAt));
  return {
    restarts: restartsOf(allInit) + restartsOf(regular),
    sidecarRestarts: restartsOf(sidecars) || undefined,
    exits: exits.length > 0 ? exits : undefined,
    failedInit: failedInit && withSeenAt(failedInit, [previous?.failedInit], seenAt),
    isEnding:
      exits.filter(({ isRestarted }) => !isRestarted).length === pod.spec?.containers?.length || undefined,
    crashes: crashes.length > 0 ? crashes : undefined,
  };
}

const isNativeSidecar = ({ spec }: Pod, name: string): boolean =>
  spec?.initContainers?.some((each) => each.name === name && each.restartPolicy === 'Always') ?? false;

const restartsOf = (containers: readonly ContainerStatus[]): number =>
  containers.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0);

/** An exit that the last version of the pod already had keeps the time at which it was seen. */
function withSeenAt<T extends Exit>(exit: T, earlier: readonly (T | undefined)[] = [], seenAt?: number): T {
  const same = earlier.find((each) => each?.container === exit.container && each.at === exit.at);
  return { ...exit, seenAt: same ? same.seenAt : seenAt };
}

function exitsOf(pod: Pod, containers: readonly ContainerStatus[]): Exit[] {
  return containers.flatMap(({ name, state }) =>
    state?.terminated ? [exitOf(pod, name, state.terminated)] : [],
  );
}

function exitOf(
  pod: Pod,
  container: string,
  { exitCode, reason, message, finishedAt }: ContainerStateTerminated,
): Exit {
  return {
    container,
    code: exitCode,
    reason,
    message: message?.slice(-MESSAGE_LENGTH) || undefined,
    error: exitCode !== 0 && message ? findError(message, { exitCode }) : undefined,
    at: finishedAt ?? undefined,
    isRestarted: restartsAfter(pod, container, exitCode),
  };
}

/** A container's own `restartPolicyRules` come first, then its own `restartPolicy`, and then the pod's. */
function restartsAfter({ spec }: Pod, name: string, code: number): boolean {
  const isNamed = (each: Container): boolean => each.name === name;
  const own = spec?.containers.find(isNamed) ?? spec?.initContainers?.find(isNamed);
  // Every action that a rule can have restarts the container.
  const matchesRule = own?.restartPolicyRules?.some(
    ({ exitCodes }) => exitCodes && (exitCodes.values ?? []).includes(code) === (exitCodes.operator === 'In'),
  );
  const policy = own?.restartPolicy ?? spec?.restartPolicy;
  return matchesRule === true || policy === 'Always' || (policy === 'OnFailure' && code !== 0);
}

function crashOf(pod: Pod, container: ContainerStatus, init: readonly ContainerStatus[]): Crash | undefined {
  const { name, state, lastState, restartCount = 0 } = container;
  // The present state comes first, so a container that failed and has since succeeded has no crash.
  const end = state?.terminated ?? lastState?.terminated;
  const exit = end?.exitCode ? exitOf(pod, name, end) : undefined;
  if (!exit || !(exit.isRestarted || state?.running)) return undefined;

  // The kubelet raises the count only once it has started the container again.
  const awaitsRestart = state?.terminated !== undefined || state?.waiting?.reason === 'CrashLoopBackOff';
  const earlier = restartsOf(init.filter((each) => each !== container));
  return {
    ...exit,
    isInit: init.includes(container),
    runningSince: state?.running?.startedAt ?? undefined,
    ordinal: earlier + Math.max(1, restartCount + Number(awaitsRestart)),
  };
}
