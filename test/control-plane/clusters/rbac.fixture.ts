import { defineResource, type KubeClient, type KubeObject } from '@muster/kube-client';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import { eventually } from '@muster/local-cluster';

const RBAC = 'rbac.authorization.k8s.io';
const AccessReviews = defineResource<KubeObject & { spec: object; status?: { allowed: boolean } }>(
  'authorization.k8s.io/v1',
  'SubjectAccessReview',
  'subjectaccessreviews',
  'Cluster',
);

/** In every shared control plane these users have the roles that we ship for the operators, and no others. */
export const TRAINING_USER = 'training-operator';
export const TRAINJOB_USER = 'trainjob-operator';
export const SHUFFLE_USER = 'rss-operator';

/** Asks the API server's own authorizer. */
export async function isAllowed(client: KubeClient, user: string, resourceAttributes: object) {
  return (await client.create(AccessReviews, { spec: { user, resourceAttributes } })).status?.allowed;
}

/** Binds the rules to the user, in one namespace or in all, and waits until the authorizer has seen the binding. */
export async function grant(client: KubeClient, user: string, rules: PolicyRule[], namespace?: string) {
  const [rule] = rules;
  if (!rule) return;
  const [kind, scope] = namespace ? (['Role', 'Namespaced'] as const) : (['ClusterRole', 'Cluster'] as const);
  const create = (kind: string, fields: object) =>
    client.create(defineResource(`${RBAC}/v1`, kind, `${kind.toLowerCase()}s`, scope), {
      metadata: { namespace, generateName: `${user}-` },
      ...fields,
    });
  const { metadata } = await create(kind, { rules });
  await create(`${kind}Binding`, {
    roleRef: { apiGroup: RBAC, kind, name: metadata.name },
    subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
  });
  const attributes = {
    namespace,
    group: rule.apiGroups?.[0],
    resource: rule.resources?.[0],
    name: rule.resourceNames?.[0],
    verb: rule.verbs[0],
  };
  await eventually(`the ${kind} of ${user} to take effect`, async () => {
    if (!(await isAllowed(client, user, attributes)))
      throw new Error(`Denied: ${JSON.stringify(attributes)}`);
  });
}
