import {
  annotationPath,
  AnnotationReader,
  type Annotations,
  durationOrOff,
  type AnnotationResult,
} from '../annotations/reader.ts';
import { MAX_DRAINS } from '../annotations/shuffle-record.ts';
import type { FieldError } from '../validation/field-error.ts';
import { quote } from '../validation/json.ts';
import { readPodPatch } from './pod-patch.ts';

export const ShuffleAnnotation = {
  maxDraining: 'muster/max-draining',
  drainDeadline: 'muster/drain-deadline',
  coordinatorPodPatch: 'muster/coordinator-pod-patch',
  serverPodPatch: 'muster/server-pod-patch',
} as const;

export type PodPatchRole = 'coordinator' | 'server';

/** What the `muster/` annotations of a RemoteShuffleService ask for. */
export interface ShufflePolicy {
  readonly maxDraining: number;
  readonly drainDeadlineMs?: number;
  /** Strategic-merge patches of a PodTemplateSpec. */
  readonly coordinatorPodPatch?: object;
  readonly serverPodPatch?: object;
  /** Roles whose patch cannot be read. The controller leaves their pod template as it is, so that a typo does not undo the patch. */
  readonly brokenPatches: readonly PodPatchRole[];
  readonly problems: FieldError[];
}

/** Never throws. An invalid value is listed in `problems`, and counts as absent. */
export function readShuffleAnnotations(annotations: Annotations): ShufflePolicy {
  const reader = new AnnotationReader(annotations, Object.values(ShuffleAnnotation));
  const { problems } = reader;
  const maxDraining = reader.read(ShuffleAnnotation.maxDraining, readBatchSize)?.value ?? 1;
  const drainDeadlineMs = reader.read(ShuffleAnnotation.drainDeadline, durationOrOff)?.value;
  const coordinatorPodPatch = reader.read(ShuffleAnnotation.coordinatorPodPatch, readPodPatch)?.value;
  const serverPodPatch = reader.read(ShuffleAnnotation.serverPodPatch, readPodPatch)?.value;
  const brokenPatches = (['coordinator', 'server'] as const).filter((role) =>
    problems.some(({ path }) => path === annotationPath(ShuffleAnnotation[`${role}PodPatch`])),
  );
  return { maxDraining, drainDeadlineMs, coordinatorPodPatch, serverPodPatch, brokenPatches, problems };
}

function readBatchSize(text: string): AnnotationResult<number> {
  const value = /^\d+$/.test(text) ? Number(text) : 0;
  if (value >= 1 && value <= MAX_DRAINS) return { value };
  return { problem: `must be a whole number from 1 to ${MAX_DRAINS}, not ${quote(text)}` };
}
