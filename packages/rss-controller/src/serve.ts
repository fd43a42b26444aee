import { combine, keepRecord, normal, type Notice, type Plan, warning } from '@muster/controller-runtime';
import { MAX_SERVERS, shuffleRecord, type ShuffleStatus, type Upgrade } from '@muster/crd-schema';
import { counters } from './counters.ts';
import { demandsOf } from './drain/demands.ts';
import { type DrainPlan, type DrainTerms, planDrains } from './drain/plan-drains.ts';
import { keepStatefulSet, keepSurroundings, type Problem } from './objects/index.ts';
import { explainUnready } from './readiness.ts';
import { isUnborn, type Scene } from './scene.ts';
import { ordinalOf } from './server-source.ts';
import { shuffleServices } from './service-source.ts';
import { keepStatus } from './status.ts';
import { type Sync, syncOf } from './sync.ts';
import { awaitUpgrade } from './upgrade.ts';

/** One pass over a service that is not being deleted. `obstacles` are the faults of its spec that forbid a sync. */
export function serve(scene: Scene, obstacles: readonly Problem[]): Plan<ShuffleStatus> {
  const { service, shuffle, record, observed, now } = scene;
  const sync = syncOf(scene, obstacles.length === 0);
  const { wanted } = sync;
  const standing = standingOf(scene, sync);
  const { replicas } = standing;
  const drains = planDrains(scene, termsOf(scene, sync.upgrade, standing));
  const { upgrade, waits, notices } = follow(scene, sync.upgrade, standing, drains);

  const exists = (name: string): boolean => observed.find(shuffleServices, name) !== undefined;
  const around = keepSurroundings(shuffle, observed, { excluded: drains.excluded, exists, synced: wanted });
  const onDelete = drains.needsNewest || upgrade?.type === 'FullUpgrade';
  const servers =
    around.isConfigured && wanted.replicas <= MAX_SERVERS
      ? keepStatefulSet(shuffle, observed, { wanted, onDelete })
      : { actions: [], problems: [] };
  const unready = around.isConfigured
    ? explainUnready(scene, around.coordinators, replicas)
    : { waits: [], polls: [] };
  const problems = [
    ...(shuffle.spec.shuffleServer.sync ? obstacles : []),
    ...around.problems,
    ...servers.problems,
  ];

  const next = { ...record, drains: drains.drains, upgrade, synced: sync.synced };
  const recorded = keepRecord(shuffleRecord, service.recollection, next, [
    ...sync.notices,
    ...drains.notices,
    ...notices,
  ]);
  const phase = isUnborn(scene) ? 'Pending' : upgrade ? 'Upgrading' : 'Running';
  const warnings = problems.map(({ reason, message }) => warning(reason, message));
  return {
    patch: recorded.patch ?? acknowledge(sync, standing.isInLine),
    ...keepStatus(scene, {
      phase,
      problems,
      waits: [...waits, ...unready.waits],
      coordinators: around.coordinators,
      replicas,
      drains,
    }),
    ...combine(recorded, { standing: warnings }, around, servers, { actions: drains.actions }),
    polls: [...drains.polls, ...unready.polls],
    wakeAt: around.wakeInMs === undefined ? undefined : now + around.wakeInMs,
  };
}

/** How the StatefulSet stands to what is wanted of it. */
interface Standing {
  readonly replicas: number;
  readonly isInLine: boolean;
  /** Revisions mean something only once the StatefulSet's own controller has seen what we last wrote. */
  readonly isCurrent: boolean;
}

function standingOf({ shuffle, set, observed }: Scene, { wanted, isApplying }: Sync): Standing {
  if (!set) return { replicas: wanted.replicas, isInLine: false, isCurrent: false };
  const { isInLine } = keepStatefulSet(shuffle, observed, { wanted, onDelete: set.isOnDelete });
  const isAutoscaled = shuffle.spec.shuffleServer.autoscaler?.enable || wanted.isAutoscaled;
  return {
    replicas: isAutoscaled ? set.replicas : wanted.replicas,
    isInLine,
    isCurrent: isInLine && !isApplying && set.status.observedGeneration >= set.generation,
  };
}

function termsOf(scene: Scene, upgrade: Upgrade | undefined, standing: Standing): DrainTerms {
  const { shuffle, set } = scene;
  // A server is surplus only when both we and the StatefulSet say so.
  const replicas = Math.max(standing.replicas, set?.replicas ?? 0);
  const hasOneRevision = set?.status.currentRevision === set?.status.updateRevision;
  return {
    demands: demandsOf(scene, replicas, upgrade, standing.isCurrent),
    atOnce: set ? shuffle.policy.maxDraining : 0,
    isReplaced: (pod) => ordinalOf(pod) < replicas,
    yields: (toNewest) => standing.isCurrent && (hasOneRevision || set?.isOnDelete === toNewest),
  };
}

/** The upgrade unless it is finished, and what there is to say of it. */
function follow(
  scene: Scene,
  upgrade: Upgrade | undefined,
  { isCurrent, replicas }: Standing,
  drains: DrainPlan,
): { upgrade?: Upgrade; waits: string[]; notices: Notice[] } {
  if (!upgrade) return { waits: [], notices: [] };
  const awaited = isCurrent
    ? awaitUpgrade(upgrade, scene, drains.drains, replicas)
    : 'the StatefulSet to take the spec';
  // A drain tells its own wait.
  if (awaited) return { upgrade, waits: drains.statuses.length > 0 ? [] : [awaited], notices: [] };

  const labels = { service_namespace: scene.shuffle.namespace, strategy: upgrade.type };
  return {
    waits: [],
    notices: [
      normal('UpgradeFinished', `The ${upgrade.type} is finished`),
      { counter: counters.upgradesFinished, labels },
    ],
  };
}

/** `sync` is reset only once the upgrade is in the record and the template in the StatefulSet, so a crash cannot lose it. */
function acknowledge({ isApplying }: Sync, isInLine: boolean): Plan['patch'] {
  return isApplying && isInLine ? { value: { spec: { shuffleServer: { sync: false } } } } : undefined;
}
