import * as z from 'zod';
import { MAX_REPLICAS } from '../training/spec.ts';
import { formatRanges, parseRanges } from './index-ranges.ts';
import { parseWith, recordCount, type RecordFormat, type Stamp, storable, toText } from './record.ts';

/** Indexes by replica type. A type with none has no entry. */
export type ReplicaIndexes = ReadonlyMap<string, ReadonlySet<number>>;

/** How many incidents a job remembers. The first is always among them, as it often explains the rest. */
export const HISTORY_LENGTH = 10;
export const MESSAGE_LENGTH = 1000;

const incident = z.object({
  /** The attempt that it ended, from 1. */
  attempt: recordCount,
  /** When it was recorded. Times here are RFC 3339. */
  at: z.iso.datetime(),
  /** `RestartFree` does not count towards `backoffLimit`. */
  action: z.enum(['Fail', 'Restart', 'RestartFree']),
  /** What was restarted. */
  scope: z.enum(['pod', 'job']),
  /** The kubelet restarted the container, and the pod stayed. */
  inPlace: z.literal(true).optional(),
  /** One word, such as Error, OOMKilled, Evicted, Preempted, Deleted, NodeLost, Stalled, StartupDeadline or Requested. */
  reason: z.string().max(100),
  /** A clause that completes "because". */
  summary: z.string().max(2 * MESSAGE_LENGTH),
  /** A like clause, when it was a limit that made this failure the job's last. */
  limit: z.string().max(200).optional(),
  /** The replica that failed first. A stall or a requested restart has none. */
  first: z
    .object({
      pod: z.string(),
      type: z.string(),
      index: recordCount,
      node: z.string().optional(),
      container: z.string().optional(),
      exitCode: z.int().optional(),
      /** Its termination message, or the cluster's account. It is the user's text, and may hold anything. */
      message: z.string().max(MESSAGE_LENGTH).optional(),
      at: z.string().max(40).optional(),
    })
    .optional(),
  /** The replicas that failed after it, and the names of the first few. */
  others: z.object({ count: recordCount, pods: z.array(z.string()).max(5) }).optional(),
  /** When all replicas were running again. */
  recoveredAt: z.iso.datetime().optional(),
});

/** One failure and all that it took with it. */
export type Incident = Readonly<z.infer<typeof incident>>;

const recovery = z.object({
  /** Oldest first. */
  history: z.array(incident).max(HISTORY_LENGTH).optional(),
  /** Incidents so far, of which `history` may have forgotten some. The present attempt is the next number. */
  incidents: recordCount.optional(),
  /** Set from a whole-job restart until all of the old attempt's pods are gone and its delay is over. */
  restarting: z.literal(true).optional(),
  /** No pod is created before then. */
  notBefore: z.iso.datetime().optional(),
  /** Incidents in quick succession, each of which doubles the delay. */
  streak: recordCount.optional(),
  /** When the last whole-job restart began to create pods. */
  restartedAt: z.iso.datetime().optional(),
  /** The present attempt has met its startup deadline. */
  isUp: z.literal(true).optional(),
  /** On which nodes attempts failed first, and how often. */
  nodes: z
    .array(z.object({ name: z.string().max(253), failures: recordCount }))
    .max(32)
    .optional(),
  /** When the latest failure ended that the kubelet restarted in place, and that `history` already has. */
  notedUpTo: z.string().max(40).optional(),
  /** The last value of `muster/restart-requested` that was acted on. */
  served: z.string().max(100).optional(),
});

/** What cannot be told from a job's pods once they are gone. */
export interface TrainingRecord extends Stamp, Readonly<z.infer<typeof recovery>> {
  /** Failed pods that were replaced, and whole-job restarts, which count towards `backoffLimit`. */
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
    ...recovery.shape,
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
    toText({
      version: VERSION,
      ...record,
      revision: storable(record.revision),
      replacements: storable(record.replacements) || undefined,
      succeeded: ranges(record.succeeded),
      replacing: ranges(record.replacing),
      removing: ranges(record.removing),
      newestGoing: record.newestGoing || undefined,
    }),
};
