import { readWrapperInstruction, type WrapperInstruction } from '@muster/crd-schema';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { REFRESH_ANNOTATION } from '../pods/refresh-annotation.ts';

/** The name of the volume that holds the wrapper, and of the init container that copies it there. */
export const WRAPPER_NAME = 'muster-wrapper';
/** On a pod with the wrapper: a hash of the job's spec when the pod was created. */
export const SPEC_HASH_ANNOTATION = 'muster/spec-hash';
/**
 * On a pod that a restart has kept: how many of its main container's crashes belong to earlier attempts, as in
 * `Crash.ordinal`. The last of them stays in the pod's status, and must not be taken for a new failure.
 */
export const EARLIER_CRASHES_ANNOTATION = 'muster/earlier-crashes';

/** What the cache keeps of a pod that has the wrapper. */
export interface CachedWrapper {
  /** The container that it runs in. */
  readonly container: string;
  /** Absent only if someone has removed or damaged the annotation. */
  readonly instruction: WrapperInstruction | undefined;
  readonly specHash: string | undefined;
  readonly earlierCrashes: number;
  /** The value of `muster/volumes-refreshed`. */
  readonly refreshed: string | undefined;
  /** Whether the container has failed, and the kubelet has not started it again. */
  readonly isDown: boolean;
  /** Whether an init container is running. */
  readonly isInitializing: boolean;
  /** The wrapper refuses to run in such a pod. The template has no such field, so an admission webhook has set it. */
  readonly sharesProcesses: boolean;
}

export function trimWrapper({ metadata, spec, status = {} }: Pod): CachedWrapper | undefined {
  const main = spec?.containers?.find(({ volumeMounts }) =>
    volumeMounts?.some(({ name }) => name === WRAPPER_NAME),
  );
  if (!main) return undefined;
  const { annotations = {} } = metadata ?? {};
  return {
    container: main.name,
    instruction: readWrapperInstruction(annotations),
    specHash: annotations[SPEC_HASH_ANNOTATION],
    earlierCrashes: Number(annotations[EARLIER_CRASHES_ANNOTATION]) || 0,
    refreshed: annotations[REFRESH_ANNOTATION],
    isDown: isDown(status, main.name),
    isInitializing:
      status.phase === 'Pending' && !!status.initContainerStatuses?.some((each) => each.state?.running),
    sharesProcesses: !!(spec?.shareProcessNamespace || spec?.hostPID),
  };
}

function isDown({ containerStatuses = [] }: PodStatus, container: string): boolean {
  const { state = {}, lastState = {} } = containerStatuses.find(({ name }) => name === container) ?? {};
  return !state.running && !!(state.terminated ?? lastState.terminated)?.exitCode;
}
