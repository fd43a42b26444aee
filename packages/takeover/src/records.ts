import { RECORD_ANNOTATION, trainingRecord } from '@muster/crd-schema';
import type { Part } from './installation/muster.ts';
import type { Old } from './installation/old.ts';
import { isOn } from './steps/scaling.ts';
import { endingOf, type Group, groupOf, type Workload } from './workloads.ts';

/**
 * Whether a Go operator has run this group since Muster last did. One group may be taken over long after the other,
 * whose records are then still true. `saved` is what the last run found, if there was one.
 */
export function isStale(
  group: Group,
  { old, operators }: { readonly old: readonly Old[]; readonly operators: readonly Part[] },
  saved: readonly Group[] | undefined,
): boolean {
  const runsIt = (each: Old | Part): boolean =>
    each.program !== 'rss-webhook' && groupOf(each.program) === group && isOn(each);
  return !operators.some(runsIt) && (old.some(runsIt) || (saved?.includes(group) ?? true));
}

/**
 * The patch for a record that a Go operator has outdated, if it needs one.
 *
 * A shuffle service's record goes: its copy of the StatefulSet would undo every sync since. A job's loses what it
 * says of pods. It keeps its history, its count of retries, and the restart request that was already served.
 */
export function refreshRecord({ group, object }: Pick<Workload, 'group' | 'object'>): object | undefined {
  const { annotations, uid } = object.metadata;
  const text = annotations?.[RECORD_ANNOTATION];
  const set = (value: string | null): object => ({
    metadata: { uid, annotations: { [RECORD_ANNOTATION]: value } },
  });
  if (text === undefined) return undefined;
  if (group === 'shuffle') return set(null);

  const parsed = trainingRecord.parse(text, uid);
  if (parsed.kind !== 'valid' || endingOf(object)) return undefined;
  const { restarting, notBefore, ...kept } = parsed.record;
  const { succeeded, replacing, removing, newestGoing } = trainingRecord.empty(uid);
  const fresh = { ...kept, succeeded, replacing, removing, newestGoing };
  if (trainingRecord.format(fresh) === trainingRecord.format(parsed.record)) return undefined;
  return set(trainingRecord.format({ ...fresh, revision: fresh.revision + 1 }));
}
