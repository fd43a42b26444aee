import { Deployments, hasStatus, type KubeClient, Pods, type Stored } from '@muster/kube-client';
import type { Deployment as Wire } from '@muster/kubernetes-api/apps/v1';
import type { Container, Pod } from '@muster/kubernetes-api/core/v1';
import type { LabelSelector, ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { titleOf } from '../report.ts';

export type Deployment = Stored<Wire>;

const FIELD_MANAGER = 'muster-takeover';

export const nameOf = ({ metadata }: Deployment): string => titleOf('Deployment', metadata);
export const replicasOf = ({ spec }: Deployment): number => spec?.replicas ?? 1;
export const isMusters = (metadata: ObjectMeta | undefined): boolean =>
  metadata?.labels?.['app.kubernetes.io/name'] === 'muster';

/** Whether every replica is of the newest template and available. */
export function isRolledOut(deployment: Deployment): boolean {
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = deployment.status ?? {};
  const wanted = replicasOf(deployment);
  return isObserved(deployment) && [replicas, updatedReplicas, availableReplicas].every((n) => n === wanted);
}

export function isObserved({ metadata, status }: Deployment): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

/** The container that is named after the program, or else the first, since sidecars usually come after it. */
export function mainContainer({ spec }: Deployment, program: string): Container | undefined {
  const containers = spec?.template.spec?.containers ?? [];
  return containers.find(({ name }) => name === program) ?? containers[0];
}

/** Its pods that may still have a running process, including those that are terminating. */
export async function livePods(client: KubeClient, { metadata, spec }: Deployment): Promise<Stored<Pod>[]> {
  const labelSelector = selectorText(spec?.selector);
  const pods = await client.list(Pods, { namespace: metadata.namespace, labelSelector });
  return pods
    .filter(({ status }) => status?.phase !== 'Succeeded' && status?.phase !== 'Failed')
    .filter((pod) => isMusters(metadata) || !isMusters(pod.metadata));
}

/** What keeps a Deployment's pods from being created, scheduled or started, where Kubernetes says so. */
export function whyNotReady({ status }: Deployment, pods: readonly Pod[]): string | undefined {
  const refusal = status?.conditions?.find(({ type }) => type === 'ReplicaFailure')?.message;
  const problems = pods.flatMap(({ status: { conditions = [], containerStatuses = [] } = {} }) => [
    conditions.find((each) => each.type === 'PodScheduled' && each.status === 'False')?.message,
    ...containerStatuses.map(({ state }) => state?.waiting?.message ?? state?.waiting?.reason),
  ]);
  return refusal ?? problems.find(Boolean);
}

export function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) => {
      if (operator === 'Exists') return key;
      return operator === 'DoesNotExist' ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join()})`;
    }),
  ].join();
}

export async function scale(client: KubeClient, { metadata }: Deployment, replicas: number): Promise<void> {
  const body = { metadata: { uid: metadata.uid }, spec: { replicas } };
  await client.patch(Deployments, metadata, { type: 'merge', body, fieldManager: FIELD_MANAGER });
}

/**
 * Removes our entry from `managedFields`. While we manage `replicas`, a server-side apply such as Helm 4's cannot
 * change it.
 */
export async function removeFieldManager(client: KubeClient, { metadata }: Deployment): Promise<void> {
  for (let tries = 1; ; tries++) {
    const live = await client.get(Deployments, metadata);
    const at = live?.metadata.managedFields?.findIndex(({ manager }) => manager === FIELD_MANAGER) ?? -1;
    if (at < 0) return;
    const path = `/metadata/managedFields/${at}`;
    const body = [
      { op: 'test', path: `${path}/manager`, value: FIELD_MANAGER },
      { op: 'remove', path },
    ];
    try {
      return void (await client.patch(Deployments, metadata, { type: 'json', body }));
    } catch (error) {
      // A 422 means that the test failed, because a write of the status has moved the entry in the list.
      if (!hasStatus(error, 422) || tries === 10) throw error;
    }
  }
}
