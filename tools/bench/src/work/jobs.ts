import { randomUUID } from 'node:crypto';
import { PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';

export const NAMESPACE = 'bench';

/** The names that must appear, by the plural of their resource. */
export type Wanted = Readonly<Record<'pods' | 'services', readonly string[]>>;

/** One PyTorchJob: a master, and workers for the rest. */
export interface Order {
  readonly name: string;
  readonly replicas: number;
  readonly namespace?: string;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly template?: PodTemplateSpec;
  readonly runPolicy?: NonNullable<TrainingJob['spec']>['runPolicy'];
}

export const SMALL_TEMPLATE: PodTemplateSpec = {
  spec: {
    containers: [{ name: 'pytorch', image: 'example.invalid/train:1', command: ['python', 'train.py'] }],
  },
};

export function jobOf(order: Order): TrainingJob {
  const { name, replicas, namespace = NAMESPACE, annotations, template = SMALL_TEMPLATE, runPolicy } = order;
  const group = (count: number) => ({ replicas: count, restartPolicy: 'OnFailure' as const, template });
  return {
    apiVersion: PyTorchJob.apiVersion,
    kind: PyTorchJob.kind,
    metadata: { namespace, name, ...(annotations && { annotations }) },
    spec: {
      [PyTorchJob.replicaField]: { Master: group(1), Worker: group(replicas - 1) },
      ...(runPolicy && { runPolicy }),
    },
  };
}

/** As the API server would return it, for planning before the job exists. */
export function asStored(order: Order): Stored<TrainingJob> {
  const job = jobOf(order);
  return { ...job, metadata: { ...job.metadata, name: order.name, uid: randomUUID(), resourceVersion: '1' } };
}

/** The master is first. Spelt out, not asked of the planner, so that one which forgot a replica would not pass. */
export function podsOf({ name, replicas }: Order): string[] {
  return [`${name}-master-0`, ...Array.from({ length: replicas - 1 }, (_, i) => `${name}-worker-${i}`)];
}

export function wantedBy(orders: readonly Order[]): Wanted {
  const isShared = ({ annotations }: Order) => annotations?.['muster/services'] === 'per-job';
  return {
    pods: orders.flatMap(podsOf),
    services: orders.flatMap((order) => (isShared(order) ? [order.name] : podsOf(order))),
  };
}

export const count = (number: number): string => number.toLocaleString('en');
