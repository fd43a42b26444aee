import { describe, expect, test } from '@jest/globals';
import { Deployments, Pods, Secrets } from '@muster/kube-client';
import { deploymentOf } from './installation/deployments.fixture.ts';
import { parseOldNames } from './installation/old.ts';
import { MpiCluster, musterDeployment, RELEASE } from './mpi-operator.fixture.ts';
import { planRollback } from './rollback.ts';
import { StateStore } from './state.ts';
import { planTakeover } from './takeover.ts';
import { MpiJobs } from './workloads.ts';

const linesOf = ({ report }) => report.findings.map(({ severity, message }) => `${severity}: ${message}`);
const inNs = (name) => ({ namespace: 'ns', name });
const editJob = ({ sandbox }, patch) => sandbox.edit(MpiJobs, 'j', patch);
const ended = (type) => ({
  status: { completionTime: new Date().toISOString(), conditions: [{ type, status: 'True' }] },
});

async function save({ client }, part, old) {
  const state = { direction: 'takeover', step: 'done', staleGroups: [], old, configurations: {} };
  await new StateStore(client, RELEASE, part).write(state);
}

describe('a takeover from mpi-operator', () => {
  test('finds nothing against a running job, and asks only for the metadata of Secrets', async () => {
    const cluster = new MpiCluster();
    // Without the label, the Secret is asked for by its name as well as listed.
    cluster.sandbox.edit(Secrets, 'j-ssh', { metadata: { labels: { 'muster/managed-by': null } } });
    const { report } = await planTakeover(cluster.client);
    expect(report).toMatchObject({ part: 'mpi-operator', findings: [] });
    expect(report.workloads[0].writes.filter(({ kind }) => kind !== 'MPIJob')).toEqual([
      { verb: 'patch', kind: 'Secret', name: 'j-ssh', fields: ['metadata.labels.muster/managed-by'] },
    ]);
    const ofSecrets = cluster.requests.filter(({ resource }) => resource.kind === 'Secret');
    expect(ofSecrets.map(({ verb, options }) => [verb, options.metadataOnly])).toEqual([
      ['list', true],
      ['get', true],
    ]);
  });

  test.each([
    [{ args: ['-alsologtostderr', '--lock-namespace', 'kubeflow', '--threadiness=8'] }, []],
    [{ args: ['--gang-scheduling=volcano'] }, ['--gang-scheduler-name=volcano']],
    [{ args: ['--gang-scheduling='] }, ['--gang-scheduler-name=volcano', '--gang-scheduling=']],
  ])('takes %j to match %j', async (theirs, ours) => {
    expect(linesOf(await planTakeover(new MpiCluster({ theirs, ours }).client))).toEqual([]);
  });

  test.each([
    [
      { args: ['-gang-scheduling', 'volcano'] },
      /^risk: --gang-scheduling is none, but volcano.*mpiGangScheduler/,
    ],
    [{ args: ['--cluster-domain=lab'] }, /^risk: --cluster-domain is none, but lab.*mpiClusterDomain/],
    [{ env: [{ name: 'KUBEFLOW_NAMESPACE', value: 'a' }] }, /^warning: --namespace is none, but a/],
    [{ args: ['--kubectl-delivery-image=x'] }, /^risk: its flags cannot be compared/],
  ])('reports an mpi-operator with %j', async (theirs, words) => {
    expect(linesOf(await planTakeover(new MpiCluster({ theirs }).client))).toEqual([
      expect.stringMatching(words),
    ]);
  });

  const managing = (...keys) => [
    { fieldsV1: { 'f:data': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) } },
  ];
  const ttl = { spec: { runPolicy: { ttlSecondsAfterFinished: 3600 } } };

  test.each([
    [
      'blocker: mpi-operator 0.4 or older made its pods',
      ({ sandbox }) => sandbox.edit(Pods, 'j-launcher-x', { spec: { subdomain: 'j-worker' } }),
    ],
    ['blocker: it serves v1 too', (cluster) => cluster.served.push('v1')],
    [
      'risk: Muster deletes it with its pods and logs 3600 s after',
      (cluster) => {
        cluster.sandbox.edit(Pods, 'j-launcher-x', { status: { phase: 'Succeeded' } });
        editJob(cluster, { ...ttl, ...ended('Succeeded') });
      },
    ],
    ['warning: Muster deletes it with its pods and logs 3600 s after', (cluster) => editJob(cluster, ttl)],
    [
      'risk: Muster would restart or stop j-launcher-x',
      (cluster) => {
        cluster.sandbox.remove(Pods, 'j-worker-0');
        cluster.sandbox.remove(Pods, 'j-worker-1');
        editJob(cluster, { spec: { runPolicy: { suspend: true } } });
      },
    ],
    [
      'risk: Muster would put a new key pair into the Secret j-ssh',
      ({ sandbox }) => {
        const { metadata, ...secret } = sandbox.get(Secrets, 'j-ssh');
        sandbox.put(Secrets, {
          ...secret,
          metadata: { ...metadata, managedFields: managing('ssh-privatekey') },
        });
      },
    ],
    [
      'warning: it already runs beside mpi-operator',
      ({ sandbox }) => sandbox.edit(Deployments, inNs('ours'), { spec: { replicas: 1 } }),
    ],
  ])('reports the %s', async (words, change) => {
    const cluster = new MpiCluster();
    change(cluster);
    expect(linesOf(await planTakeover(cluster.client))).toEqual([expect.stringContaining(words)]);
  });

  test('names the values to set if the release does not run v2beta1', async () => {
    const { sandbox, client } = new MpiCluster();
    sandbox.put(Deployments, musterDeployment('ours', ['--mpi-job-version=v1']));
    await expect(planTakeover(client)).rejects.toThrow('trainingOperator.mpiJobVersion=v2beta1');
  });

  test('takes the Deployment that --old names in place of the one that it finds', async () => {
    const { sandbox, client } = new MpiCluster();
    sandbox.put(Deployments, deploymentOf({ name: 'renamed' }));
    const { report } = await planTakeover(client, parseOldNames(['mpi-operator=ns/renamed']));
    expect(report.old).toMatchObject([{ program: 'mpi-operator', name: 'renamed' }]);
  });
});

describe('a rollback to mpi-operator', () => {
  async function findingsAfter(change, options = {}) {
    const cluster = new MpiCluster(options);
    await save(cluster, 'mpi-operator', [{ program: 'mpi-operator', ...inNs('theirs'), replicas: 1 }]);
    change(cluster);
    return linesOf(await planRollback(cluster.client));
  }
  const scaleIn = (cluster) => editJob(cluster, { spec: { mpiReplicaSpecs: { Worker: { replicas: 1 } } } });

  test('finds nothing against a job that runs, or that is being scaled in', async () => {
    expect(await findingsAfter(scaleIn)).toEqual([]);
  });

  test('is a risk during a scale-in if the launcher is a worker', async () => {
    expect(await findingsAfter(scaleIn, { spec: { runLauncherAsWorker: true } })).toEqual([
      expect.stringMatching(/^risk: .*mpi-operator would also delete j-worker-0;/),
    ]);
  });

  test.each([
    [
      'risk: mpi-operator would fail it, as j-worker-1 has been evicted',
      ({ sandbox }) => sandbox.edit(Pods, 'j-worker-1', { status: { phase: 'Failed', reason: 'Evicted' } }),
    ],
    ['risk: j-launcher-x is terminating', ({ sandbox }) => sandbox.delete(Pods, 'j-launcher-x')],
    [
      'risk: it has ended, but Muster has yet to stop j-launcher-x',
      (cluster) => editJob(cluster, ended('Failed')),
    ],
    [
      'risk: Muster is restarting its pods',
      (cluster) => {
        editJob(cluster, { metadata: { annotations: { 'muster/restart-requested': '1' } } });
        cluster.sandbox.settle();
        cluster.sandbox.remove(Pods, 'j-launcher-x');
      },
    ],
    ['blocker: it does not serve v2beta1', (cluster) => (cluster.served = ['v1'])],
  ])('reports the %s', async (words, change) => {
    expect(await findingsAfter(change)).toEqual([expect.stringContaining(words)]);
  });
});

describe('with training-operator as well', () => {
  const MPI_PAUSED = 'trainingOperator.mpiPaused';
  const NAMES = { 'mpi-operator': ['theirs', 'ours'], others: ['kubeflow', 'others'] };

  /** Muster has taken over the parts in `taken`. */
  async function clusterWith(taken) {
    const cluster = new MpiCluster();
    const { sandbox } = cluster;
    sandbox.put(Deployments, deploymentOf({ name: 'kubeflow', container: { image: 'training-operator' } }));
    sandbox.put(Deployments, musterDeployment('others', ['--enable-scheme=TFJob']));
    for (const part of taken) {
      const [go, muster] = NAMES[part];
      sandbox.edit(Deployments, inNs(go), { spec: { replicas: 0 } });
      sandbox.edit(Deployments, inNs(muster), { spec: { replicas: 1 } });
      const program = part === 'others' ? 'training-operator' : part;
      await save(cluster, part, [{ program, ...inNs(go), replicas: 1 }]);
    }
    return cluster;
  }
  const BOTH = ['mpi-operator', 'others'];
  const PLANS = { takeover: planTakeover, rollback: planRollback };

  test.each([
    ['takeover', []],
    ['takeover', BOTH],
    ['rollback', BOTH],
  ])('a %s after %j needs --only', async (direction, taken) => {
    await expect(PLANS[direction]((await clusterWith(taken)).client)).rejects.toThrow('--only mpi-operator');
  });

  test.each([
    ['takeover', [], 'mpi-operator', 'mpi-operator', { paused: true, [MPI_PAUSED]: false }],
    ['takeover', [], 'others', 'others', { paused: false, [MPI_PAUSED]: true }],
    ['takeover', ['others'], undefined, 'mpi-operator', { paused: false, [MPI_PAUSED]: 'inherit' }],
    ['takeover', ['mpi-operator'], undefined, 'others', { paused: false, [MPI_PAUSED]: 'inherit' }],
    ['rollback', ['others'], undefined, 'others', { paused: true, [MPI_PAUSED]: 'inherit' }],
    ['rollback', BOTH, 'others', 'others', { paused: true, [MPI_PAUSED]: false }],
    ['rollback', BOTH, 'mpi-operator', 'mpi-operator', { paused: false, [MPI_PAUSED]: true }],
  ])(
    'a %s after %j with --only %s moves just %s, and asks for %j',
    async (direction, taken, only, part, values) => {
      const { report } = await PLANS[direction]((await clusterWith(taken)).client, { only });
      expect([...report.old, ...report.muster].map(({ name }) => name)).toEqual(NAMES[part]);
      expect(report.helmValues).toEqual(values);
    },
  );

  describe.each([
    ['others', 'theirs', { paused: false, [MPI_PAUSED]: true }],
    ['mpi-operator', 'kubeflow', { paused: true, [MPI_PAUSED]: false }],
  ])('a takeover of %s keeps the other part paused', (only, name, values) => {
    test.each([
      ['is not recognised', (sandbox) => sandbox.put(Deployments, deploymentOf({ name }))],
      ['has been stopped', (sandbox) => sandbox.edit(Deployments, inNs(name), { spec: { replicas: 0 } })],
    ])('if its Go operator %s', async (_, change) => {
      const { sandbox, client } = await clusterWith([]);
      change(sandbox);
      expect((await planTakeover(client, { only })).report.helmValues).toEqual(values);
    });
  });

  test.each([
    [['--mpi-job-version=v1'], ['v2beta1'], []],
    [['--mpi-job-version=v1'], ['v1'], []],
    [['--mpi-job-version=v1'], ['v1', 'v2beta1'], [expect.stringMatching(/^blocker: it serves v2beta1 too/)]],
    [['--enable-scheme=TFJob'], ['v1', 'v2beta1'], []],
  ])(
    "with %j, training-operator's takeover where MPIJob has %j has the blockers %j",
    async (args, served, blockers) => {
      const cluster = await clusterWith([]);
      cluster.served = served;
      cluster.sandbox.remove(MpiJobs, 'j');
      cluster.sandbox.put(Deployments, musterDeployment('others', args));
      const lines = linesOf(await planTakeover(cluster.client, { only: 'others' }));
      expect(lines.filter((line) => line.startsWith('blocker'))).toEqual(blockers);
    },
  );

  test.each([
    ['v2beta1', false],
    ['v1', true],
  ])('with MPIJob %s, a warning that Muster will begin to run MPIJob is %s', async (version, warns) => {
    const cluster = await clusterWith([]);
    cluster.served = [version];
    cluster.sandbox.remove(MpiJobs, 'j');
    const container = { image: 'training-operator', args: ['--enable-scheme=tfjob'] };
    cluster.sandbox.put(Deployments, deploymentOf({ name: 'kubeflow', container }));
    cluster.sandbox.put(Deployments, musterDeployment('others', ['--mpi-job-version=v1']));
    const [line] = linesOf(await planTakeover(cluster.client, { only: 'others' }));
    expect(line).toContain('which Muster will run');
    expect(line.includes('MPIJob')).toBe(warns);
  });
});
