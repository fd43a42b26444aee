import { expect, test } from '@jest/globals';
import { MPIJob } from '@muster/crd-schema';
import { expectOneRestartInPlace, IN_PLACE } from './in-place.fixture.ts';
import { INTEL_MPI, MPIS, OPEN_MPI_4, OPEN_MPI_5 } from './mpi-images.fixture.ts';
import { ALLREDUCE, mpirun, ranksOn, useMpiJobs } from './mpi-jobs.fixture.ts';

const jobs = useMpiJobs(MPIJob);

test.each(MPIS)('$title reduces across the workers, with one rank in each', async (mpi) => {
  await jobs.create(mpi, { launcher: { container: { command: mpirun(mpi, 2, ...ALLREDUCE) } }, worker: {} });
  expect(await jobs.ranks(mpi)).toEqual(ranksOn(['worker-0', 'worker-1']));
});

test.each(MPIS)('$title fills the slots of each worker, as another user than root', async (mpi) => {
  const pod = { securityContext: { runAsUser: 1000 } };
  await jobs.create(mpi, {
    spec: { slotsPerWorker: 3 },
    launcher: { pod, container: { command: mpirun(mpi, 4, ...ALLREDUCE) } },
    worker: { pod },
  });
  expect(await jobs.ranks(mpi)).toEqual(ranksOn(['worker-0', 'worker-0', 'worker-0', 'worker-1'], 1000));
});

// Open MPI starts 64 workers itself before it leaves the rest to those, and here that number is lowered to 1.
test.each([
  { ...OPEN_MPI_4, replicas: 3, flags: ['--mca', 'routed_radix', '1'] },
  { ...OPEN_MPI_5, replicas: 3, flags: ['--prtemca', 'rml_base_radix', '1'] },
  { ...INTEL_MPI, replicas: 18, flags: [] },
])('$title reaches more workers than it would start by itself', async ({ replicas, flags, ...mpi }) => {
  const command = mpirun(mpi, replicas, ...flags, 'hostname');
  await jobs.create(mpi, { launcher: { container: { command } }, worker: { replicas } });
  expect(new Set((await jobs.ends('Succeeded')).match(/^j-worker-\d+$/gm)).size).toBe(replicas);
});

test.each([
  { mesh: 'first', how: 'is the first container', annotations: { 'muster/finish-on': 'main-container' } },
  { mesh: 'default', how: 'is the default container', annotations: { 'muster/finish-on': 'main-container' } },
  { mesh: 'native', how: 'is a native sidecar', annotations: {} },
])('a job succeeds under a mesh whose proxy $how', async ({ mesh, annotations }) => {
  const [labels, command] = [{ mesh }, mpirun(OPEN_MPI_5, 2, ...ALLREDUCE)];
  await jobs.create(OPEN_MPI_5, {
    annotations,
    launcher: { labels, container: { command } },
    worker: { labels },
  });
  expect(await jobs.ranks(OPEN_MPI_5)).toEqual(ranksOn(['worker-0', 'worker-1']));
  expect(await jobs.kubectl('get', 'pod/j-launcher', '--output=json')).toContain('"proxy"');
  await jobs.kubectl('wait', 'pod/j-launcher', '--for=condition=Ready=false', '--timeout=60s');
});

test.each(MPIS)('$title loses a rank and restarts in place, and each rank knows its attempt', async (mpi) => {
  await jobs.create(mpi, {
    annotations: IN_PLACE,
    spec: { runPolicy: { backoffLimit: 1 } },
    launcher: { container: { command: mpirun(mpi, 2, ...ALLREDUCE, 'KILL') } },
    worker: {},
  });
  expect(await jobs.ranks(mpi)).toEqual(ranksOn(['worker-0', 'worker-1']));
  expect((await jobs.log()).match(/process . is in attempt 2/g)).toHaveLength(2);
  await expectOneRestartInPlace(jobs.node, 'mpijob/j', ['j-launcher', 'j-worker-0', 'j-worker-1']);
});
