import type { RecordFormat, RecordHeader } from '@muster/labels';
import * as z from 'zod';
import { MAX_REPLICAS } from '../training/spec.ts';
import { formatRanges, parseRanges } from './index-ranges.ts';
import { clampCount, formatRecord, parseRecord, recordCount } from './record.ts';

/** Indexes by replica type. A type with none has no entry. */
export type ReplicaIndexes = ReadonlyMap<string, ReadonlySet<number>>;

/** How many incidents a job remembers. The first is always among them, as it often explains the rest. */
export const HISTORY_LENGTH = 10;
export const MESSAGE_LENGTH = 1000;

const recordedError = z.object({
  /** One word: Exception, OutOfGpuMemory, PeerFailure, Signal or LastLines. A later release may add others. */
  kind: z.string().max(100),
  /** The error as the program printed it. It is the user's text, and may hold anything. */
  text: z.string().max(MESSAGE_LENGTH),
  /** The pod that printed it. That is not the first to fail if it was still running when its peers gave up. */
  pod: z.string(),
  /** That pod's node, unless the pod is the first to fail. */
  node: z.string().optional(),
  /** The rank of the process that printed it, as the framework counts them. */
  rank: recordCount.optional(),
  file: z.string().max(MESSAGE_LENGTH).optional(),
  line: recordCount.optional(),
});

/** The line of a log or a termination message that explains a failure. */
export type RecordedError = Readonly<z.infer<typeof recordedError>>;

const incident = z.object({
  /** The attempt that it ended, from 1. */
  attempt: recordCount,
  /** When it was recorded. Times here are RFC 3339. */
  at: z.iso.datetime(),
  /** `RestartFree` does not count towards `backoffLimit`. */
  action: z.enum(['Fail', 'Restart', 'RestartFree']),
  /** What was restarted. */
  scope: z.enum(['pod', 'job']),
  /** The kubelet restarted the container, and the pod stayed. For a whole job that restarts in place, see `keepsPods`. */
  inPlace: z.literal(true).optional(),
  /** This whole-job restart keeps the healthy pods, under `muster/restart-strategy: in-place`. */
  keepsPods: z.literal(true).optional(),
  /** Why all pods were re-created in spite of that annotation: a clause that completes "because". */
  recreatedBecause: z.string().max(MESSAGE_LENGTH).optional(),
  /** Nothing was restarted: the job went on without the pod. Its `action` is `RestartFree`, and `inPlace` is set. */
  tolerated: z.literal(true).optional(),
  /** One word, such as Error, OOMKilled, Evicted, Preempted, Deleted, NodeLost, Stalled, StartupDeadline or Requested. */
  reason: z.string().max(100),
  /** A clause that completes "because". */
  summary: z.string().max(2 * MESSAGE_LENGTH),
  /** Set if the job failed here because it reached a limit: a clause that names the limit. */
  limit: z.string().max(200).optional(),
  /** The reason of the Failed condition, if a TrainJob failed here by its runtime's rules. */
  failedReason: z
    .string()
    .regex(/^[A-Za-z]{1,100}$/)
    .optional(),
  /** The replica that failed first. A stall or a requested restart has none. */
  first: z
    .object({
      pod: z.string(),
      type: z.string(),
      index: recordCount,
      node: z.string().optional(),
      container: z.string().optional(),
      exitCode: z.int().optional(),
      /** Its termination message, or Kubernetes' explanation. It is the user's text, and may hold anything. */
      message: z.string().max(MESSAGE_LENGTH).optional(),
      at: z.string().max(40).optional(),
    })
    .optional(),
  error: recordedError.optional(),
  /** Why the first failure's log could not be read. */
  logProblem: z.string().max(MESSAGE_LENGTH).optional(),
  /** The same for all incidents with the same error. One that was caused from outside, or whose error is unknown, has none. */
  signature: z.string().max(40).optional(),
  /** How many incidents in a row have had that signature, counting this one. It is left out if that is 1. */
  repeats: recordCount.optional(),
  /** The same error has occurred on another node too, so the incident is not counted in `nodes`. */
  blamesNoNode: z.literal(true).optional(),
  /** One of Muster's own policies failed the job here, so its remaining pods are stopped whatever `cleanPodPolicy` says. */
  stopsPods: z.literal(true).optional(),
  /** The replicas that failed after it, and the names of the first few. */
  others: z.object({ count: recordCount, pods: z.array(z.string()).max(5) }).optional(),
  /** When all replicas were running again. */
  recoveredAt: z.iso.datetime().optional(),
});

/** One failure, with the failures of other replicas that it caused. */
export type Incident = Readonly<z.infer<typeof incident>>;

const defaultValues = z.record(z.string(), z.string()).optional();
const jobDefaults = z.object({
  installation: defaultValues,
  namespace: defaultValues,
  runtime: defaultValues,
});

/** Defaults by their source, with their keys and values as they were written. A source that has none is left out. */
export type JobDefaults = Readonly<z.infer<typeof jobDefaults>>;

const amountByPhase = z.record(z.string(), z.number().min(0)).optional();
const timeAccount = z.object({
  /** What the job is doing: queued, starting, running, stalled or recovering. A later release may add others. */
  phase: z.string().max(40),
  /** When that began, or when the number of accelerators last changed. */
  since: z.iso.datetime(),
  /** How many accelerators its time has been weighted by since then. It is left out if that is 0. */
  accelerators: z.number().min(0).optional(),
  /** All its time before `since`, by phase. */
  seconds: amountByPhase,
  /** The same, weighted by its accelerators. */
  acceleratorSeconds: amountByPhase,
});

/** Where a job's time has gone. It holds no running total of the present phase, so it changes only when that ends. */
export type TimeAccount = Readonly<z.infer<typeof timeAccount>>;

const recovery = z.object({
  /** Oldest first. */
  history: z.array(incident).max(HISTORY_LENGTH).optional(),
  /** Incidents so far, including those that no longer fit in `history`. The current attempt is this number plus one. */
  incidents: recordCount.optional(),
  /** Set from a whole-job restart until all of the old attempt's pods or processes are gone and its delay is over. */
  restarting: z.literal(true).optional(),
  /** No pod is created before then. */
  notBefore: z.iso.datetime().optional(),
  /** Incidents in quick succession, each of which doubles the delay. */
  streak: recordCount.optional(),
  /** When the last whole-job restart began to create pods, moved on by any time in a gang scheduler's queue since. */
  restartedAt: z.iso.datetime().optional(),
  /** The time that the job has spent in a gang scheduler's queue since it started, which no deadline counts. */
  queued: z
    .object({
      /** The job's `startTime` when this was stored. It says nothing about another start. */
      startTime: z.iso.datetime(),
      /** The sum of the waits that have ended. */
      seconds: z.int().min(0),
      /** When the present wait began. */
      since: z.iso.datetime().optional(),
    })
    .optional(),
  /** The present attempt has a startup deadline, and has not met it yet. */
  isStarting: z.literal(true).optional(),
  /** The present attempt has met its startup deadline. */
  isUp: z.literal(true).optional(),
  /** Under `muster/restart-scope: job`, the replica types whose replicas are all running or succeeded. */
  fullyUp: z
    .object({
      /** The job's `startTime` when this was stored. It says nothing about the pods of another start. */
      startTime: z.iso.datetime(),
      /** The size of each such type. */
      sizes: z.record(z.string(), recordCount),
    })
    .optional(),
  /** On which nodes attempts failed first, and how often. */
  nodes: z
    .array(z.object({ name: z.string().max(253), failures: recordCount }))
    .max(32)
    .optional(),
  /** From earlier releases, which had no `notedCrashes`: a crash at or before this time is already in `history`. */
  notedUpTo: z.string().max(40).optional(),
  /** The last value of `muster/restart-requested` that was acted on. */
  served: z.string().max(100).optional(),
});

// A TrainJob's status has no field for these.
const ofTrainJob = z.object({
  /** When the job started or was last resumed. */
  startTime: z.iso.datetime().optional(),
  /** What holds the job up, as sentences. */
  waits: z
    .array(z.string().max(2 * MESSAGE_LENGTH))
    .max(10)
    .optional(),
  /** When each replicated job that has an `activeDeadlineSeconds` got its first pod in this attempt. */
  groupStarts: z.record(z.string(), z.iso.datetime()).optional(),
});

/** What the controller must remember about a job, because its pods no longer show it once they are deleted. */
export interface TrainingRecord
  extends RecordHeader, Readonly<z.infer<typeof recovery>>, Readonly<z.infer<typeof ofTrainJob>> {
  /** Failed pods that were replaced, and whole-job restarts, which count towards `backoffLimit`. */
  readonly replacements: number;
  /** Replicas that have succeeded, and are not run again even if their pods are deleted. */
  readonly succeeded: ReplicaIndexes;
  /** Replicas whose failed pods have been counted, and are being deleted to make room for new ones. */
  readonly replacing: ReplicaIndexes;
  /** Replicas whose pods are being deleted after scaling or a suspension, which is not a failure. */
  readonly removing: ReplicaIndexes;
  /** The creation time of the newest pod in `replacing` and `removing`, or empty. A pod created after this is a replacement. */
  readonly newestGoing: string;
  /**
   * For each number, the replicas whose pod has had that many crashes that the kubelet restarts, all of which are in
   * `history`. Replicas tend to crash together, so this is much shorter than a number for each replica.
   */
  readonly notedCrashes?: ReadonlyMap<number, ReplicaIndexes> | undefined;
  /** Replicas whose failed pods the controller does not replace, and whose failures are already in `history`. */
  readonly notedFailures?: ReplicaIndexes | undefined;
  /** For each number, the indexes of a TrainJob's Jobs in which that many pods have failed since the last whole-job restart. */
  readonly failedPods?: ReadonlyMap<number, ReplicaIndexes> | undefined;
  /** The defaults that the job started with, and keeps. Absent until it starts, and empty if there were none. */
  readonly defaults?: JobDefaults | undefined;
  /** Absent until the job starts. */
  readonly time?: TimeAccount | undefined;
}

const NONE: ReplicaIndexes = new Map();

/** A few characters can name thousands of indexes, so each one that is parsed is taken from `budget`. */
function parseIndexes(
  byType: Record<string, string>,
  budget: { left: number },
  context: z.RefinementCtx,
): ReplicaIndexes {
  const parsed = new Map<string, ReadonlySet<number>>();
  for (const [type, text] of Object.entries(byType)) {
    const set = parseRanges(text, MAX_REPLICAS, budget.left);
    if (!set) {
      context.addIssue(`expected ascending ranges such as 0-4,7, of up to ${MAX_REPLICAS} indexes in all`);
      return z.NEVER;
    }
    parsed.set(type, set);
    budget.left -= set.size;
  }
  return parsed;
}

const indexes = z
  .record(z.string(), z.string())
  .transform((byType, context) => parseIndexes(byType, { left: MAX_REPLICAS }, context));

const indexesByCount = z
  .record(z.string().regex(/^[1-9]\d{0,9}$/), z.record(z.string(), z.string()))
  .transform((byCount, context): ReadonlyMap<number, ReplicaIndexes> => {
    const budget = { left: MAX_REPLICAS };
    return new Map(
      Object.entries(byCount).map(([count, byType]) => [
        Number(count),
        parseIndexes(byType, budget, context),
      ]),
    );
  });

const stored = z
  .object({
    uid: z.string(),
    revision: recordCount,
    replacements: recordCount.default(0),
    succeeded: indexes.optional(),
    replacing: indexes.optional(),
    removing: indexes.optional(),
    newestGoing: z.string().max(40).default(''),
    notedCrashes: indexesByCount.optional(),
    notedFailures: indexes.optional(),
    failedPods: indexesByCount.optional(),
    defaults: jobDefaults.optional(),
    time: timeAccount.optional(),
    ...recovery.shape,
    ...ofTrainJob.shape,
  })
  .transform(({ succeeded = NONE, replacing = NONE, removing = NONE, ...rest }) => ({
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

function rangesByCount(byCount: ReadonlyMap<number, ReplicaIndexes>): object {
  return Object.fromEntries([...byCount].map(([count, byType]) => [count, ranges(byType) ?? {}]));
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
  parse: (text, uid) => parseRecord(stored, text, uid),
  // These fields describe particular pods. With `fullyUp`, the pods that the backup lacks would count as deleted.
  afterRestore: ({ fullyUp, notedCrashes, notedFailures, startTime, groupStarts, waits, ...kept }) => ({
    ...kept,
    replacing: NONE,
    removing: NONE,
    newestGoing: '',
  }),
  format: (record) =>
    formatRecord({
      ...record,
      revision: clampCount(record.revision),
      replacements: clampCount(record.replacements) || undefined,
      succeeded: ranges(record.succeeded),
      replacing: ranges(record.replacing),
      removing: ranges(record.removing),
      newestGoing: record.newestGoing || undefined,
      notedFailures: record.notedFailures && ranges(record.notedFailures),
      notedCrashes: record.notedCrashes && rangesByCount(record.notedCrashes),
      failedPods: record.failedPods && rangesByCount(record.failedPods),
    }),
};
