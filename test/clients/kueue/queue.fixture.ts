import { expect } from '@jest/globals';
import {
  defineResource,
  type KubeClient,
  type KubeObject,
  Namespaces,
  type Resource,
} from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import type { Condition } from '@muster/kubernetes-api/meta/v1';

export const NODE = 'node';
export const GPU = 'nvidia.com/gpu';
/** What Kueue adds to each pod template that it admits. */
export const PLACEMENT = {
  nodeSelector: { pool: 'gpu' },
  toleration: { key: 'reserved', operator: 'Exists', effect: 'NoSchedule' },
};

export const SPOT_SELECTOR = { pool: 'spot' };

export interface KueueObject extends KubeObject {
  readonly spec?: object;
  readonly value?: number;
  readonly status?: {
    readonly conditions?: readonly Condition[];
    readonly admission?: object;
    readonly flavorsUsage?: readonly { resources: readonly { total: string }[] }[];
    readonly pendingWorkloads?: number;
  };
}

const kueueResource = (kind: string, plural: string, scope?: 'Cluster') =>
  defineResource<KueueObject>('kueue.x-k8s.io/v1beta2', kind, plural, scope);

export const Workloads = kueueResource('Workload', 'workloads');
export const AdmissionChecks = kueueResource('AdmissionCheck', 'admissionchecks', 'Cluster');
export const ClusterQueues = kueueResource('ClusterQueue', 'clusterqueues', 'Cluster');
const Nodes = defineResource<KueueObject>('v1', 'Node', 'nodes', 'Cluster');
const LocalQueues = kueueResource('LocalQueue', 'localqueues');
const Flavors = kueueResource('ResourceFlavor', 'resourceflavors', 'Cluster');
const Priorities = kueueResource('WorkloadPriorityClass', 'workloadpriorityclasses', 'Cluster');

export function create(client: KubeClient, resource: Resource<KueueObject>, object: KueueObject) {
  return client.create(resource, { apiVersion: resource.apiVersion, kind: resource.kind, ...object });
}

/** The node, the flavors `gpu` and `spot`, and the priority `urgent`, which all queues share. */
export async function createShared(client: KubeClient): Promise<void> {
  // Kubernetes fails and deletes pods that are bound to a node which does not exist.
  await create(client, Nodes, { metadata: { name: NODE } });
  const spec = { nodeLabels: PLACEMENT.nodeSelector, tolerations: [PLACEMENT.toleration] };
  await create(client, Flavors, { metadata: { name: 'gpu' }, spec });
  await create(client, Flavors, { metadata: { name: 'spot' }, spec: { nodeLabels: SPOT_SELECTOR } });
  await create(client, Priorities, { metadata: { name: 'urgent' }, value: 100 });
}

/** A ClusterQueue's `resourceGroups`, with so many GPUs of each flavor. Kueue tries them in this order. */
export function quotaOf(gpus: Partial<Record<'gpu' | 'spot', number>>): object[] {
  const flavors = Object.entries(gpus).map(([name, nominalQuota]) => ({
    name,
    resources: [{ name: GPU, nominalQuota }],
  }));
  return [{ coveredResources: [GPU], flavors }];
}

/** A namespace and a ClusterQueue of one name, and the LocalQueue `team` between them. */
export class Queue {
  readonly client: KubeClient;
  readonly namespace: string;

  private constructor(client: KubeClient, namespace: string) {
    this.client = client;
    this.namespace = namespace;
  }

  static async open(client: KubeClient, name: string, gpus: number, more: object = {}): Promise<Queue> {
    const spec = {
      namespaceSelector: {},
      preemption: { withinClusterQueue: 'LowerPriority' },
      resourceGroups: quotaOf({ gpu: gpus }),
      ...more,
    };
    await client.create(Namespaces, { metadata: { name } });
    await create(client, ClusterQueues, { metadata: { name }, spec });
    await create(client, LocalQueues, {
      metadata: { namespace: name, name: 'team' },
      spec: { clusterQueue: name },
    });
    return new Queue(client, name);
  }

  /** Waits until the ClusterQueue's status has these numbers. `gpus` is the sum over its flavors. */
  waitForUsage(expected: { gpus: number; pending: number }): Promise<void> {
    return eventually(`the usage of the ClusterQueue ${this.namespace}`, async () => {
      const { status } = (await this.client.get(ClusterQueues, { name: this.namespace })) ?? {};
      const gpus = status?.flavorsUsage?.reduce((sum, { resources }) => sum + Number(resources[0]?.total), 0);
      expect({ gpus, pending: status?.pendingWorkloads }).toEqual(expected);
    });
  }
}
