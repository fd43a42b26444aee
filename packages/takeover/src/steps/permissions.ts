import { groupOf } from '@muster/controller-runtime';
import {
  defineResource,
  Deployments,
  type KubeClient,
  Pods,
  type Resource,
  StatefulSets,
} from '@muster/kube-client';
import type { SelfSubjectAccessReview } from '@muster/kubernetes-api/authorization/v1';
import { TakeoverError } from '../error.ts';
import type { Workload } from '../workloads.ts';

const Reviews = defineResource<SelfSubjectAccessReview>(
  'authorization.k8s.io/v1',
  'SelfSubjectAccessReview',
  'selfsubjectaccessreviews',
  'Cluster',
);

export interface Permission {
  readonly verb: string;
  readonly resource: Resource;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

/**
 * What it takes to patch the workloads and a shuffle service's children, and to test admission with a dry-run create.
 */
export function permissionsOver(workloads: readonly Workload[]): Permission[] {
  const samples = new Map(
    workloads.map((each) => [`${each.object.metadata.namespace}/${each.resource.plural}`, each]),
  );
  return [...samples.values()].flatMap(({ group, resource, object: { metadata } }) => {
    const { namespace } = metadata;
    const patched = group === 'shuffle' ? [resource, Deployments, StatefulSets, Pods] : [resource];
    return [
      ...(group === 'mpi' ? [] : [{ verb: 'create', resource, namespace }]),
      ...patched.map((each) => ({ verb: 'patch', resource: each, namespace })),
    ];
  });
}

/** Checks RBAC permissions up front, because a refusal half-way would leave the cluster without an operator. */
export async function requirePermissions(
  client: KubeClient,
  permissions: readonly Permission[],
): Promise<void> {
  const answers = permissions.map(
    async ({ verb, resource: { apiVersion, plural }, namespace = '', name = '' }) => {
      const resourceAttributes = { verb, group: groupOf(apiVersion), resource: plural, namespace, name };
      const { status } = await client.create(Reviews, { metadata: {}, spec: { resourceAttributes } });
      return status?.allowed ? [] : [`${verb} ${plural}${namespace && ` in ${namespace}`}`];
    },
  );
  const missing = new Set((await Promise.all(answers)).flat());
  if (missing.size > 0)
    throw new TakeoverError(`nothing was changed, as you may not ${[...missing].join(', ')}`);
}
