import * as z from 'zod';
import { parseWith, recordCount, type RecordFormat, storable, toText } from './record.ts';

const VERSION = 1;
/** Keeps the record well inside the 256 kB that an object's annotations may take. */
export const MOST_DRAINS = 100;

/** Milliseconds since the epoch, within what a date can show. */
const instant = z.int().min(0).max(253_402_300_799_000);

const drain = z.object({
  pod: z.string(),
  uid: z.string(),
  /** The pod's entry in `status.targetKeys`. */
  key: z.string(),
  cause: z.enum(['Upgrade', 'Request', 'Eviction', 'ScaleIn', 'Teardown']),
  step: z.enum(['Identifying', 'Excluding', 'Emptying', 'Drained', 'Replacing', 'Readmitting']),
  startedAt: instant,
  /** Its lines in the exclude file. */
  ids: z.array(z.string().regex(/^[^\s#]\S{0,199}$/)).max(8),
  /** The server's count of applications ever seen, and since when it has been that, with the exclusion in force. */
  quiet: z.object({ total: z.number(), since: instant }).optional(),
  drainedAt: instant.optional(),
  /** It is Drained only because its container was not running, which says nothing of a process that has started since. */
  stopped: z.literal(true).optional(),
  /** Whether its replacement gets the StatefulSet's newest template. */
  toNewest: z.boolean(),
  /** The pod is a replacement that no coordinator has ever been seen to know. */
  unproven: z.literal(true).optional(),
});

const upgrade = z.object({
  /** The generation of the spec that asked for it. */
  generation: z.int(),
  type: z.enum(['FullUpgrade', 'PartitionUpgrade', 'SpecificUpgrade', 'FullRestart']),
  /** Ordinals below it are left alone. */
  partition: recordCount.optional(),
  /** For the strategies that restart chosen pods whatever their revision: the ends of those pods' uids. */
  chosen: z.array(z.string()).optional(),
});

const stored = z.object({
  version: z.literal(VERSION),
  uid: z.string(),
  revision: recordCount,
  drains: z.array(drain).max(MOST_DRAINS).default([]),
  upgrade: upgrade.optional(),
  /** The servers as they were last synced, to repair their StatefulSet from. */
  synced: z.unknown().optional(),
});

export type Drain = Readonly<z.infer<typeof drain>>;
export type Upgrade = Readonly<z.infer<typeof upgrade>>;
/** What cannot be told from a shuffle service's objects. */
export type ShuffleRecord = Readonly<Omit<z.infer<typeof stored>, 'version'>>;

const versionless = stored.transform(({ version, ...record }) => record);

export const shuffleRecord: RecordFormat<ShuffleRecord> = {
  empty: (uid) => ({ uid, revision: 0, drains: [] }),
  parse: (text, uid) => parseWith(versionless, text, uid),
  format: ({ uid, revision, drains, upgrade, synced }) =>
    toText({ version: VERSION, uid, revision: storable(revision), drains, upgrade, synced }),
};

/** Whether the controller has found that this very pod may go. Nothing else but an override lets a running server go. */
export function isDrained(record: ShuffleRecord, podUid: string): boolean {
  return record.drains.some(({ uid, step, stopped }) => uid === podUid && step === 'Drained' && !stopped);
}
