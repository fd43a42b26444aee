import { type EventNote, warning } from '@muster/controller-runtime';
import type { Drain, Upgrade } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import type { Scene } from './scene.ts';
import type { Server } from './server-source.ts';

/** The random end of a uid. It is enough to tell a pod from its replacement, and keeps thousands of them small. */
const tailOf = ({ metadata }: Server): string => metadata.uid.slice(-12);

/** The upgrade that the spec describes. `done` names pods that an earlier operator has already restarted for it. */
export function beginUpgrade({ service, shuffle, servers }: Scene, done: readonly string[] = []): Upgrade {
  const { type, partition, specificNames = [] } = shuffle.spec.shuffleServer.upgradeStrategy;
  const { generation } = service;
  if (type === 'FullUpgrade') return { generation, type };
  if (type === 'PartitionUpgrade') return { generation, type, partition };

  const isChosen = (name: string): boolean =>
    !done.includes(name) && (type === 'FullRestart' || specificNames.includes(name));
  return {
    generation,
    type,
    chosen: [...servers.values()].filter(({ metadata }) => isChosen(metadata.name)).map(tailOf),
  };
}

/** A name that matches no pod would otherwise be passed over in silence. */
export function unknownNames({ shuffle, servers }: Scene): EventNote[] {
  const { type, specificNames = [] } = shuffle.spec.shuffleServer.upgradeStrategy;
  const unknown = type === 'SpecificUpgrade' ? specificNames.filter((name) => !servers.has(name)) : [];
  const message = `spec.shuffleServer.upgradeStrategy.specificNames has names that match no server, and are skipped: ${unknown.join(', ')}`;
  return unknown.length > 0 ? [warning('UnknownServer', message)] : [];
}

/** The servers that the upgrade has yet to replace. */
export function targetsOf(upgrade: Upgrade, { servers, set }: Scene): Set<Server> {
  const chosen = upgrade.chosen && new Set(upgrade.chosen);
  const isOutdated = ({ ordinal, revision }: Server): boolean =>
    ordinal >= (upgrade.partition ?? 0) && revision !== set?.status.updateRevision;
  return new Set(
    [...servers.values()].filter((server) => (chosen ? chosen.has(tailOf(server)) : isOutdated(server))),
  );
}

/** What keeps an upgrade whose template is in place from being finished, if anything. */
export function awaitUpgrade(
  upgrade: Upgrade,
  scene: Scene,
  drains: readonly Drain[],
  replicas: number,
): string | undefined {
  const servers = [...scene.servers.values()];
  const targets = targetsOf(upgrade, scene).size;
  if (targets > 0) return `${targets} ${targets === 1 ? 'server' : 'servers'} to be replaced`;
  if (drains.some(({ cause }) => cause === 'Upgrade' || cause === 'ScaleIn'))
    return 'the last drain to finish';
  if (servers.some(({ ordinal }) => ordinal >= replicas)) return 'surplus servers to go';
  // A restart of chosen pods does not answer for the others.
  const ready = servers.filter((server) => server.isReady && !isTerminating(server)).length;
  return upgrade.chosen || ready >= replicas
    ? undefined
    : `all servers to be ready (${ready} of ${replicas})`;
}
