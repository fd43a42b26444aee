import { describe, expect, test } from '@jest/globals';
import { MPIJobV2beta1 } from '@muster/crd-schema';
import { eventually, runPlugin } from '@muster/local-cluster';
import { expectOneRestartInPlace, IN_PLACE } from './in-place.fixture.ts';
import { type Mpi, MPICH, MPIS, OPEN_MPI_4, OPEN_MPI_5 } from './mpi-images.fixture.ts';
import { ALLREDUCE, type JobOptions, mpirun, ranksOn, useMpiJobs } from './mpi-jobs.fixture.ts';
import { examplePath } from './node.fixture.ts';

const jobs = useMpiJobs(MPIJobV2beta1);

const WORKERS = ['worker-0', 'worker-1'];
const SSHD = ['/usr/sbin/sshd', '-De', '-o', 'StrictModes=no'];
const listensOn = (port: number) => ({ readinessProbe: { tcpSocket: { port }, periodSeconds: 1 } });
const NO_RETRY = { runPolicy: { backoffLimit: 0 } };
const WAIT = { launcherCreationPolicy: 'WaitForWorkersReady' };

/** Intel MPI and MPICH have workers connect back to the launcher, whose name does not resolve until it is ready. */
function allreduce(mpi: Mpi, ranks: number): string[] {
  const address = mpi.implementation === 'OpenMPI' ? [] : ['-iface', 'eth0'];
  return mpirun(mpi, ranks, ...address, ...ALLREDUCE);
}

/** Two workers that run sshd as root, and a launcher that runs the all-reduce. */
function create(mpi: Mpi, { annotations = {}, spec, launcher, worker }: Partial<JobOptions> = {}) {
  return jobs.create(mpi, {
    annotations,
    spec: { mpiImplementation: mpi.implementation, runPolicy: { backoffLimit: 4 }, ...spec },
    launcher: {
      ...launcher,
      container: { command: allreduce(mpi, 2), ...launcher?.container },
    },
    worker: { ...worker, container: { command: SSHD, ...listensOn(22), ...worker?.container } },
  });
}

describe.each(MPIS)('$title', (mpi) => {
  test('reduces across the workers over SSH, as root', async () => {
    await create(mpi);
    expect(await jobs.ranks(mpi)).toEqual(ranksOn(WORKERS));
    expect(await jobs.kubectl('logs', 'j-worker-1')).toContain('Accepted publickey for root');
  });

  test('fills the slots of each worker, as another user, with no privileges', async () => {
    const pod = {
      securityContext: {
        runAsUser: 1000,
        runAsNonRoot: true,
        seccompProfile: { type: 'RuntimeDefault' },
        sysctls: [{ name: 'net.ipv4.ip_unprivileged_port_start', value: '22' }],
      },
    };
    // This seccomp profile forbids the system call with which MPICH copies between the ranks of one worker.
    const env = [{ name: 'MPIR_CVAR_CH4_CMA_ENABLE', value: '0' }];
    const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
    await create(mpi, {
      spec: { ...WAIT, slotsPerWorker: 3, sshAuthMountPath: '/home/mpiuser/.ssh' },
      launcher: { pod, container: { securityContext, env, command: allreduce(mpi, 4) } },
      worker: { pod, container: { securityContext, command: [...SSHD, '-h', '/home/mpiuser/.ssh/id_rsa'] } },
    });
    expect(await jobs.ranks(mpi)).toEqual(ranksOn(['worker-0', 'worker-0', 'worker-0', 'worker-1'], 1000));
    expect(await jobs.kubectl('logs', 'j-worker-1')).toContain('Accepted publickey for mpiuser');
  });

  test('runs rank 0 on a launcher that is also a worker', async () => {
    await create(mpi, {
      spec: { runLauncherAsWorker: true },
      launcher: { container: { command: mpirun(mpi, 3, ...ALLREDUCE) } },
    });
    expect(await jobs.ranks(mpi)).toEqual(ranksOn(['launcher', ...WORKERS]));
  });

  test('tries again, without failing, to reach an sshd that does not listen yet', async () => {
    // sshd starts only once the launcher's ssh is running, and so has been refused or soon will be.
    const command = ['sh', '-c', `until [ -e /tmp/go ]; do sleep 0.1; done; sleep 2; exec ${SSHD.join(' ')}`];
    const script = `until nslookup j-worker-0.j.default.svc.cluster.local; do sleep 1; done; exec ${allreduce(mpi, 1).join(' ')}`;
    await create(mpi, {
      spec: NO_RETRY,
      launcher: { restartPolicy: 'Never', container: { command: ['sh', '-c', script] } },
      worker: { replicas: 1, container: { command, readinessProbe: undefined } },
    });
    await eventually('ssh to run', async () =>
      expect(await jobs.kubectl('exec', await jobs.launcher(), '--', 'ps')).toContain('ssh_config'),
    );
    await jobs.kubectl('exec', 'j-worker-0', '--', 'touch', '/tmp/go');
    expect(await jobs.ranks(mpi)).toEqual(ranksOn(['worker-0']));
  });
});

test('the example reduces across its workers', async () => {
  await jobs.kubectl('apply', `--filename=${examplePath('mpi-v2beta1.yaml')}`);
  await jobs.kubectl('wait', 'mpijob/allreduce', '--for=condition=Succeeded', '--timeout=180s');
  const log = await jobs.kubectl('logs', 'job/allreduce-launcher');
  expect(log.match(/rank \d+ of .*/g)?.sort()).toEqual([
    'rank 0 of 2 on allreduce-worker-0: sum 11',
    'rank 1 of 2 on allreduce-worker-1: sum 11',
  ]);
});

test("sshd's default settings refuse the mounted keys", async () => {
  await create(OPEN_MPI_4, {
    spec: { ...WAIT, ...NO_RETRY },
    launcher: { restartPolicy: 'Never' },
    worker: { container: { command: undefined } },
  });
  expect(await jobs.ends('Failed')).toContain('Permission denied');
  const logs = await jobs.kubectl('logs', '--selector=training.kubeflow.org/job-role=worker', '--tail=-1');
  expect(logs).toContain('bad ownership or modes for directory');
});

test('WaitForWorkersReady creates the launcher only when the last worker is ready', async () => {
  const command = ['sh', '-c', `until [ -e /tmp/go ]; do sleep 0.1; done; exec ${SSHD.join(' ')}`];
  const release = (pod: string) => eventually(() => jobs.kubectl('exec', pod, '--', 'touch', '/tmp/go'));
  await create(OPEN_MPI_5, { spec: WAIT, worker: { container: { command } } });
  await release('j-worker-0');
  await jobs.kubectl('wait', 'pod/j-worker-0', '--for=condition=Ready');
  await eventually(async () =>
    expect(
      await jobs.kubectl('get', 'mpijob/j', '--output=jsonpath={.status.replicaStatuses.Worker.active}'),
    ).toBe('2'),
  );
  expect(await jobs.kubectl('get', 'jobs', '--output=name')).toBe('');

  await release('j-worker-1');
  expect(await jobs.ranks(OPEN_MPI_5)).toEqual(ranksOn(WORKERS));
});

test('discover_hosts.sh in the running launcher follows a scale-up and a scale-down', async () => {
  await create(OPEN_MPI_5, {
    launcher: { container: { command: ['sleep', '1d'] } },
    worker: { replicas: 1 },
  });
  const inLauncher = async (script: string) =>
    jobs.kubectl('exec', await jobs.launcher(), '--', 'sh', '-c', script);
  const scale = (replicas: number) =>
    jobs.kubectl(
      'patch',
      'mpijob/j',
      '--type=merge',
      `--patch=${JSON.stringify({ spec: { mpiReplicaSpecs: { Worker: { replicas } } } })}`,
    );
  const reaches = (...hosts: string[]) =>
    eventually(`the launcher to discover and reach ${hosts.join(', ')}`, async () => {
      const script =
        'for host in $(/etc/mpi/discover_hosts.sh); do ssh $host hostname || echo unreachable; done';
      expect((await inLauncher(script)).trim().split('\n')).toEqual(hosts);
    });
  await reaches('j-worker-0');
  const launcher = await jobs.launcher();

  await scale(3);
  await reaches('j-worker-0', 'j-worker-1', 'j-worker-2');
  await scale(2);
  await reaches('j-worker-0', 'j-worker-1');
  expect(await jobs.launcher()).toBe(launcher);
});

test("with restart-scope: job, a rank's exception restarts every pod, and is shown as the cause", async () => {
  const script = `until [ -e /tmp/go ]; do sleep 0.1; done; exec ${allreduce(OPEN_MPI_5, 2).join(' ')} $(cat /tmp/go)`;
  await create(OPEN_MPI_5, {
    annotations: { 'muster/restart-scope': 'job' },
    launcher: { container: { command: ['sh', '-c', script] } },
  });
  const uids = async () =>
    (await jobs.kubectl('get', 'pods', '--output=jsonpath={.items[*].metadata.uid}')).split(' ');
  const start = async (argument: string) =>
    jobs.kubectl(
      'exec',
      await jobs.launcher(),
      '--',
      'sh',
      '-c',
      `echo ${argument} >/tmp/next && mv /tmp/next /tmp/go`,
    );
  await eventually(async () => jobs.kubectl('exec', await jobs.launcher(), '--', 'true'));
  const first = await uids();
  expect(first).toHaveLength(3);

  await start('FAIL');
  await eventually('every pod to be replaced', async () =>
    expect((await uids()).map((uid) => first.includes(uid))).toEqual([false, false, false]),
  );
  await eventually(() => start(''));

  expect(await jobs.ranks(OPEN_MPI_5)).toEqual(ranksOn(WORKERS));
  const muster = (...args: string[]) => runPlugin(jobs.node.kubeconfig, args);
  const text = 'ValueError: the loss is not a number';
  expect(await muster('logs', 'mpijob/j', '--attempt=1')).toContain(text);
  expect(await muster('why', 'mpijob/j')).toContain(text);
});

test.each([
  { mesh: 'first', how: 'is the first container', annotations: { 'muster/finish-on': 'main-container' } },
  { mesh: 'native', how: 'is a native sidecar', annotations: {} },
])('a job succeeds under a mesh whose proxy $how', async ({ mesh, annotations }) => {
  const labels = { mesh };
  await create(MPICH, { annotations, spec: WAIT, launcher: { labels }, worker: { labels } });
  expect(await jobs.ranks(MPICH)).toEqual(ranksOn(WORKERS));
  const launcher = `pod/${await jobs.launcher()}`;
  expect(await jobs.kubectl('get', launcher, '--output=json')).toContain('"proxy"');
  await jobs.kubectl('wait', launcher, '--for=condition=Ready=false', '--timeout=60s');
});

test.each(MPIS)('$title loses a rank and restarts in place, and each rank knows its attempt', async (mpi) => {
  // Horovod passes variables on with -x, which Open MPI refuses together with some other ways of doing so.
  const flags = mpi.implementation === 'OpenMPI' ? ['-x', 'PATH'] : ['-iface', 'eth0'];
  await create(mpi, {
    annotations: IN_PLACE,
    spec: { runPolicy: { backoffLimit: 1 } },
    launcher: {
      restartPolicy: 'Never',
      container: { command: mpirun(mpi, 2, ...flags, ...ALLREDUCE, 'KILL') },
    },
  });
  expect(await jobs.ranks(mpi)).toEqual(ranksOn(WORKERS));
  expect((await jobs.log()).match(/process . is in attempt 2/g)).toHaveLength(2);
  await expectOneRestartInPlace(jobs.node, 'mpijob/j', ['j-worker-0', 'j-worker-1']);
});
