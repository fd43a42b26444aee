import { ClusterTrainingRuntime, TrainingRuntime } from '@muster/crd-schema';
import type { Unreadable } from '@muster/diagnosis';
import { hasStatus } from '@muster/kube-client';
import type { Context } from '../context.ts';

export interface RuntimeAnnotations {
  /** Such as `ClusterTrainingRuntime torch-distributed`. */
  readonly title: string;
  /** Absent for a cluster's runtime, which the jobs of every namespace can use. */
  readonly namespace: string | undefined;
  readonly annotations: Readonly<Record<string, string>> | undefined;
}

/** The runtimes that the jobs of this namespace, or of all, can use. A cluster without those kinds has none. */
export async function readRuntimes(
  { client }: Context,
  namespace: string | undefined,
): Promise<{ runtimes: RuntimeAnnotations[]; unseen: Unreadable[] }> {
  const unseen: Unreadable[] = [];
  const lists = [ClusterTrainingRuntime, TrainingRuntime].map(async (kind) => {
    try {
      const all = await client.list(kind, { namespace: kind.namespaced ? namespace : undefined });
      return all.map(({ metadata }) => ({
        title: `${kind.kind} ${metadata.name}`,
        namespace: metadata.namespace,
        annotations: metadata.annotations,
      }));
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      // The API server checks RBAC first, so a kind that is not installed may be reported as forbidden too.
      if (error.status === 403 && (await client.serves(kind)))
        unseen.push({ what: `the defaults of ${kind.kind}s`, why: `you may not list ${kind.plural}` });
      return [];
    }
  });
  const runtimes = (await Promise.all(lists)).flat();
  return { runtimes, unseen: unseen.sort((a, b) => a.what.localeCompare(b.what)) };
}
