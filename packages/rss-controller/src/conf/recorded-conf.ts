// A shuffle server reads server.conf once, when it starts, and before Uniffle 0.10 it does not report what it read. The
// ConfigMap may be edited or deleted at any time after that. So the settings that a drain relies on are kept in the
// record, and a missing or unreadable file changes none of them.

import type { RecordedConf } from '@muster/crd-schema';
import { nonTerminating } from '../drain/requests.ts';
import { digest } from '../objects/template-change.ts';
import type { ReconcileContext } from '../reconcile-context.ts';
import type { ServerPod } from '../server-source.ts';
import { serverConf } from './config-map.ts';
import { expiryMsIn } from './expiry.ts';

/** A kubelet takes a ConfigMap from its own cache, so a pod that is created just after an edit may get the old file. */
const KUBELET_LAG_MS = 5 * 60_000;

/**
 * What to keep in the record. Until the ConfigMap `isConfigured`, Muster's own lines may be missing from the file, and
 * that does not count as an edit.
 */
export function confToRecord(context: ReconcileContext, isConfigured: boolean): RecordedConf | undefined {
  const before = context.record.conf;
  const properties = serverConf(context.shuffle, context.observed);
  const expiryMs = properties && expiryMsIn(properties);
  if (!properties || expiryMs === undefined) return before;

  const nettyPort = Number(properties.get('rss.server.netty.port'));
  const conf: RecordedConf = {
    ...before,
    configMaps: configMapsOf(before, context),
    expiryMs,
    nettyPort: Number.isInteger(nettyPort) ? nettyPort : undefined,
    ...(before && expiryMs < before.expiryMs && { longerExpiry: longerExpiryOf(before, context) }),
  };
  return isConfigured ? withDigest(conf, digest([...properties].sort()), context) : conf;
}

function configMapsOf(before: RecordedConf | undefined, { shuffle, servers }: ReconcileContext): string[] {
  const present = shuffle.spec.configMapName;
  const [last, ...older] = before?.configMaps ?? [];
  if (before && last === present) return before.configMaps;
  const mounted = new Set([...servers.values()].map(({ configMap }) => configMap));
  return [...new Set([present, ...(last ? [last] : []), ...older.filter((name) => mounted.has(name))])];
}

/** Notes an edit of the file, or that one was undone before any pod could start with it. */
function withDigest(conf: RecordedConf, present: string, context: ReconcileContext): RecordedConf {
  if ((conf.digest ?? present) === present) return { ...conf, digest: present };
  const newest = newestCreation(context);
  const startedWith = hasPodFromBeforeEdit(conf, context)
    ? newest <= (conf.editedAfter ?? 0) && conf.uneditedDigest
    : conf.digest;
  return startedWith === present
    ? { ...conf, digest: present, editedAfter: undefined, uneditedDigest: undefined }
    : { ...conf, digest: present, editedAfter: newest, uneditedDigest: startedWith || undefined };
}

export function hasPodFromBeforeEdit(conf: RecordedConf | undefined, { servers }: ReconcileContext): boolean {
  return nonTerminating(servers).some(({ createdAt }) => createdAt <= (conf?.editedAfter ?? -1));
}

/** The longest expiry that this shuffle server may run with. `undefined` if its ConfigMap has never been read. */
export function longestExpiryMs(
  server: ServerPod,
  conf: RecordedConf | undefined,
  configMapName: string,
): number | undefined {
  const mounted = server.configMap ?? configMapName;
  if (!conf?.configMaps.includes(mounted)) return undefined;
  if (!conf.longerExpiry) return conf.expiryMs;
  // After `configMapName` changes, pods mount the earlier ConfigMap until they are upgraded, whenever they were created.
  const mayHaveLonger = server.createdAt <= conf.longerExpiry.until || mounted !== configMapName;
  return mayHaveLonger ? Math.max(conf.expiryMs, conf.longerExpiry.ms) : conf.expiryMs;
}

function longerExpiryOf(before: RecordedConf, context: ReconcileContext): RecordedConf['longerExpiry'] {
  const { servers, shuffle, now } = context;
  const inUse = [...servers.values()].map(
    (server) => longestExpiryMs(server, before, shuffle.spec.configMapName) ?? 0,
  );
  const isStillArriving = now <= (before.longerExpiry?.until ?? -Infinity);
  return {
    ms: Math.max(before.expiryMs, isStillArriving ? (before.longerExpiry?.ms ?? 0) : 0, ...inUse),
    // Pods are stamped by the API server's clock. If ours is behind it, the existing pods must still be covered.
    until: Math.ceil(Math.max(now, newestCreation(context))) + KUBELET_LAG_MS,
  };
}

function newestCreation({ servers }: ReconcileContext): number {
  return Math.max(0, ...[...servers.values()].map(({ createdAt }) => createdAt));
}
