import { webhookRules } from '@muster/admission-webhook';
import type { Cluster } from '@muster/local-cluster';
import { shuffleRules } from '@muster/rss-controller';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';

const RBAC = 'rbac.authorization.k8s.io';

function grant(user: string, rules: readonly PolicyRule[], namespace?: string): object[] {
  const kind = namespace ? 'Role' : 'ClusterRole';
  const head = { apiVersion: `${RBAC}/v1`, metadata: { name: user, namespace } };
  return [
    { ...head, kind, rules },
    {
      ...head,
      kind: `${kind}Binding`,
      roleRef: { apiGroup: RBAC, kind, name: user },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
    },
  ];
}

/** Resolves to kubeconfigs for the shuffle operator and the webhook, each with only the RBAC rules that it declares. */
export async function createShuffleUsers(cluster: Cluster): Promise<{ operator: string; webhook: string }> {
  const { cluster: everywhere, served, own } = webhookRules();
  const items = [
    ...grant('operator', shuffleRules),
    ...grant('webhook', [...everywhere, ...served]),
    ...grant('webhook', own, 'kube-system'),
  ];
  await cluster.kubectl(['create', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });
  return {
    operator: await cluster.kubeconfigFor('operator'),
    webhook: await cluster.kubeconfigFor('webhook'),
  };
}
