import {
  annotationPath,
  AnnotationReader,
  type Annotations,
  durationOrOff,
  oneOf,
  type AnnotationResult,
} from '../annotations/reader.ts';
import { MAX_DRAINS } from '../annotations/shuffle-record.ts';
import type { FieldError } from '../validation/field-error.ts';
import { quote } from '../validation/json.ts';
import { readPodPatch } from './pod-patch.ts';

export const ShuffleAnnotation = {
  maxDraining: 'muster/max-draining',
  drainOrder: 'muster/drain-order',
  drainDeadline: 'muster/drain-deadline',
  coordinatorPodPatch: 'muster/coordinator-pod-patch',
  serverPodPatch: 'muster/server-pod-patch',
} as const;

export type PodPatchRole = 'coordinator' | 'server';

/** What the `muster/` annotations of a RemoteShuffleService ask for. */
export interface ShufflePolicy {
  /** It is 1 if a percentage is given. `maxDrainingOf` gives the number in both cases. */
  readonly maxDraining: number;
  readonly maxDrainingPercent?: number;
  /** The order in which an upgrade drains the shuffle servers. It is `ordinal` if unset. */
  readonly drainOrder?: 'ordinal' | 'emptiest-first';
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
  const batchSize = reader.read(ShuffleAnnotation.maxDraining, readBatchSize)?.value ?? { maxDraining: 1 };
  const drainOrder = reader.read(ShuffleAnnotation.drainOrder, oneOf('ordinal', 'emptiest-first'))?.value;
  const drainDeadlineMs = reader.read(ShuffleAnnotation.drainDeadline, durationOrOff)?.value;
  const coordinatorPodPatch = reader.read(ShuffleAnnotation.coordinatorPodPatch, readPodPatch)?.value;
  const serverPodPatch = reader.read(ShuffleAnnotation.serverPodPatch, readPodPatch)?.value;
  const brokenPatches = (['coordinator', 'server'] as const).filter((role) =>
    problems.some(({ path }) => path === annotationPath(ShuffleAnnotation[`${role}PodPatch`])),
  );
  return {
    ...batchSize,
    drainOrder,
    drainDeadlineMs,
    coordinatorPodPatch,
    serverPodPatch,
    brokenPatches,
    problems,
  };
}

type BatchSize = Pick<ShufflePolicy, 'maxDraining' | 'maxDrainingPercent'>;

/** How many of this many shuffle servers may be drained at once. A percentage is rounded down, but never to zero. */
export function maxDrainingOf(policy: ShufflePolicy, servers: number): number {
  const { maxDraining, maxDrainingPercent } = policy;
  if (maxDrainingPercent === undefined) return maxDraining;
  return Math.min(Math.max(1, Math.floor((servers * maxDrainingPercent) / 100)), MAX_DRAINS);
}

function readBatchSize(text: string): AnnotationResult<BatchSize> {
  const [, digits = '0', percentSign] = /^(\d+)(%)?$/.exec(text) ?? [];
  const number = Number(digits);
  if (number >= 1 && number <= (percentSign ? 100 : MAX_DRAINS))
    return { value: percentSign ? { maxDraining: 1, maxDrainingPercent: number } : { maxDraining: number } };
  return {
    problem: `must be a whole number from 1 to ${MAX_DRAINS}, or a whole percentage from 1% to 100%, not ${quote(text)}`,
  };
}
