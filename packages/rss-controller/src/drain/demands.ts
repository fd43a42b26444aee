import type { Drain, Upgrade } from '@muster/crd-schema';
import { controllerOf, isTerminating } from '@muster/labels';
import type { Scene } from '../scene.ts';
import type { Server } from '../server-source.ts';
import { targetsOf } from '../upgrade.ts';
import type { Demand } from './machine.ts';

/** People wait on the first two. */
const URGENCY: readonly Drain['cause'][] = ['Eviction', 'Request', 'ScaleIn', 'Upgrade'];

/** The servers that something wants gone, the most pressing first. */
export function demandsOf(
  scene: Scene,
  replicas: number,
  upgrade: Upgrade | undefined,
  isRolling: boolean,
): Demand[] {
  const { servers, set, record } = scene;
  // While the template is on its way, revisions say nothing, so the drains under way are kept and none is added.
  const draining = new Set(
    record.drains
      .filter(({ cause, step }) => cause === 'Upgrade' && step !== 'Readmitting')
      .map(({ uid }) => uid),
  );
  const targets = upgrade && isRolling ? targetsOf(upgrade, scene) : undefined;
  const isTarget = (server: Server): boolean =>
    targets?.has(server) ?? (upgrade !== undefined && draining.has(server.metadata.uid));
  // Its StatefulSet was deleted and made again. The garbage collector wants it gone, and the new one needs its name.
  const isStranded = (server: Server): boolean =>
    set !== undefined && (controllerOf(server)?.uid ?? set.metadata.uid) !== set.metadata.uid;

  const causeOf = (server: Server): Drain['cause'] | undefined => {
    if (server.ordinal >= replicas) return 'ScaleIn';
    if (server.isRequested && server.isEvicting) return 'Eviction';
    if (isTarget(server)) return 'Upgrade';
    return server.isRequested || isStranded(server) ? 'Request' : undefined;
  };
  // Switching the StatefulSet's strategy for a drain puts its status behind, which must not switch it back.
  const wantedNewest = ({ metadata }: Server): boolean =>
    upgrade !== undefined &&
    !isRolling &&
    record.drains.some(({ uid, toNewest }) => uid === metadata.uid && toNewest);
  const toNewest = (server: Server): boolean =>
    server.revision === set?.status.updateRevision ||
    (isTarget(server) && upgrade?.type !== 'FullRestart') ||
    wantedNewest(server);
  // A new StatefulSet fills its ordinals from the lowest, so no other drain could end before these have.
  const urgency = ({ server, cause }: Demand): number => (isStranded(server) ? -1 : URGENCY.indexOf(cause));
  const turn = ({ server }: Demand): number => (isStranded(server) ? server.ordinal : -server.ordinal);

  return livingOf(servers)
    .flatMap((server): Demand[] => {
      const cause = causeOf(server);
      return cause ? [{ server, cause, toNewest: toNewest(server) }] : [];
    })
    .sort((a, b) => urgency(a) - urgency(b) || turn(a) - turn(b));
}

export function livingOf(servers: Scene['servers']): Server[] {
  return [...servers.values()].filter((server) => !isTerminating(server));
}
