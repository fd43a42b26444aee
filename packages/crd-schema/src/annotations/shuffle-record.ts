import type { RecordFormat } from '@muster/labels';
import * as z from 'zod';
import { clampCount, formatRecord, parseRecord, recordCount } from './record.ts';

/** Keeps the record well inside the 256 kB that an object's annotations may take. */
export const MAX_DRAINS = 100;

/** Milliseconds since the epoch, up to the end of the year 9999. */
const instant = z.int().min(0).max(253_402_300_799_000);

const drain = z.object({
  pod: z.string(),
  uid: z.string(),
  /** The pod's entry in `status.targetKeys`. */
  key: z.string(),
  cause: z.enum(['Upgrade', 'Request', 'Eviction', 'ScaleIn', 'Teardown']),
  step: z.enum(['Identifying', 'Excluding', 'Emptying', 'Drained', 'Replacing', 'Readmitting']),
  startedAt: instant,
  /** `startedAt` on the shuffle server's clock. The next operator may run on a node whose clock differs from ours. */
  serverStartedAt: instant.optional(),
  /** The shuffle server's ids, each of which is a line in the exclude file. */
  ids: z.array(z.string().regex(/^[^\s#]\S{0,199}$/)).max(8),
  /** While Excluding: since when the exclude file has had the ids, and a coordinator has not loaded them. */
  unloadedSince: instant.optional(),
  /** How many applications the shuffle server has ever seen, and since when that count has not risen while it was excluded. */
  quiet: z
    .object({
      total: z.number(),
      since: instant,
      /** `since` on the shuffle server's clock. */
      serverSince: instant.optional(),
      /** A digest of the coordinators at `since`. The quiet period starts again when they change. */
      coordinators: z.string().optional(),
    })
    .optional(),
  /** An expiry that the pod's own ConfigMap has shown during the drain, if that is longer than `conf` allows for. */
  expiryMs: z.number().min(0).optional(),
  drainedAt: instant.optional(),
  /** The step is Drained only because the container was not running. If it has started since, it may hold data again. */
  stopped: z.literal(true).optional(),
  /** Whether its replacement gets the StatefulSet's newest template. */
  toNewest: z.boolean(),
  /** The pod is a replacement that has never been seen in any coordinator's list of shuffle servers. */
  unproven: z.literal(true).optional(),
  /** It is being cancelled so that an idle shuffle server can be drained first, and will start again later. */
  postponed: z.literal(true).optional(),
  /** For Uniffle before 0.10: the heartbeats that were listed at the replacement's address when it was first seen running. */
  firstListed: z.object({ containerStart: z.number(), heartbeats: z.array(z.number()) }).optional(),
});

const upgrade = z.object({
  /** The generation of the spec that asked for it. */
  generation: z.int(),
  type: z.enum(['FullUpgrade', 'PartitionUpgrade', 'SpecificUpgrade', 'FullRestart']),
  /** Pods with an ordinal below this are not upgraded. */
  partition: recordCount.optional(),
  /** For the strategies that restart chosen pods whatever their revision: the last characters of each one's uid. */
  chosen: z.array(z.string()).optional(),
  /** For the other strategies: the hashes of the StatefulSet's revisions that are known to hold the upgrade's template. */
  revisions: z.array(z.string()).optional(),
  /** How often drains have been postponed since a shuffle server was last found empty. */
  postponements: recordCount.optional(),
});

const conf = z.object({
  /** The ConfigMaps that it was read from: the present one, and earlier ones that pods may still mount. */
  configMaps: z.array(z.string()),
  /** `rss.server.app.expired.withoutHeartbeat`. */
  expiryMs: z.number().min(0),
  /** A longer value that it had earlier. Pods that were created up to `until` may still run with it. */
  longerExpiry: z.object({ ms: z.number().min(0), until: instant }).optional(),
  /** `rss.server.netty.port`, if it is set. */
  nettyPort: z.number().optional(),
  /** A digest of all of its properties. */
  digest: z.string().optional(),
  /** When the newest pod was created, of those that existed when the digest last changed. */
  editedAfter: instant.optional(),
  /** The digest that all of those pods started with, if they had the same. */
  uneditedDigest: z.string().optional(),
});

const stored = z.object({
  uid: z.string(),
  revision: recordCount,
  drains: z.array(drain).max(MAX_DRAINS).default([]),
  upgrade: upgrade.optional(),
  /** The shuffle servers' settings as of the last sync. A deleted or edited StatefulSet is repaired from them. */
  synced: z.unknown().optional(),
  /** What `server.conf` last said. Shuffle servers go on running with it after the ConfigMap is edited or deleted. */
  conf: conf.optional(),
  /** A copy of `status.pendingChange`, which Uniffle's CRD prunes. */
  pendingChange: z.string().optional(),
});

export type Drain = Readonly<z.infer<typeof drain>>;
export type RecordedConf = Readonly<z.infer<typeof conf>>;
export type Upgrade = Readonly<z.infer<typeof upgrade>>;
/** What the controller must remember about a RemoteShuffleService, because its children do not show it. */
export type ShuffleRecord = Readonly<z.infer<typeof stored>>;

export const shuffleRecord: RecordFormat<ShuffleRecord> = {
  empty: (uid) => ({ uid, revision: 0, drains: [] }),
  parse: (text, uid) => parseRecord(stored, text, uid),
  // Drains and upgrades name pods by uid, and a restored pod has a new one.
  afterRestore: ({ upgrade, ...kept }) => ({ ...kept, drains: [] }),
  format: ({ uid, revision, drains, upgrade, synced, ...others }) =>
    formatRecord({ uid, revision: clampCount(revision), drains, upgrade, synced, ...others }),
};

/** Whether the controller has drained the pod with this uid. Otherwise only `muster/force-delete` lets a running shuffle server be deleted. */
export function isDrained(record: ShuffleRecord, podUid: string): boolean {
  return record.drains.some(({ uid, step, stopped }) => uid === podUid && step === 'Drained' && !stopped);
}
