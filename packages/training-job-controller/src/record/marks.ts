import { MAX_REPLICAS, type ReplicaIndexes, type TrainingRecord } from '@muster/crd-schema';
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
