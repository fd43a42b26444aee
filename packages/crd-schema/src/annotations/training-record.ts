import * as z from 'zod';
import { MAX_REPLICAS } from '../training/spec.ts';
import { formatRanges, parseRanges } from './index-ranges.ts';
import { parseWith, recordCount, type RecordFormat, type Stamp, storable } from './record.ts';

/** Indexes by replica type. A type with none has no entry. */
export type ReplicaIndexes = ReadonlyMap<string, ReadonlySet<number>>;

/** What cannot be told from a job's pods once they are gone. */
export interface TrainingRecord extends Stamp {
  /** Failed pods that were replaced, which count towards `backoffLimit`. */
  readonly replacements: number;
  /** Not to be run again. */
  readonly succeeded: ReplicaIndexes;
  /** Their failed pods are counted, and are being deleted to make room for new ones. */
  readonly replacing: ReplicaIndexes;
  /** Their pods are being deleted after scaling or a suspension, which is no failure. */
  readonly removing: ReplicaIndexes;
  /** The creation time of the youngest pod that `replacing` and `removing` are about; empty with none. */
  readonly newestGoing: string;
}

const VERSION = 1;
const NONE: ReplicaIndexes = new Map();

const indexes = z.record(z.string(), z.string()).transform((byType, context): ReplicaIndexes => {
  const parsed = new Map<string, ReadonlySet<number>>();
  let room = MAX_REPLICAS;
  for (const [type, text] of Object.entries(byType)) {
    const set = parseRanges(text, MAX_REPLICAS, room);
    if (!set) {
      context.addIssue(`expected ascending ranges such as 0-4,7, of up to ${MAX_REPLICAS} indexes in all`);
      return z.NEVER;
    }
    parsed.set(type, set);
    room -= set.size;
  }
  return parsed;
});

const stored = z
  .object({
    version: z.literal(VERSION),
    uid: z.string(),
    revision: recordCount,
    replacements: recordCount.default(0),
    succeeded: indexes.optional(),
    replacing: indexes.optional(),
    removing: indexes.optional(),
    newestGoing: z.string().max(40).default(''),
  })
  .transform(({ version, succeeded = NONE, replacing = NONE, removing = NONE, ...rest }) => ({
    ...rest,
    succeeded,
    replacing,
    removing,
  }));

function ranges(byType: ReplicaIndexes): object | undefined {
  return byType.size > 0
    ? Object.fromEntries([...byType].map(([type, set]) => [type, formatRanges(set)]))
    : undefined;
}

export const trainingRecord: RecordFormat<TrainingRecord> = {
  empty: (uid) => ({
    uid,
    revision: 0,
    replacements: 0,
    succeeded: NONE,
    replacing: NONE,
    removing: NONE,
    newestGoing: '',
  }),
  parse: (text, uid) => parseWith(stored, text, uid),
  format: (record) =>
    JSON.stringify({
      version: VERSION,
      uid: record.uid,
      revision: storable(record.revision),
      replacements: storable(record.replacements) || undefined,
      succeeded: ranges(record.succeeded),
      replacing: ranges(record.replacing),
      removing: ranges(record.removing),
      newestGoing: record.newestGoing || undefined,
    }),
};
