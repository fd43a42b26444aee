import { MAX_REPLICAS, type ReplicaIndexes, type TrainingRecord } from '@muster/crd-schema';
import { replicaTypeOf, slotName, slotOf } from '@muster/labels';
import type { Job } from '../job.ts';
import type { CachedPod } from '../pods/pod-source.ts';

/** A replica to note in the record, and the pod that the note is about. */
export interface Mark {
  readonly type: string;
  readonly index: number;
  readonly pod?: CachedPod | undefined;
}

export interface Marks {
  readonly succeeded: readonly Mark[];
  readonly replacing: readonly Mark[];
  readonly removing: readonly Mark[];
}

/** For a pod that is in no slot now. There is none unless it has the name of one. */
export function markByName(job: Job, pod: CachedPod): Mark[] {
  const group = job.groups.find(({ type }) => type.toLowerCase() === replicaTypeOf(pod));
  const index = group && slotOf(pod, group);
  const hadSlot = group && index !== undefined && pod.metadata.name === slotName(job.name, group, index);
  return hadSlot ? [{ type: group.type, index, pod }] : [];
}

export function withMarks(record: TrainingRecord, { succeeded, replacing, removing }: Marks): TrainingRecord {
  const newestGoing = [...replacing, ...removing].reduce((newest, { pod }) => {
    const createdAt = pod?.metadata.creationTimestamp ?? '';
    return createdAt > newest ? createdAt : newest;
  }, '');
  return {
    ...record,
    succeeded: indexesOf(succeeded),
    replacing: indexesOf(replacing),
    removing: indexesOf(removing),
    newestGoing,
  };
}

/**
 * Why we are deleting this pod, if we are. A mark names an index, which keeps the record small. It does not reach
 * a younger pod, such as one that another operator made while the record lay unread.
 */
export function markOn(
  record: TrainingRecord,
  { type, index, pod }: Mark,
): 'replacing' | 'removing' | undefined {
  if ((pod?.metadata.creationTimestamp ?? '') > record.newestGoing) return undefined;
  if (record.replacing.get(type)?.has(index)) return 'replacing';
  return record.removing.get(type)?.has(index) ? 'removing' : undefined;
}

function indexesOf(marks: readonly Mark[]): ReplicaIndexes {
  const byType = new Map<string, Set<number>>();
  // Only a job that is larger than the limit has more, and its record must still parse.
  for (const { type, index } of marks.slice(0, MAX_REPLICAS)) {
    if (index < MAX_REPLICAS) byType.set(type, (byType.get(type) ?? new Set<number>()).add(index));
  }
  return byType;
}
