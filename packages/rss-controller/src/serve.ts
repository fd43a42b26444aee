import { combine, keepRecord, normal, type Notice, type Plan, warning } from '@muster/controller-runtime';
import { type ShufflePhase, shuffleRecord, type ShuffleStatus, type Upgrade } from '@muster/crd-schema';
import { counters } from './counters.ts';
import { demandsOf } from './drain/demands.ts';
import { type DrainTerms, planDrains } from './drain/plan-drains.ts';
import { keepStatefulSet, keepSurroundings, type Problem } from './objects/index.ts';
import { explainUnready } from './readiness.ts';
import type { Scene } from './scene.ts';
import { shuffleServices } from './service-source.ts';
import { keepStatus } from './status.ts';
import { type Sync, syncOf } from './sync.ts';
import { awaitUpgrade } from './upgrade.ts';

/** One pass over a service that is not being deleted. `obstacles` are the faults of its spec that forbid a sync. */
export function serve(scene: Scene, obstacles: readonly Problem[]): Plan<ShuffleStatus> {
  const { service, shuffle, record, set, observed, now } = scene;
  const sync = syncOf(scene, obstacles.length === 0);
  const { wanted, upgrade } = sync;
  const replicas = shuffle.spec.shuffleServer.autoscaler?.enable && set ? set.replicas : wanted.replicas;

  // Revisions mean something only once the StatefulSet's own controller has seen what we last wrote.
  const isInLine = keepStatefulSet(shuffle, observed, {
    wanted,
    onDelete: set?.isOnDelete ?? false,
  }).isInLine;
  const isCurrent =
    isInLine &&
    !sync.isApplying &&
    set !== undefined &&
    (set.status.observedGeneration ?? 0) >= set.generation;
  const drains = planDrains(
    scene,
    termsOf(scene, Math.max(replicas, set?.replicas ?? 0), upgrade, isCurrent),
  );

  const exists = (name: string): boolean => observed.find(shuffleServices, name) !== undefined;
  const around = keepSurroundings(shuffle, observed, { excluded: drains.excluded, exists });
  const awaited =
    upgrade &&
    (isCurrent ? awaitUpgrade(upgrade, scene, drains.drains, replicas) : 'the StatefulSet to take the spec');
  const ongoing = awaited ? upgrade : undefined;
  const onDelete = drains.needsNewest || ongoing?.type === 'FullUpgrade';
  const servers = around.isConfigured ? keepStatefulSet(shuffle, observed, { wanted, onDelete }) : undefined;

  const notices = [
    ...sync.notices,
    ...drains.notices,
    ...(upgrade && !ongoing ? finished(scene, upgrade) : []),
  ];
  const recorded = keepRecord(
    shuffleRecord,
    service.recollection,
    { ...record, drains: drains.drains, upgrade: ongoing, synced: sync.synced },
    notices,
  );
  const problems = [
    ...(shuffle.spec.shuffleServer.sync ? obstacles : []),
    ...around.problems,
    ...(servers?.problems ?? []),
  ];
  const unready = around.isConfigured
    ? explainUnready(scene, around.coordinators, replicas)
    : { waits: [], polls: [] };
  const waits = [...(awaited && drains.statuses.length === 0 ? [awaited] : []), ...unready.waits];

  return {
    patch: recorded.patch ?? acknowledge(sync, isInLine),
    ...keepStatus(scene, {
      phase: phaseOf(scene, ongoing),
      problems,
      waits,
      coordinators: around.coordinators,
      replicas,
      drains,
    }),
    ...combine(
      {
        standing: [
          ...(recorded.standing ?? []),
          ...problems.map(({ reason, message }) => warning(reason, message)),
        ],
      },
      around,
      servers ?? {},
      { actions: drains.actions },
    ),
    polls: [...drains.polls, ...unready.polls],
    wakeAt: around.wakeInMs === undefined ? undefined : now + around.wakeInMs,
  };
}

function termsOf(
  scene: Scene,
  replicas: number,
  upgrade: Upgrade | undefined,
  isCurrent: boolean,
): DrainTerms {
  const { shuffle, set } = scene;
  const hasOneRevision = set?.status.currentRevision === set?.status.updateRevision;
  return {
    demands: demandsOf(scene, replicas, upgrade, isCurrent),
    atOnce: set ? shuffle.policy.maxDraining : 0,
    isReplaced: (pod) => Number(pod.slice(pod.lastIndexOf('-') + 1)) < replicas,
    yields: (toNewest) => isCurrent && (hasOneRevision || set?.isOnDelete === toNewest),
  };
}

/** `sync` is reset only once the upgrade is in the record and the template in the StatefulSet, so a crash cannot lose it. */
function acknowledge({ isApplying }: Sync, isInLine: boolean): Plan['patch'] {
  return isApplying && isInLine ? { value: { spec: { shuffleServer: { sync: false } } } } : undefined;
}

function phaseOf({ status, set }: Scene, upgrade: Upgrade | undefined): ShufflePhase {
  if (!set && status.phase !== 'Running' && status.phase !== 'Upgrading') return 'Pending';
  return upgrade ? 'Upgrading' : 'Running';
}

function finished({ shuffle }: Scene, { type }: Upgrade): Notice[] {
  return [
    normal('UpgradeFinished', `The ${type} is finished`),
    { counter: counters.upgradesFinished, labels: { service_namespace: shuffle.namespace, strategy: type } },
  ];
}
