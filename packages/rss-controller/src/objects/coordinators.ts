import { type Action, normal, type Observed, warning } from '@muster/controller-runtime';
import { MAX_COORDINATORS } from '@muster/crd-schema';
import {
  after,
  type Claim,
  claimChild,
  createChild,
  deleteChild,
  patchChild,
  selectsBy,
  surplusOf,
} from './child.ts';
import { coordinatorNames } from './names.ts';
import { coordinatorTemplate } from './pod-template.ts';
import { gather, type Shuffle, type Upkeep } from './shuffle.ts';
import { type CachedDeployment, deployments } from './sources.ts';
import { templateChange } from './template-change.ts';

export interface CoordinatorCounts {
  readonly wanted: number;
  readonly ready: number;
  /** Whether one is being replaced, or is waiting for its turn. */
  readonly isRolling: boolean;
}

/** The old pod goes first: on the host network the new one needs its ports, and there may be no spare node. */
const IN_PLACE = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
/** Servers take some 30 s to find a new coordinator, and a heartbeat more to fill its list. The next one waits for that. */
const MIN_READY_SECONDS = 45;

/** Keeps one Deployment for each coordinator. Until the ConfigMap `isConfigured`, it only claims them. */
export function keepCoordinators(
  shuffle: Shuffle,
  observed: Observed,
  isConfigured: boolean,
): Upkeep & { readonly counts: CoordinatorCounts } {
  const names = coordinatorNames(shuffle);
  const claims = names.map((app) =>
    claimChild(shuffle, observed, deployments, app, ({ spec }) => selectsBy({ app }, spec.selector)),
  );
  const owned = claims.flatMap((claim) => claim.owned ?? []);
  // Without its overlay a pod might lose its place, its probes or its limits.
  const isSound = !shuffle.policy.brokenPatches.includes('coordinator');
  const mayCreate = isConfigured && isSound && (shuffle.spec.coordinator.replicas ?? 1) <= MAX_COORDINATORS;
  const mayUpdate = mayCreate && shuffle.spec.coordinator.sync;

  const updates = mayUpdate ? owned.flatMap((live) => updateOf(shuffle, live) ?? []) : [];
  const surplus = mayUpdate ? surplusOf(shuffle, observed, deployments, names) : [];
  return {
    ...gather(
      ...claims,
      after(
        {},
        ...names.map((name, index) => mayCreate && claims[index]?.isAbsent && create(shuffle, name)),
        ...due(updates, claims).map(({ action }) => action),
        ...surplus.map((live) => deleteChild(deployments, live)),
      ),
      { standing: shuffle.spec.coordinator.sync ? [] : frozenNotes(owned) },
    ),
    counts: {
      wanted: names.length,
      ready: owned.filter(isUp).length,
      isRolling: updates.length > 0 || !owned.every(isRolledOut),
    },
  };
}

interface Update {
  readonly live: CachedDeployment;
  readonly action: Action;
}

/** One that is down has nothing to lose. Of the others, one at a time, and only while all the rest serve. */
function due(updates: readonly Update[], claims: readonly Claim<CachedDeployment>[]): readonly Update[] {
  const down = updates.filter(({ live }) => !isUp(live));
  if (down.length > 0) return down;
  const unsettled = claims.filter(({ owned }) => !owned || !isSettled(owned));
  return updates.filter(({ live }) => unsettled.every(({ owned }) => owned === live)).slice(0, 1);
}

const isUp = ({ status }: CachedDeployment) => (status.readyReplicas ?? 0) > 0;

function isRolledOut({ generation, spec: { replicas = 1 }, status }: CachedDeployment): boolean {
  return (
    (status.observedGeneration ?? 0) >= generation &&
    (status.updatedReplicas ?? 0) === replicas &&
    (status.replicas ?? 0) === replicas
  );
}

function isSettled(live: CachedDeployment): boolean {
  return isRolledOut(live) && (live.status.availableReplicas ?? 0) >= (live.spec.replicas ?? 1);
}

function create(shuffle: Shuffle, app: string): Action {
  const spec = {
    selector: { matchLabels: { app } },
    replicas: shuffle.spec.coordinator.replicas,
    strategy: IN_PLACE,
    minReadySeconds: MIN_READY_SECONDS,
    template: coordinatorTemplate(shuffle, app),
  };
  return createChild(shuffle, deployments, app, { app }, { spec });
}

function updateOf(shuffle: Shuffle, live: CachedDeployment): Update | undefined {
  const { name } = live.metadata;
  const { replicas } = shuffle.spec.coordinator;
  const { isInLine, annotations, template } = templateChange(live, coordinatorTemplate(shuffle, name));
  const { maxSurge, maxUnavailable } = live.spec.strategy?.rollingUpdate ?? {};
  const rollsAsWanted =
    maxSurge === 0 && maxUnavailable === 1 && live.spec.minReadySeconds === MIN_READY_SECONDS;
  if (isInLine && rollsAsWanted && live.spec.replicas === replicas) return undefined;

  const spec = { replicas, strategy: IN_PLACE, minReadySeconds: MIN_READY_SECONDS, template };
  const onSuccess = [normal('UpdatedCoordinator', `Updated Deployment ${name}`)];
  return {
    live,
    action: { ...patchChild(deployments, live, { metadata: { annotations }, spec }), onSuccess },
  };
}

function frozenNotes(owned: readonly CachedDeployment[]): Upkeep['standing'] {
  if (owned.every(({ excludeFile }) => excludeFile !== undefined)) return [];
  const message =
    'Coordinators that the Go operator started read no exclude file, so no drain can end until they have ' +
    'restarted: set spec.coordinator.sync to true, or delete their pods one at a time';
  return [warning('CoordinatorsFrozen', message)];
}
