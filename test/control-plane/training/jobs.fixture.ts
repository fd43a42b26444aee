import { defineResource } from '@muster/kube-client';
import type { Container, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { Condition, ObjectMeta } from '@muster/kubernetes-api/meta/v1';

// Written out here and not imported, so that the tests catch a mistake in the operator's own table.
export const KINDS = {
  TFJob: { map: 'tfReplicaSpecs', main: 'tensorflow', port: ['tfjob-port', 2222], restart: 'Never' },
  PyTorchJob: {
    map: 'pytorchReplicaSpecs',
    main: 'pytorch',
    port: ['pytorchjob-port', 23456],
    restart: 'OnFailure',
  },
  XGBoostJob: { map: 'xgbReplicaSpecs', main: 'xgboost', port: ['xgboostjob-port', 9999], restart: 'Never' },
  PaddleJob: { map: 'paddleReplicaSpecs', main: 'paddle', port: ['master', 36543], restart: 'OnFailure' },
  JAXJob: { map: 'jaxReplicaSpecs', main: 'jax', port: ['jaxjob-port', 6666], restart: 'Never' },
  MPIJob: { map: 'mpiReplicaSpecs', main: 'mpi', port: ['mpi-port', 9999], restart: 'Never' },
  MXJob: { map: 'mxReplicaSpecs', main: 'mxnet', port: ['mxjob-port', 9091], restart: 'Never' },
} as const;

export type Kind = keyof typeof KINDS;

export const LABEL = 'training.kubeflow.org/';

export interface ReplicaSpec {
  replicas?: number;
  restartPolicy?: string;
  template: PodTemplateSpec;
}

export interface Job {
  apiVersion: string;
  kind: Kind;
  metadata: ObjectMeta & { name: string };
  spec: Record<string, unknown>;
  status?: {
    conditions?: Condition[];
    replicaStatuses?: Record<
      string,
      { active?: number; succeeded?: number; failed?: number; selector?: string }
    >;
    startTime?: string;
    completionTime?: string;
    lastReconcileTime?: string;
  };
}

export const jobsOf = (kind: Kind) => defineResource<Job>('kubeflow.org/v1', kind, `${kind.toLowerCase()}s`);

export const replicaSpecs = ({ kind, spec }: Job) => spec[KINDS[kind].map] as Record<string, ReplicaSpec>;

export interface Role extends Partial<ReplicaSpec> {
  /** Merged into the main container. */
  container?: Partial<Container>;
  pod?: Partial<PodTemplateSpec['spec']>;
}

/** The smallest job with these replicas. A number stands for `{ replicas }`. */
export function job(kind: Kind, roles: Record<string, number | Role>, spec: object = {}, name = 'j'): Job {
  const entries = Object.entries(roles).map(([type, role]) => {
    const { container, pod, ...rest }: Role = typeof role === 'number' ? { replicas: role } : role;
    const containers = [{ name: KINDS[kind].main, image: 'trainer:1', ...container }];
    return [type, { replicas: 1, template: { spec: { containers, ...pod } }, ...rest }];
  });
  return {
    apiVersion: 'kubeflow.org/v1',
    kind,
    metadata: { name },
    spec: {
      ...(kind === 'MXJob' && { jobMode: 'MXTrain' }),
      [KINDS[kind].map]: Object.fromEntries(entries),
      ...spec,
    },
  };
}

export const SMALL_JOBS: readonly Job[] = [
  job('TFJob', { Chief: 1, PS: 1, Worker: 2, Evaluator: 1 }),
  job('PyTorchJob', { Master: 1, Worker: 2 }, { nprocPerNode: '4' }),
  job('XGBoostJob', { Master: 1, Worker: 2 }),
  job('PaddleJob', { Master: 1, Worker: 2 }),
  job('JAXJob', { Worker: 2 }),
  job('MPIJob', { Launcher: 1, Worker: 2 }),
  job('MXJob', { Scheduler: 1, Server: 1, Worker: 2 }),
];

export const AUTOSCALED = {
  elasticPolicy: {
    minReplicas: 1,
    maxReplicas: 4,
    metrics: [
      {
        type: 'Resource',
        resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } },
      },
    ],
  },
};

export const workers = (count: number, name = 'j') =>
  Array.from({ length: count }, (_, index) => `${name}-worker-${index}`);
