import { RECORD_ANNOTATION, shuffleRecord, trainingRecord } from '@muster/crd-schema';
import type { RecordFormat, RecordHeader } from '@muster/labels';
import { type Group, groupOf } from './installation/groups.ts';
import type { Component } from './installation/muster.ts';
import type { OldDeployment } from './installation/old.ts';
import { isScaledUp } from './steps/scaling.ts';
import { finalCondition, type Workload } from './workloads.ts';

/**
 * Whether a Go operator has run this group since Muster last did. One group may be taken over long after the other,
 * and the records of the group that Muster has been running are then still correct. `saved` lists the stale groups that
 * the last takeover or rollback stored, if there was one.
 */
export function isStale(
  group: Group,
  { old, operators }: { readonly old: readonly OldDeployment[]; readonly operators: readonly Component[] },
  saved: readonly Group[] | undefined,
): boolean {
  const runsIt = (each: OldDeployment | Component): boolean =>
    each.program !== 'rss-webhook' && groupOf(each) === group && isScaledUp(each);
  return !operators.some(runsIt) && (old.some(runsIt) || (saved?.includes(group) ?? true));
}

/** The version of the workload's record, if a later release of Muster wrote it. */
export function newerRecordVersion({
  group,
  object,
}: Pick<Workload, 'group' | 'object'>): number | undefined {
  const { annotations, uid } = object.metadata;
  const parsed = (group === 'shuffle' ? shuffleRecord : trainingRecord).parse(
    annotations?.[RECORD_ANNOTATION],
    uid,
  );
  return parsed.kind === 'damaged' ? parsed.newerVersion : undefined;
}

/**
 * The merge patch that drops from a record what a Go operator has made out of date, if there is any of that. Fields
 * that this release does not know are kept, and a record with a newer version is never changed.
 */
export function refreshRecord(workload: Pick<Workload, 'group' | 'object'>): object | undefined {
  const { annotations, uid } = workload.object.metadata;
  const text = annotations?.[RECORD_ANNOTATION];
  if (text === undefined || newerRecordVersion(workload) !== undefined) return undefined;
  if (workload.group !== 'shuffle' && finalCondition(workload.object)) return undefined;
  const next =
    workload.group === 'shuffle' ? refreshedShuffleRecord(text, uid) : refreshedJobRecord(text, uid);
  return next === text ? undefined : { metadata: { uid, annotations: { [RECORD_ANNOTATION]: next } } };
}

/**
 * Nothing that this release knows of stays: the record's copy of the StatefulSet would undo every sync that the Go
 * controller has made since. Null removes the annotation.
 */
function refreshedShuffleRecord(text: string, uid: string): string | null {
  const parsed = shuffleRecord.parse(text, uid);
  if (parsed.kind !== 'valid') return null;
  const { drains, upgrade, synced, ...kept } = parsed.record;
  const fresh = { ...kept, drains: [] };
  const isEmpty =
    shuffleRecord.format({ ...fresh, revision: 0 }) === shuffleRecord.format(shuffleRecord.empty(uid));
  return isEmpty ? null : nextText(shuffleRecord, text, parsed.record, fresh);
}

/**
 * It loses what it says about pods, and keeps the history, the count of retries, the defaults and the last restart
 * request served. What the job has done since its account last changed is not known.
 */
function refreshedJobRecord(text: string, uid: string): string {
  const parsed = trainingRecord.parse(text, uid);
  if (parsed.kind !== 'valid') return text;
  const { restarting, notBefore, isStarting, fullyUp, queued, ...kept } = parsed.record;
  const { succeeded, replacing, removing, newestGoing } = trainingRecord.empty(uid);
  return nextText(trainingRecord, text, parsed.record, {
    ...kept,
    time: kept.time && { ...kept.time, phase: 'unknown' },
    succeeded,
    replacing,
    removing,
    newestGoing,
  });
}

/** The text that stores `next` as a new revision, or `text` itself if `next` is no change. */
function nextText<T extends RecordHeader>(format: RecordFormat<T>, text: string, stored: T, next: T): string {
  return format.format(next) === format.format(stored)
    ? text
    : format.format({ ...next, revision: stored.revision + 1 });
}
