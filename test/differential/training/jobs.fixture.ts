import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import {
  JAXJob,
  MANAGED_BY_MULTIKUEUE,
  MANAGED_BY_OPERATOR,
  MPIJob,
  PaddleJob,
  PyTorchJob,
  type ReplicaSpecs,
  type RunPolicy,
  TFJob,
  type TrainingKind,
  XGBoostJob,
} from '@muster/crd-schema';
import { parse } from 'yaml';
import type { SeededRandom } from '../compare/random.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { generateTemplate } from './templates.fixture.ts';

/** Release 1.9 has no MXJob. */
export const KINDS = [TFJob, PyTorchJob, XGBoostJob, PaddleJob, JAXJob, MPIJob] as readonly TrainingKind[];

const RESTART_POLICIES = ['Always', 'OnFailure', 'Never', 'ExitCode'] as const;

type Fields = Record<string, unknown>;

export const kindOf = (job: Job) => KINDS.find(({ kind }) => kind === job.kind) as TrainingKind;

const corpus = fileURLToPath(new URL('../../../../shared/corpus/', import.meta.url));
const files = (folder: string) =>
  existsSync(corpus + folder) ? readdirSync(corpus + folder).map((name) => `${corpus}${folder}/${name}`) : [];

export const upstreamCrdFiles = files('crds').filter((path) => path.includes('/kubeflow.org_'));

/** Kubeflow's examples, if they lie beside the checkout. */
export const examples = files('training')
  .map((path) => parse(readFileSync(path, 'utf8')) as Job)
  .filter(kindOf);

export function generateJob(random: SeededRandom, kind: TrainingKind, name: string): Job {
  const { counts, ...fields } = shapeOf(random, kind.kind);
  const usualPolicy = random.maybe(0.85, ...RESTART_POLICIES, 'ExitCode', 'OnFailure');
  const replicas: ReplicaSpecs = {};
  for (const [type, count] of Object.entries(counts)) {
    if (count === undefined) continue;
    replicas[type] = {
      replicas: count === 'unset' ? undefined : count,
      restartPolicy: random.chance(0.7) ? usualPolicy : random.maybe(0.8, ...RESTART_POLICIES),
      template: generateTemplate(random, kind, name),
    };
  }
  const runPolicy = random.maybe(0.9, generateRunPolicy(random));
  // An MPIJob may have it in both places only if they agree.
  if (fields.cleanPodPolicy && runPolicy?.cleanPodPolicy) fields.cleanPodPolicy = runPolicy.cleanPodPolicy;
  const metadata = {
    name,
    labels: random.maybe(0.3, { project: 'p' }),
    annotations: random.maybe(0.3, { owner: 'someone' }),
  };
  const spec = { ...fields, runPolicy, [kind.replicaField]: replicas };
  return JSON.parse(JSON.stringify({ apiVersion: kind.apiVersion, kind: kind.kind, metadata, spec })) as Job;
}

function generateRunPolicy(random: SeededRandom): RunPolicy {
  return {
    cleanPodPolicy: random.maybe(0.6, 'All', 'Running', 'None'),
    ttlSecondsAfterFinished: random.maybe(0.2, 0, 36_000, 36_000),
    activeDeadlineSeconds: random.maybe(0.2, 36_000),
    backoffLimit: random.maybe(0.4, 0, 1, 1, 2, 6),
    suspend: random.maybe(0.2, true, false),
    managedBy: random.maybe(0.1, MANAGED_BY_OPERATOR, MANAGED_BY_MULTIKUEUE),
    schedulingPolicy: random.maybe(0.5, {
      minAvailable: random.maybe(0.5, 1, 2),
      queue: random.maybe(0.5, 'research'),
      minResources: random.maybe(0.3, { cpu: '3', memory: '2Gi' }),
      priorityClass: random.maybe(0.4, 'high'),
      scheduleTimeoutSeconds: random.maybe(0.4, 0, 60),
    }),
  };
}

type Shape = Fields & { counts: Record<string, number | 'unset' | undefined> };

function shapeOf(random: SeededRandom, kind: string): Shape {
  // Eleven, because `-10` sorts before `-2`.
  const Worker = random.chance(0.03) ? 11 : random.pick(['unset', 1, 2, 2, 2, 3, 3]);
  switch (kind) {
    case 'TFJob': {
      const lead = random.maybe(0.5, 'Chief', 'Master');
      return {
        counts: {
          ...(lead && { [lead]: random.pick([1, 1, 1, 'unset', 2]) }),
          [random.pick(['PS', 'PS', 'PS', 'ps'])]: random.maybe(0.5, 1, 2),
          Worker: lead ? random.maybe(0.8, Worker) : Worker,
          Evaluator: random.maybe(0.2, 1),
        },
        successPolicy: random.maybe(0.4, '', 'AllWorkers', 'AllWorkers'),
        enableDynamicWorker: random.maybe(0.4, true, true, false),
      };
    }
    case 'PyTorchJob': {
      const elasticPolicy = random.maybe(0.55, { ...elasticBounds(random), ...rendezvous(random) });
      const Master = random.maybe(elasticPolicy ? 0.3 : 0.8, 1);
      return {
        counts: { Master, Worker: Master && !elasticPolicy ? random.maybe(0.85, Worker) : Worker },
        elasticPolicy,
        nprocPerNode: elasticPolicy?.nProcPerNode
          ? undefined
          : random.maybe(0.5, 'auto', 'cpu', 'gpu', '1', '4'),
      };
    }
    case 'XGBoostJob':
      return { counts: { Master: 1, Worker: random.maybe(0.85, Worker) } };
    case 'PaddleJob':
      return {
        counts: { Master: random.maybe(0.5, 1, 2), Worker },
        elasticPolicy: random.maybe(0.3, elasticBounds(random)),
      };
    case 'MPIJob':
      return {
        counts: {
          Launcher: random.pick([1, 'unset']),
          Worker: random.maybe<number | 'unset'>(0.95, Worker, Worker, Worker, Worker, 0),
        },
        slotsPerWorker: random.maybe(0.5, 1, 4),
        mainContainer: random.maybe(0.3, 'mpi'),
        cleanPodPolicy: random.maybe(0.3, 'All', 'Running', 'None'),
      };
    default:
      return { counts: { Worker } };
  }
}

const CPU = {
  type: 'Resource',
  resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 60 } },
};
const BACKLOG = {
  type: 'Pods',
  pods: { metric: { name: 'backlog' }, target: { type: 'AverageValue', averageValue: '500m' } },
};

const elasticBounds = (random: SeededRandom) => ({
  minReplicas: random.maybe(0.6, 1, 2),
  maxReplicas: random.maybe(0.6, 2, 5),
  maxRestarts: random.maybe(0.4, 0, 100),
  metrics: random.maybe(0.6, [CPU], [CPU], [CPU, BACKLOG], []),
});

const rendezvous = (random: SeededRandom) => ({
  rdzvBackend: random.maybe(0.5, 'c10d', 'etcd', 'etcd-v2'),
  rdzvPort: random.maybe(0.3, 2379),
  rdzvHost: random.maybe(0.3, 'etcd.example'),
  rdzvId: random.maybe(0.3, 'run-1', ''),
  rdzvConf: random.maybe(
    0.4,
    [{ key: 'timeout', value: '900' }],
    [{ key: 'a', value: '1' }, { key: 'b' }],
    [],
  ),
  standalone: random.maybe(0.3, true, false),
  nProcPerNode: random.maybe(0.2, 2),
});
