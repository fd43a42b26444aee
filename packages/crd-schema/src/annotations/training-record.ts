import * as z from 'zod';
import { MAX_REPLICAS } from '../training/spec.ts';
import { formatRanges, parseRanges } from './index-ranges.ts';

/** An annotation, because the Go operator's CRDs prune status fields that they do not know. */
export const RECORD_ANNOTATION = 'muster/record';
const VERSION = 1;
const LARGEST_COUNT = 2 ** 31 - 1;

/** Indexes by replica type. A type with none has no entry. */
export type ReplicaIndexes = ReadonlyMap<string, ReadonlySet<number>>;

/** What cannot be told from a job's pods once they are gone. */
export interface TrainingRecord {
  /** The job's. A manifest copied with its annotations starts clean. */
  readonly uid: string;
  /** Rises with every write, to tell an old copy from the current one. 0 before the first. */
  readonly revision: number;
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

export type ParsedRecord =
  | { readonly kind: 'valid'; readonly record: TrainingRecord }
  /** There is none, or it is another job's. */
  | { readonly kind: 'absent' }
  | { readonly kind: 'damaged'; readonly problem: string };

const NONE: ReplicaIndexes = new Map();
const counter = z.int().min(0).max(LARGEST_COUNT);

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

const stored = z.object({
  version: z.literal(VERSION),
  uid: z.string(),
  revision: counter,
  replacements: counter.default(0),
  succeeded: indexes.optional(),
  replacing: indexes.optional(),
  removing: indexes.optional(),
  newestGoing: z.string().max(40).default(''),
});

const stamped = stored.pick({ uid: true });

export function emptyRecord(uid: string): TrainingRecord {
  return {
    uid,
    revision: 0,
    replacements: 0,
    succeeded: NONE,
    replacing: NONE,
    removing: NONE,
    newestGoing: '',
  };
}

/** Anyone who may edit the job may have written the text, so it never throws and its cost is bounded. */
export function parseRecord(text: string | undefined, uid: string): ParsedRecord {
  if (text === undefined) return { kind: 'absent' };
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return { kind: 'damaged', problem: 'it is not JSON' };
  }
  const stamp = stamped.safeParse(json);
  if (stamp.success && stamp.data.uid !== uid) return { kind: 'absent' };

  const { data, error } = stored.safeParse(json);
  if (!data) {
    const [issue] = error.issues;
    return { kind: 'damaged', problem: `${issue?.path[0]?.toString() ?? 'its value'}: ${issue?.message}` };
  }
  const { version, succeeded = NONE, replacing = NONE, removing = NONE, ...rest } = data;
  return { kind: 'valid', record: { ...rest, succeeded, replacing, removing } };
}

export function formatRecord(record: TrainingRecord): string {
  const ranges = (byType: ReplicaIndexes): object | undefined =>
    byType.size > 0
      ? Object.fromEntries([...byType].map(([type, set]) => [type, formatRanges(set)]))
      : undefined;
  return JSON.stringify({
    version: VERSION,
    uid: record.uid,
    revision: Math.min(record.revision, LARGEST_COUNT),
    replacements: Math.min(record.replacements, LARGEST_COUNT) || undefined,
    succeeded: ranges(record.succeeded),
    replacing: ranges(record.replacing),
    removing: ranges(record.removing),
    newestGoing: record.newestGoing || undefined,
  });
}
