import { type EventSpec, warning } from '@muster/controller-runtime';
import type { Drain, Upgrade, UpgradeStatus } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import type { ReconcileContext } from './reconcile-context.ts';
import type { ServerPod } from './server-source.ts';

/** The end of a pod's uid. It tells a pod from its replacement, and keeps the record small with thousands of pods. */
const uidSuffix = ({ metadata }: ServerPod): string => metadata.uid.slice(-12);

/** The upgrade that the spec describes. `done` names pods that an earlier operator has already restarted for it. */
export function beginUpgrade(
  { service, shuffle, servers }: ReconcileContext,
  done: readonly string[] = [],
): Upgrade {
  const { type, partition, specificNames = [] } = shuffle.spec.shuffleServer.upgradeStrategy;
  const { generation } = service;
  if (type === 'FullUpgrade') return { generation, type };
  if (type === 'PartitionUpgrade') return { generation, type, partition };

  const isChosen = (name: string): boolean =>
    !done.includes(name) && (type === 'FullRestart' || specificNames.includes(name));
  return {
    generation,
    type,
    chosen: [...servers.values()].filter(({ metadata }) => isChosen(metadata.name)).map(uidSuffix),
  };
}

/** Warns of each entry of `specificNames` that matches no pod, since the upgrade skips it. */
export function unknownNames({ shuffle, servers }: ReconcileContext): EventSpec[] {
  const { type, specificNames = [] } = shuffle.spec.shuffleServer.upgradeStrategy;
  const unknown = type === 'SpecificUpgrade' ? specificNames.filter((name) => !servers.has(name)) : [];
  const message = `spec.shuffleServer.upgradeStrategy.specificNames has names that match no server, and are skipped: ${unknown.join(', ')}`;
  return unknown.length > 0 ? [warning('UnknownServer', message)] : [];
}

const hashOf = (revision: string): string => revision.slice(revision.lastIndexOf('-') + 1);

/**
 * Notes the newest revision of a StatefulSet that is up to date. A mutating webhook may stamp the template on each
 * write, such as a switch of the update strategy, and so make a new revision. If only the newest one counted, every
 * replaced shuffle server would be outdated again, and the upgrade would never end.
 */
export function withNewestRevision(upgrade: Upgrade, { servers, set }: ReconcileContext): Upgrade {
  const newest = set?.status.updateRevision;
  if (upgrade.chosen || newest === undefined || upgrade.revisions?.includes(hashOf(newest))) return upgrade;
  const inUse = new Set([...servers.values()].map(({ revision }) => hashOf(revision)));
  return {
    ...upgrade,
    revisions: [...(upgrade.revisions ?? []).filter((hash) => inUse.has(hash)), hashOf(newest)],
  };
}

export function hasNewestTemplate(
  { revision }: ServerPod,
  upgrade: Upgrade | undefined,
  { set }: ReconcileContext,
): boolean {
  return revision === set?.status.updateRevision || (upgrade?.revisions?.includes(hashOf(revision)) ?? false);
}

/** The shuffle servers that the upgrade has yet to replace. */
export function targetsOf(upgrade: Upgrade, context: ReconcileContext): Set<ServerPod> {
  const chosen = upgrade.chosen && new Set(upgrade.chosen);
  const isOutdated = (server: ServerPod): boolean =>
    server.ordinal >= (upgrade.partition ?? 0) && !hasNewestTemplate(server, upgrade, context);
  return new Set(
    [...context.servers.values()].filter((server) =>
      chosen ? chosen.has(uidSuffix(server)) : isOutdated(server),
    ),
  );
}

/** How far the upgrade has come, or `undefined` if it has no shuffle server left to replace. */
export function upgradeStatusOf(
  upgrade: Upgrade,
  context: ReconcileContext,
  drains: readonly Drain[],
  replicas: number,
): UpgradeStatus | undefined {
  const remaining = new Set([
    ...[...targetsOf(upgrade, context)]
      .filter(({ ordinal }) => ordinal < replicas)
      .map(({ metadata }) => metadata.name),
    ...drains.filter(({ cause, step }) => cause === 'Upgrade' && step === 'Replacing').map(({ pod }) => pod),
  ]).size;
  const total = Math.max(remaining, upgrade.chosen?.length ?? replicas - (upgrade.partition ?? 0));
  return remaining > 0 ? { type: upgrade.type, total, done: total - remaining } : undefined;
}

/** What an upgrade still waits for once the StatefulSet has its template. `undefined` if it has finished. */
export function awaitUpgrade(
  upgrade: Upgrade,
  context: ReconcileContext,
  drains: readonly Drain[],
  replicas: number,
): string | undefined {
  const servers = [...context.servers.values()];
  const targets = targetsOf(upgrade, context).size;
  if (targets > 0) return `${targets} ${targets === 1 ? 'server' : 'servers'} to be replaced`;
  if (drains.some(({ cause }) => cause === 'Upgrade' || cause === 'ScaleIn'))
    return 'the last drain to finish';
  if (servers.some(({ ordinal }) => ordinal >= replicas)) return 'surplus servers to go';
  // An upgrade of chosen pods does not wait for the other pods to be ready.
  const ready = servers.filter((server) => server.isReady && !isTerminating(server)).length;
  return upgrade.chosen || ready >= replicas
    ? undefined
    : `all servers to be ready (${ready} of ${replicas})`;
}
