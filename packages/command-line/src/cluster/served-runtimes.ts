import { ClusterTrainingRuntime, type RuntimeObject, TrainingRuntime } from '@muster/crd-schema';
import { hasStatus } from '@muster/kube-client';
import { isTrainJob, type KnownRuntimes, type Manifest } from '@muster/manifests';
import type { Context } from '../context.ts';
import { scopeOf } from './list-workloads.ts';

/** The cluster's runtimes that these manifests' TrainJobs could name, with one list for each namespace. */
export async function servedRuntimes(
  context: Context,
  manifests: readonly Manifest[],
): Promise<KnownRuntimes> {
  const namespaces = new Set(
    manifests.filter(isTrainJob).map(({ object }): unknown => object.metadata?.namespace),
  );
  if (namespaces.size === 0) return {};
  let isWhole = true;
  const list = async (kind: typeof TrainingRuntime, namespace?: string): Promise<RuntimeObject[]> => {
    try {
      const all = await context.client.list(kind, { namespace });
      return all.map((each) => ({ ...each, apiVersion: kind.apiVersion, kind: kind.kind }));
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      if (error.status === 404) return [];
      isWhole = false;
      context.output.warn(`you may not list ${kind.plural}${namespace ? ` ${scopeOf(namespace)}` : ''}`);
      return [];
    }
  };
  const ofNamespace = async (given: unknown): Promise<RuntimeObject[]> => {
    if (given)
      return typeof given === 'string' && /^[a-z\d-]+$/.test(given) ? list(TrainingRuntime, given) : [];
    // A job that names no namespace would be applied to the context's, and is matched with runtimes that name none either.
    const own = await list(TrainingRuntime, context.namespace);
    return own.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: undefined } }));
  };
  const lists = await Promise.all([list(ClusterTrainingRuntime), ...[...namespaces].map(ofNamespace)]);
  return { runtimes: lists.flat(), absentRuntime: isWhole ? 'missing' : 'unchecked' };
}
