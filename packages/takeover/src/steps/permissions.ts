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

export interface Right {
  readonly verb: string;
  readonly resource: Resource;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

/** To amend the workloads and a shuffle service's children, and to try admission with a dry run. */
export function rightsOver(workloads: readonly Workload[]): Right[] {
  const samples = new Map(
    workloads.map((each) => [`${each.object.metadata.namespace}/${each.resource.plural}`, each]),
  );
  return [...samples.values()].flatMap(({ group, resource, object: { metadata } }) => {
    const { namespace } = metadata;
    const patched = group === 'shuffle' ? [resource, Deployments, StatefulSets, Pods] : [resource];
    return [
      { verb: 'create', resource, namespace },
      ...patched.map((each) => ({ verb: 'patch', resource: each, namespace })),
    ];
  });
}

/** A right that is found missing half-way would leave the cluster without an operator. */
export async function requireRights(client: KubeClient, rights: readonly Right[]): Promise<void> {
  const answers = rights.map(
    async ({ verb, resource: { apiVersion, plural }, namespace = '', name = '' }) => {
      const group = apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';
      const resourceAttributes = { verb, group, resource: plural, namespace, name };
      const { status } = await client.create(Reviews, { metadata: {}, spec: { resourceAttributes } });
      return status?.allowed ? [] : [`${verb} ${plural}${namespace && ` in ${namespace}`}`];
    },
  );
  const missing = new Set((await Promise.all(answers)).flat());
  if (missing.size > 0)
    throw new TakeoverError(`nothing was changed, as you may not ${[...missing].join(', ')}`);
}
