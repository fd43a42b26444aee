import { applyShuffleDefaults, MAX_COORDINATORS, SERVER_LABEL } from '@muster/crd-schema';
import { hasStatus, Pods, type Selection, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { formatOneOf, formatSelector, isLabelValue, LabelKey } from '@muster/labels';
import { coordinatorNames, serverSetName } from '@muster/rss-controller';
import type { Context } from '../context.ts';
import { type Replica, replicaOf, shuffleKey } from './replica.ts';
import { scopeOf } from './list-workloads.ts';
import type { Workload } from './workload.ts';

/** Label selectors for the pods of all workloads of one type. Coordinators have no label in common. */
export const ALL_PODS = { job: LabelKey.jobName, shuffle: `${SERVER_LABEL}=true` } as const;

/** The `owner` of this workload's replicas. */
export function ownerKey({ type, object: { metadata } }: Workload): string {
  return type === 'job' ? metadata.uid : shuffleKey(metadata.namespace, metadata.name);
}

/**
 * The selector for a workload's pods. It also matches the pods of an earlier job with the same name, so check each
 * replica's `owner` as well.
 */
export function podsOf({ type, object }: Workload): Selection {
  const { name, namespace } = object.metadata;
  if (type === 'job') {
    // Kubeflow's CRDs accept job names that are not valid label values, and such a name cannot go into a selector.
    const labelSelector = isLabelValue(name) ? formatSelector({ [LabelKey.jobName]: name }) : ALL_PODS.job;
    return { namespace, labelSelector };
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
