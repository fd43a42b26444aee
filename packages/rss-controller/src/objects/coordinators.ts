import {
  type Action,
  type ChildPlan,
  deleteChildren,
  normal,
  type ObservedState,
  warning,
} from '@muster/controller-runtime';
import { MAX_COORDINATORS } from '@muster/crd-schema';
import type { DeploymentSpec } from '@muster/kubernetes-api/apps/v1';
import { reconcileShuffleChild, selectsBy, strategicPatch } from './child.ts';
import { coordinatorNames, EXCLUDE_URL_ANNOTATION } from './names.ts';
import { combineObjectPlans, type ObjectPlan, type Problem } from './object-plan.ts';
import { coordinatorTemplate } from './pod-template.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';
import { type CachedDeployment, deployments } from './sources.ts';
import { type TemplateChange, templateChange } from './template-change.ts';

export interface CoordinatorCounts {
  readonly wanted: number;
  readonly ready: number;
  /** Whether a coordinator is being replaced, or has yet to be. */
  readonly isRolling: boolean;
}

/** The old pod stops first: on the host network the new one needs its ports, and there may be no spare node. */
const IN_PLACE = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
/**
 * Shuffle servers take about 30 s to find a new coordinator, and one more heartbeat to appear in its list. The next
 * coordinator is not replaced before then.
 */
const MIN_READY_SECONDS = 45;

/**
 * Keeps one Deployment for each coordinator. Until the ConfigMap `isConfigured`, existing ones are only adopted and
 * labelled. Those in `toRestart` are restarted so that they read the exclude file's URL.
 */
export function reconcileCoordinators(
  shuffle: ShuffleOwner,
  observed: ObservedState,
  isConfigured: boolean,
  toRestart: readonly string[],
): ObjectPlan & { readonly counts: CoordinatorCounts } {
  const names = coordinatorNames(shuffle);
  // A template without its broken overlay could lose its scheduling rules, probes or limits, so none is written.
  const hasValidOverlay = !shuffle.policy.brokenPatches.includes('coordinator');
  const mayCreate =
    isConfigured && hasValidOverlay && (shuffle.spec.coordinator.replicas ?? 1) <= MAX_COORDINATORS;
  const mayUpdate = mayCreate && shuffle.spec.coordinator.sync;

  const children = names.map((app) =>
    reconcileShuffleChild(
      shuffle,
      observed,
      deployments,
      {
        metadata: { name: app, labels: { app } },
        spec: mayCreate ? specOf(shuffle, app) : undefined,
      },
      { mayCreate, mayAdopt: ({ spec }) => selectsBy({ app }, spec.selector) },
    ),
  );
  // Whether one coordinator may be updated depends on all the others, so the updates are planned together.
  const byIndex = children.map((child) => child.owned);
  const owned = byIndex.filter((live) => live !== undefined);
  const updates = mayUpdate
    ? owned.flatMap((live) => updateOf(shuffle, live, toRestart.includes(live.metadata.name)) ?? [])
    : [];
  return {
    ...combineObjectPlans(
      ...children,
      { actions: updatesToApply(updates, byIndex).map(({ action }) => action) },
      { actions: mayUpdate ? deleteChildren(shuffle, observed, deployments, { except: names }) : [] },
      { events: shuffle.spec.coordinator.sync ? [] : frozenWarnings(owned) },
      { problems: replicaFailures(owned) },
    ),
    counts: {
      wanted: names.length,
      ready: owned.filter(isReady).length,
      isRolling: updates.length > 0 || !owned.every(isRolledOut),
    },
  };
}

/**
 * For a teardown: deletes those that the exclude file does not reach, or all. Stopping them is then the only way to end
 * new assignments.
 */
export function deleteCoordinators(
  shuffle: ShuffleOwner,
  observed: ObservedState,
  only?: readonly string[],
): ChildPlan {
  const onDeleted = (name: string) => [
    normal(
      'DeletedCoordinator',
      `Deleted Deployment ${name}, since it reads no exclude file and would go on assigning shuffle servers`,
    ),
  ];
  const all = deleteChildren(shuffle, observed, deployments, { onDeleted });
  return { actions: all.filter(({ target }) => only?.includes(target.name) ?? true) };
}

interface Update {
  readonly live: CachedDeployment;
  readonly changesTemplate: boolean;
  readonly action: Action;
}

/**
 * The updates to make now. Coordinators that are down are updated at once. The others are updated one at a time, and
 * only while all the rest are available. New templates go first: a policy may undo every change to `replicas`, and that
 * update would then never end.
 */
function updatesToApply(
  updates: readonly Update[],
  all: readonly (CachedDeployment | undefined)[],
): readonly Update[] {
  const down = updates.filter(({ live }) => !isReady(live));
  if (down.length > 0) return down;
  const unavailable = all.filter((each) => !each || !isAvailable(each));
  const allowed = updates.filter(({ live }) => unavailable.every((each) => each === live));
  return allowed.sort((a, b) => Number(b.changesTemplate) - Number(a.changesTemplate)).slice(0, 1);
}

const isReady = ({ status }: CachedDeployment) => (status.readyReplicas ?? 0) > 0;

function isRolledOut({ generation, spec: { replicas = 1 }, status }: CachedDeployment): boolean {
  return (
    (status.observedGeneration ?? 0) >= generation &&
    (status.updatedReplicas ?? 0) === replicas &&
    (status.replicas ?? 0) === replicas
  );
}

function isAvailable(live: CachedDeployment): boolean {
  return isRolledOut(live) && (live.status.availableReplicas ?? 0) >= (live.spec.replicas ?? 1);
}

function specOf(shuffle: ShuffleOwner, app: string): DeploymentSpec {
  return {
    selector: { matchLabels: { app } },
    replicas: shuffle.spec.coordinator.replicas,
    strategy: IN_PLACE,
    minReadySeconds: MIN_READY_SECONDS,
    template: coordinatorTemplate(shuffle, app),
  };
}

/** The strategy matters only in a rollout. So it is written with each update, and is never itself the reason for one. */
function updateOf(shuffle: ShuffleOwner, live: CachedDeployment, mustRestart: boolean): Update | undefined {
  const { name } = live.metadata;
  const replicas = live.wasAutoscaled ? live.spec.replicas : shuffle.spec.coordinator.replicas;
  const { isUpToDate, annotations, template } = templateChangeOf(shuffle, live, mustRestart);
  if (isUpToDate && live.spec.replicas === replicas) return undefined;

  const spec = {
    ...(replicas !== live.spec.replicas && { replicas }),
    strategy: IN_PLACE,
    minReadySeconds: MIN_READY_SECONDS,
    template,
  };
  const onSuccess = [normal('UpdatedCoordinator', `Updated Deployment ${name}`)];
  return {
    live,
    changesTemplate: !isUpToDate,
    action: {
      ...strategicPatch(deployments, live, { metadata: { annotations }, spec }),
      intent: spec,
      onSuccess,
    },
  };
}

function templateChangeOf(
  shuffle: ShuffleOwner,
  live: CachedDeployment,
  mustRestart: boolean,
): TemplateChange {
  const { name } = live.metadata;
  // The annotation stays once it is there, so a coordinator restarts for this reason only once.
  const restartedForUrl =
    mustRestart || live.template.metadata?.annotations?.[EXCLUDE_URL_ANNOTATION] !== undefined;
  const change = templateChange(live, coordinatorTemplate(shuffle, name, { restartedForUrl }));
  // An earlier release did not restrict the container. Unless its pods are refused, that is not worth a restart.
  if (change.isUpToDate || live.replicaFailure !== undefined) return change;
  const unrestricted = templateChange(
    live,
    coordinatorTemplate(shuffle, name, { restartedForUrl, mayRestrict: false }),
  );
  return unrestricted.isUpToDate ? unrestricted : change;
}

/** The coordinators have the same template, so one failure usually explains all of them. */
function replicaFailures(owned: readonly CachedDeployment[]): Problem[] {
  const failing = owned.find(({ replicaFailure }) => replicaFailure !== undefined);
  const message = `Deployment ${failing?.metadata.name} cannot get its pod: ${failing?.replicaFailure}`;
  return failing ? [{ reason: 'FailedCreatePod', message }] : [];
}

function frozenWarnings(owned: readonly CachedDeployment[]): ObjectPlan['events'] {
  if (owned.every(({ excludeFile }) => excludeFile !== undefined)) return [];
  const message =
    'Coordinators that the Go operator started read no exclude file, so no drain can end until they have ' +
    'restarted: set spec.coordinator.sync to true, or delete their pods one at a time';
  return [warning('CoordinatorsFrozen', message)];
}
