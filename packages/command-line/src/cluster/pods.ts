import { applyShuffleDefaults, MAX_COORDINATORS, SERVER_LABEL } from '@muster/crd-schema';
import { hasLauncherJob } from '@muster/diagnosis';
import { hasStatus, Pods, type Selection, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import {
  formatOneOf,
  formatSelector,
  isLabelValue,
  LabelKey,
  launchersInOrder,
  predates,
  TRAINJOB_PODS,
  trainJobSelector,
} from '@muster/labels';
import { coordinatorNames, serverSetName } from '@muster/rss-controller';
import type { Context } from '../context.ts';
import { launcherKey, type Replica, replicaOf, shuffleKey } from './replica.ts';
import { scopeOf } from './list-workloads.ts';
import { trainJobOf, type Workload } from './workload.ts';

/** Label selectors for the pods of all workloads of one type. Coordinators have no label in common. */
export const ALL_PODS = {
  job: LabelKey.jobName,
  trainJob: formatSelector(TRAINJOB_PODS),
  shuffle: `${SERVER_LABEL}=true`,
} as const;

export const allPodsLike = (workload: Workload): string =>
  ALL_PODS[trainJobOf(workload) ? 'trainJob' : workload.type];

/** Each `owner` that a replica of this workload may have. */
export function ownerKeys({ type, kind, object }: Workload): string[] {
  const { namespace, name, uid } = object.metadata;
  if (type === 'shuffle') return [shuffleKey(namespace, name)];
  return hasLauncherJob(kind) ? [uid, launcherKey(namespace, name)] : [uid];
}

export function belongsTo(workload: Workload, replica: Replica): boolean {
  const [own, ofLauncherJob] = ownerKeys(workload);
  return replica.owner === own || (replica.owner === ofLauncherJob && !predates(replica, workload.object));
}

/** Of one workload's replicas, the launcher pods that a later one has replaced, oldest first. */
export function earlierLaunchers(replicas: readonly Replica[]): Replica[] {
  // A TrainJob may have several launchers at once, each with an index of its own.
  const launchers = replicas.filter(({ type, index }) => type === 'launcher' && index === 0);
  return launchersInOrder(launchers, ({ hasEnded }) => hasEnded).slice(0, -1);
}

/** The workload's own among these, with only the newest of its launcher pods. */
export function currentReplicas(workload: Workload, replicas: readonly Replica[]): Replica[] {
  const own = replicas.filter((replica) => belongsTo(workload, replica));
  const earlier = new Set(earlierLaunchers(own));
  return own.filter((replica) => !earlier.has(replica));
}

/**
 * The selector for a workload's pods. It also matches the pods of an earlier job with the same name, so check each
 * replica with `belongsTo` as well.
 */
export function podsOf(workload: Workload): Selection {
  const { type, object } = workload;
  const { name, namespace } = object.metadata;
  if (type === 'job') {
    // Kubeflow's CRDs accept job names that are not valid label values, and such a name cannot go into a selector.
    const own = workload.trainJob ? trainJobSelector(name) : { [LabelKey.jobName]: name };
    return { namespace, labelSelector: isLabelValue(name) ? formatSelector(own) : allPodsLike(workload) };
  }
  const spec = applyShuffleDefaults(object.spec);
  const count = Math.min(spec.coordinator.count, MAX_COORDINATORS);
  const apps = [serverSetName({ name }), ...coordinatorNames({ name, spec }, count)].filter(isLabelValue);
  return { namespace, labelSelector: apps.length > 0 ? formatOneOf('app', apps) : ALL_PODS.shuffle };
}

export function listReplicas(context: Context, selection: Selection): Promise<Replica[]> {
  return listPods(context, selection, replicaOf);
}

/** `keep` is applied to each page as it arrives, so only what it returns of a large list is held in memory. */
export async function listPods<T>(
  { client }: Context,
  selection: Selection,
  keep: (pod: Stored<Pod>) => T,
): Promise<T[]> {
  const kept: T[] = [];
  for await (const { items } of client.pages(Pods, selection)) kept.push(...items.map(keep));
  return kept;
}

export function replicasIfAllowed(context: Context, selection: Selection): Promise<Replica[] | undefined> {
  return podsIfAllowed(context, selection, replicaOf);
}

/** Lists pods. If the user may not, it warns and returns `undefined`. */
export async function podsIfAllowed<T>(
  context: Context,
  selection: Selection,
  keep: (pod: Stored<Pod>) => T,
): Promise<T[] | undefined> {
  try {
    return await listPods(context, selection, keep);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    context.output.warn(
      `you may not list pods ${scopeOf(selection.namespace)}, so counts come from the status alone`,
    );
    return undefined;
  }
}
