import { readWrapperInstruction, type WrapperInstruction } from '@muster/crd-schema';
import type { Pod } from '@muster/kubernetes-api/core/v1';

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
}

export function trimWrapper({ metadata, spec }: Pod): CachedWrapper | undefined {
  const main = spec?.containers?.find(({ volumeMounts }) =>
    volumeMounts?.some(({ name }) => name === WRAPPER_NAME),
  );
  if (!main) return undefined;
  const { annotations } = metadata ?? {};
  return {
    container: main.name,
    instruction: readWrapperInstruction(annotations),
    specHash: annotations?.[SPEC_HASH_ANNOTATION],
    earlierCrashes: Number(annotations?.[EARLIER_CRASHES_ANNOTATION]) || 0,
  };
}
