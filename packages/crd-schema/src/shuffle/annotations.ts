import { parseDuration } from '../annotations/duration.ts';
import { RECORD_ANNOTATION } from '../annotations/record.ts';
import { MOST_DRAINS } from '../annotations/shuffle-record.ts';
import { alternatives, entryPath, type FieldError } from '../validation/field-error.ts';
import { own, quote } from '../validation/json.ts';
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
  /** Roles whose patch cannot be read. Their template must stay as it is, not lose the overlay. */
  readonly brokenPatches: readonly PodPatchRole[];
  readonly problems: FieldError[];
}

type Reading<T> = { readonly value: T } | { readonly problem: string };

const KEYS: readonly string[] = Object.values(ShuffleAnnotation);

/** Never throws. A bad value is a problem, and counts as absent. */
export function readShuffleAnnotations(
  annotations: Readonly<Record<string, unknown>> | undefined,
): ShufflePolicy {
  const problems: FieldError[] = Object.keys(annotations ?? {})
    .filter((key) => key.startsWith('muster/') && key !== RECORD_ANNOTATION && !KEYS.includes(key))
    .map((key) => ({
      type: 'Unknown',
      path: pathOf(key),
      message: `is not a known annotation: use ${alternatives(KEYS)}`,
    }));

  function read<T>(key: string, reader: (text: string) => Reading<T>): T | undefined {
    const text = own(annotations, key);
    if (text === undefined) return undefined;
    const reading =
      typeof text === 'string' ? reader(text) : { problem: `must be a string, not ${quote(text)}` };
    if ('value' in reading) return reading.value;
    problems.push({ type: 'Invalid', path: pathOf(key), message: reading.problem });
    return undefined;
  }

  const maxDraining = read(ShuffleAnnotation.maxDraining, readBatchSize) ?? 1;
  const drainDeadlineMs = read(ShuffleAnnotation.drainDeadline, readDeadline);
  const coordinatorPodPatch = read(ShuffleAnnotation.coordinatorPodPatch, readPodPatch);
  const serverPodPatch = read(ShuffleAnnotation.serverPodPatch, readPodPatch);
  const brokenPatches = (['coordinator', 'server'] as const).filter((role) =>
    problems.some(({ path }) => path === pathOf(ShuffleAnnotation[`${role}PodPatch`])),
  );
  return { maxDraining, drainDeadlineMs, coordinatorPodPatch, serverPodPatch, brokenPatches, problems };
}

function pathOf(key: string): string {
  return entryPath('metadata.annotations', key);
}

function readBatchSize(text: string): Reading<number> {
  const value = /^\d+$/.test(text) ? Number(text) : 0;
  if (value >= 1 && value <= MOST_DRAINS) return { value };
  return { problem: `must be a whole number from 1 to ${MOST_DRAINS}, not ${quote(text)}` };
}

function readDeadline(text: string): Reading<number | undefined> {
  if (text === 'off') return { value: undefined };
  const value = parseDuration(text) ?? 0;
  if (value > 0) return { value };
  return { problem: `must be off or a duration above zero, such as 90s, 15m or 1h30m, not ${quote(text)}` };
}
