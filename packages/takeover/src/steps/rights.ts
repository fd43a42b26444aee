import { defineResource, type KubeClient, type Resource } from '@muster/kube-client';
import type { SelfSubjectAccessReview } from 'kubernetes-types/authorization/v1.js';
import { TakeoverError } from '../error.ts';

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
