import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { running, started, TestEnv } from '../../test-env.fixture.ts';
import { mpi } from './mpi.ts';

const sh = (script, ...args) =>
  execFileSync('sh', ['-c', script, 'sh', ...args], { encoding: 'utf8', stdio: 'pipe' });
const scratch = mkdtempSync(join(tmpdir(), 'mpi-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const config = (env) => env.get('configmaps', 'j-config').data;
const gpu = { container: { resources: { limits: { 'nvidia.com/gpu': 1 } } } };

test("creates the launcher's ServiceAccount, ConfigMap and RBAC objects before any pod, and no Service", () => {
  const env = new TestEnv(mpi, { Launcher: 1, Worker: 2 });
  expect(env.plan().actions.map(({ resource }) => resource.kind)).toEqual([
    'ServiceAccount',
    'ConfigMap',
    'Role',
    'RoleBinding',
  ]);
  expect(env.settle().names()).toEqual(['j-launcher', 'j-worker-0', 'j-worker-1']);
  expect(env.names('services')).toEqual([]);
  expect(env.get('roles', 'j-launcher').metadata.labels).toEqual({
    app: 'j',
    'muster/managed-by': 'training-operator',
  });
  expect(env.get('rolebindings', 'j-launcher')).toMatchObject({
    subjects: [{ kind: 'ServiceAccount', name: 'j-launcher', namespace: 'n' }],
    roleRef: { kind: 'Role', name: 'j-launcher' },
  });
});

test('creates the workers before the launcher', () => {
  const env = new TestEnv(mpi, { Launcher: 1, Worker: 2 });
  env.reconcile();
  expect(env.plan().actions.map(({ object }) => object.metadata.name)).toEqual([
    'j-worker-0',
    'j-worker-1',
    'j-launcher',
  ]);
});

describe("the launcher's RBAC permissions", () => {
  const execRules = (env) =>
    env.get('roles', 'j-launcher').rules.filter(({ resources }) => resources.includes('pods/exec'));

  test('cover exactly its workers, as they are scaled', () => {
    const env = started(mpi, { Launcher: 1, Worker: 1 });
    env.replicaSpecs.Worker.replicas = 2;
    expect(execRules(env.settle())).toEqual([
      {
        apiGroups: [''],
        resources: ['pods/exec'],
        verbs: ['create'],
        resourceNames: ['j-worker-0', 'j-worker-1'],
      },
    ]);
  });

  test('allow no exec at all without workers', () => {
    expect(execRules(started(mpi, { Launcher: 1 }))).toEqual([]);
  });

  test("go to the user's own account, which is left as it is", () => {
    const env = new TestEnv(mpi, { Launcher: { pod: { serviceAccountName: 'mine' } } });
    env.put('serviceaccounts', { metadata: { name: 'mine' } }).settle();
    expect(env.all('serviceaccounts').map(({ metadata }) => [metadata.name, metadata.labels])).toEqual([
      ['mine', undefined],
    ]);
    expect(env.get('rolebindings', 'j-launcher').subjects[0].name).toBe('mine');
    expect(env.pod('launcher').spec.serviceAccountName).toBe('mine');
  });
});

describe('the configuration', () => {
  test('lists every wanted worker, and a GPU launcher first', () => {
    expect(config(started(mpi, { Launcher: gpu, Worker: 2 }, { slotsPerWorker: 4 })).hostfile).toBe(
      'j-launcher slots=4\nj-worker-0 slots=4\nj-worker-1 slots=4\n',
    );
  });

  test('discovers running workers, sorted as text', () => {
    const env = started(mpi, { Launcher: 1, Worker: 11 })
      .setPod('worker-2', 'Running')
      .setPod('worker-10', 'Running')
      .settle();
    expect(sh(config(env)['discover_hosts.sh'])).toBe('j-worker-10:1\nj-worker-2:1\n');
  });

  test('is refreshed in a launcher that waits on its node, when a worker starts', () => {
    const env = started(mpi, { Launcher: 1, Worker: 1 });
    env.edit('pods', 'j-launcher', { spec: { nodeName: 'node' } });
    env.setPod('worker-0', 'Running').settle();
    expect(env.pod('launcher').metadata.annotations).toHaveProperty(['muster/volumes-refreshed']);
  });

  test("of another owner's holds the job back, and is not touched", () => {
    const env = new TestEnv(mpi, { Launcher: 1 })
      .put('configmaps', { metadata: { name: 'j-config' }, data: { a: 'b' } })
      .settle();
    expect([env.names(), config(env), env.plan().blocked]).toEqual([[], { a: 'b' }, true]);
    expect(env.events('ErrResourceExists')).toHaveLength(1);
  });

  test("left unlabelled by Kubeflow's operator gets our label, and no pod is touched", () => {
    const env = running(mpi, { Launcher: 1, Worker: 1 });
    env.edit('configmaps', 'j-config', { metadata: { labels: { 'muster/managed-by': null } } });
    expect(env.plan().actions).toMatchObject([
      { verb: 'patch', body: { metadata: { labels: { 'muster/managed-by': 'training-operator' } } } },
    ]);
  });
});

describe('pods', () => {
  test('a worker idles unless it has a command, and takes no finalizer', () => {
    const Worker = { container: { args: ['x'] }, metadata: { finalizers: ['a/b'] } };
    const { metadata, spec } = started(mpi, { Launcher: 1, Worker }).pod('worker-0');
    expect(metadata.finalizers).toBeUndefined();
    expect(spec).toEqual({
      restartPolicy: 'Never',
      containers: [
        {
          name: 'mpi',
          image: 'train',
          command: ['sleep'],
          args: ['365d'],
          volumeMounts: [{ name: 'mpi-job-config', mountPath: '/etc/mpi' }],
        },
      ],
      volumes: [
        {
          name: 'mpi-job-config',
          configMap: { name: 'j-config', items: [{ key: 'kubexec.sh', path: 'kubexec.sh', mode: 0o555 }] },
        },
      ],
    });
    const own = started(mpi, { Launcher: 1, Worker: { container: { command: ['sshd'] } } }).pod('worker-0');
    expect(own.spec.containers[0]).toEqual(expect.not.objectContaining({ args: ['365d'] }));
  });

  test('the launcher has no index, and is kept from GPUs that it did not ask for', () => {
    const env = started(mpi, {
      Launcher: { container: { env: [{ name: 'I_MPI_HYDRA_BOOTSTRAP', value: 'ssh' }] } },
    });
    expect(env.pod('launcher').metadata.labels).not.toHaveProperty(['training.kubeflow.org/replica-index']);
    expect(env.variables('launcher')).toEqual([
      'I_MPI_HYDRA_BOOTSTRAP=ssh',
      'OMPI_MCA_plm_rsh_agent=/etc/mpi/kubexec.sh',
      'OMPI_MCA_orte_default_hostfile=/etc/mpi/hostfile',
      'NVIDIA_VISIBLE_DEVICES=',
      'NVIDIA_DRIVER_CAPABILITIES=',
      'I_MPI_HYDRA_BOOTSTRAP_EXEC=/etc/mpi/kubexec.sh',
      'I_MPI_HYDRA_HOST_FILE=/opt/kube/hydra-hostfile',
      'I_MPI_PERHOST=1',
      'PRTE_MCA_plm_ssh_agent=/etc/mpi/kubexec.sh',
      'PRTE_MCA_prte_default_hostfile=/etc/mpi/hostfile',
      'HYDRA_LAUNCHER=rsh',
      'HYDRA_LAUNCHER_EXEC=/etc/mpi/kubexec.sh',
      'HYDRA_HOST_FILE=/opt/kube/hydra-hostfile',
      'OMPI_MCA_plm_rsh_no_tree_spawn=1',
      'PRTE_MCA_plm_ssh_no_tree_spawn=1',
      'I_MPI_HYDRA_BRANCH_COUNT=0',
      'MUSTER_LAUNCHER_IP={"fieldRef":{"fieldPath":"status.podIP"}}',
    ]);
    expect(started(mpi, { Launcher: gpu }).variables('launcher').join()).not.toContain('NVIDIA');
  });

  test("the launcher's own value of a variable that Kubeflow's operator does not set stands", () => {
    const Launcher = { container: { env: [{ name: 'PRTE_MCA_prte_default_hostfile', value: '/mine' }] } };
    const variables = started(mpi, { Launcher, Worker: 1 }).variables('launcher');
    expect(variables.filter((each) => each.startsWith('PRTE_MCA_prte_default_hostfile'))).toEqual([
      'PRTE_MCA_prte_default_hostfile=/mine',
    ]);
  });
});

describe("the launcher's init container", () => {
  // Each time that it sleeps, `step` seconds pass, and the volume is refreshed with one more worker running.
  function deliver(step, Launcher = 1) {
    const env = started(mpi, { Launcher, Worker: 2 }, { slotsPerWorker: 4 });
    const folder = mkdtempSync(join(scratch, 'volume-'));
    writeFileSync(join(folder, 'hostfile'), config(env).hostfile);
    writeFileSync(join(folder, 'discover_hosts.sh'), config(env)['discover_hosts.sh']);
    for (const index of [0, 1]) {
      env.setPod(`worker-${index}`, 'Running').settle();
      writeFileSync(join(folder, `after-${index}`), config(env)['discover_hosts.sh']);
    }
    const [{ command }] = env.pod('launcher').spec.initContainers;
    const stubs = `cd "$1"; TARGET_DIR=.; looks=0
      sleep() { mv after-$looks discover_hosts.sh || exit; looks=$((looks + 1)); }; date() { echo $((looks * ${step})); }
      kubectl() { echo 'no route to the API server'; exit 1; }; cp() { echo delivered; }\n`;
    const lines = sh(stubs + command[2].replaceAll('/etc/mpi', '.'), folder)
      .trim()
      .split('\n');
    return { lines, hydraHostfile: readFileSync(join(folder, 'hydra-hostfile'), 'utf8') };
  }
  const counts = (...running) => running.map((count) => `${count} of 2 workers are running`);

  test.each([1, gpu])('delivers kubectl once all workers run, without asking the API server', (Launcher) => {
    expect(deliver(1, Launcher).lines).toEqual([...counts(0, 1, 2), 'delivered']);
  });

  test('delivers kubectl anyway when the wait is over', () => {
    expect(deliver(600).lines).toEqual([...counts(0, 1), 'delivered']);
  });

  test('writes the hosts as Intel MPI and MPICH read them', () => {
    expect(deliver(1, gpu).hydraHostfile).toBe('j-launcher:4\nj-worker-0:4\nj-worker-1:4\n');
  });
});

describe('failures and clean-up', () => {
  test('a failed launcher fails the job, and the workers keep their counts', () => {
    const env = running(mpi, { Launcher: 1, Worker: 2 }).setPod('launcher', 'Failed', { code: 1 }).settle();
    expect([env.state.reason, env.counts('Launcher'), env.counts('Worker')]).toEqual([
      'MPIJobFailed',
      { failed: 1 },
      { active: 2 },
    ]);
    expect(env.events('MPIJobFailed').map(({ type }) => type)).toEqual(['Warning', 'Normal']);
    expect(env.events('MPIJobRunning')).toHaveLength(1);
  });

  test.each([
    ['launcher', 'ExitCode'],
    ['launcher', 'OnFailure'],
    ['worker-0', 'OnFailure'],
  ])('an evicted %s is replaced under %s', (name, restartPolicy) => {
    const env = running(mpi, { Launcher: { restartPolicy }, Worker: { restartPolicy } });
    const { uid } = env.pod(name).metadata;
    env.setPod(name, 'Failed', { code: 137, reason: 'Evicted' }).settle();
    expect(env.pod(name).metadata.uid).not.toBe(uid);
    expect(env.runAll().conditions).toBe('Created Running');
    expect(env.events('MPIJobEvicted')).toHaveLength(1);
  });

  test("the spec's own clean-up policy counts, and the ConfigMap stays", () => {
    const env = running(mpi, { Launcher: 1, Worker: 1 }, { cleanPodPolicy: 'Running' })
      .setPod('launcher', 'Succeeded', { code: 0 })
      .settle();
    expect([env.names(), env.names('configmaps')]).toEqual([['j-launcher'], ['j-config']]);
  });
});

test('validation knows exactly the volumes that the pods are given', () => {
  const env = started(mpi, { Launcher: 1, Worker: 1 });
  const volumesOf = (name) =>
    env
      .pod(name)
      .spec.volumes.map((volume) => volume.name)
      .sort();
  expect(mpi.kind.addedVolumes).toEqual({ Launcher: volumesOf('launcher'), Worker: volumesOf('worker-0') });
});
