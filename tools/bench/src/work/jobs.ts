import { randomUUID } from 'node:crypto';
import { PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';

export const NAMESPACE = 'bench';

/** The names that must appear, by the plural of their resource. */
export type ExpectedNames = Readonly<
  Record<'pods' | 'services', readonly string[]> &
    Partial<Record<'configmaps' | 'secrets' | 'jobs', readonly string[]>>
>;

/** One PyTorchJob: a master, and workers for the rest. */
export interface JobParams {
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

export function jobOf(params: JobParams): TrainingJob {
  const { name, replicas, namespace = NAMESPACE, annotations, template = SMALL_TEMPLATE, runPolicy } = params;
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
export function asStored(params: JobParams): Stored<TrainingJob> {
  const job = jobOf(params);
  return {
    ...job,
    metadata: { ...job.metadata, name: params.name, uid: randomUUID(), resourceVersion: '1' },
  };
}

/**
 * The master is first. The names do not come from the planner, so that a planner which forgot a replica would fail
 * the run.
 */
export function podsOf({ name, replicas }: JobParams): string[] {
  return [`${name}-master-0`, ...Array.from({ length: replicas - 1 }, (_, i) => `${name}-worker-${i}`)];
}

export function expectedNamesOf(allParams: readonly JobParams[]): ExpectedNames {
  const isShared = ({ annotations }: JobParams) => annotations?.['muster/services'] === 'per-job';
  return {
    pods: allParams.flatMap(podsOf),
    services: allParams.flatMap((params) => (isShared(params) ? [params.name] : podsOf(params))),
  };
}

export const count = (number: number): string => number.toLocaleString('en');
