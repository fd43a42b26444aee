import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  applyDefaults,
  MANAGED_BY_MPI_OPERATOR,
  MANAGED_BY_MULTIKUEUE,
  MPIJobV2beta1,
  type ReplicaGroup,
  type TrainingKind,
} from '@muster/crd-schema';
import type { PodDNSConfig, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { parse } from 'yaml';
import type { SeededRandom } from '../compare/random.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { generateTemplate } from '../training/templates.fixture.ts';

export const KIND = MPIJobV2beta1 as TrainingKind;

export const groupOf = (job: Job, type: 'Launcher' | 'Worker'): ReplicaGroup | undefined =>
  applyDefaults(KIND, job).groups.find((group) => group.type === type);

export const workersOf = (job: Job) => groupOf(job, 'Worker')?.replicas ?? 0;

const corpus = fileURLToPath(new URL('../../../../shared/corpus/mpi-v2beta1/examples', import.meta.url));

/** mpi-operator's examples, if they lie beside the checkout. */
export const examples = (existsSync(corpus) ? readdirSync(corpus, { recursive: true, encoding: 'utf8' }) : [])
  .filter((path) => path.endsWith('.yaml'))
  .sort()
  .map((path) => parse(readFileSync(join(corpus, path), 'utf8')) as Job);

export function generateJob(random: SeededRandom, name: string): Job {
  const replicaSpec = (replicas: number | undefined) => ({
    replicas,
    restartPolicy: random.maybe(0.6, 'Never', 'OnFailure'),
    template: generateMpiTemplate(random, name),
  });
  // Eleven, because `-10` sorts before `-2`.
  const workers = random.chance(0.04) ? 11 : random.pick([1, 2, 2, 3]);
  const spec = {
    mpiReplicaSpecs: {
      Launcher: replicaSpec(random.maybe(0.7, 1)),
      Worker: random.maybe(0.95, replicaSpec(workers)),
    },
    slotsPerWorker: random.maybe(0.5, 0, 1, 4, 8),
    mpiImplementation: random.maybe(0.7, 'OpenMPI', 'Intel', 'MPICH'),
    sshAuthMountPath: random.maybe(0.4, '/root/.ssh', '/root/.ssh/', '/home/mpi/.ssh'),
    runLauncherAsWorker: random.maybe(0.4, true, true, false),
    launcherCreationPolicy: random.maybe(0.5, 'AtStartup', 'WaitForWorkersReady', 'WaitForWorkersReady'),
    runPolicy: random.maybe(0.9, {
      cleanPodPolicy: random.maybe(0.7, 'All', 'Running', 'None'),
      ttlSecondsAfterFinished: random.maybe(0.15, 36_000),
      activeDeadlineSeconds: random.maybe(0.2, 36_000),
      backoffLimit: random.maybe(0.6, 0, 1, 1, 2, 6),
      suspend: random.maybe(0.25, true, true, false),
      managedBy: random.maybe(0.1, MANAGED_BY_MPI_OPERATOR, MANAGED_BY_MPI_OPERATOR, MANAGED_BY_MULTIKUEUE),
      schedulingPolicy: random.maybe(0.5, {
        minAvailable: random.maybe(0.5, 1, 2, 3),
        queue: random.maybe(0.5, 'research'),
        minResources: random.maybe(0.3, { cpu: '3', memory: '2Gi' }),
        priorityClass: random.maybe(0.4, 'high'),
        scheduleTimeoutSeconds: random.maybe(0.4, 0, 60),
      }),
    }),
  };
  const metadata = {
    name,
    labels: random.maybe(0.3, { project: 'p' }),
    annotations: random.maybe<Record<string, string>>(
      0.4,
      { owner: 'someone' },
      { 'scheduling.volcano.sh/queue-name': 'annotated' },
    ),
  };
  return JSON.parse(JSON.stringify({ apiVersion: KIND.apiVersion, kind: KIND.kind, metadata, spec })) as Job;
}

/** A template as for the other kinds, which also sets what only this operator sets too. */
function generateMpiTemplate(random: SeededRandom, job: string): PodTemplateSpec {
  const { metadata, spec } = generateTemplate(random, { ...KIND, mainContainer: 'main' }, job);
  const own = random.maybe(
    0.2,
    ...['OMPI_MCA_plm_rsh_args', 'K_MPI_JOB_ROLE', 'I_MPI_PERHOST', 'HYDRA_HOST_FILE'],
  );
  const containers = (spec?.containers ?? []).map((container) =>
    own ? { ...container, env: [...(container.env ?? []), { name: own, value: 'mine' }] } : container,
  );
  const dnsConfig = random.maybe<PodDNSConfig>(0.15, {
    searches: ['corp.example'],
    options: [{ name: 'ndots', value: '2' }],
  });
  return { metadata, spec: { ...spec, containers, dnsConfig } };
}
