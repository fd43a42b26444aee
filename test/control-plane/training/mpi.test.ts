import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { ConfigMaps, Pods, RoleBindings, Roles, ServiceAccounts } from '@muster/kube-client';
import { eventually, run } from '@muster/local-cluster';
import { isAllowed } from '../clusters/rbac.fixture.ts';
import { job, workers } from './jobs.fixture.ts';
import { envLines } from './expected-children.fixture.ts';
import { conditionsOf, type Scenario } from './scenario.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';

const env = new TrainingEnv('with-operators');

const scratch = () => mkdtempSync(join(env.cluster.directory, 'mpi-'));
const writeProgram = (path: string, script: string) =>
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
const config = async (s: Scenario, key: string) => (await s.find(ConfigMaps, 'j-config')).data?.[key] ?? '';
const discover = async (s: Scenario) => run(['sh', '-c', await config(s, 'discover_hosts.sh')]);
const launcherUser = ({ namespace }: Scenario) => `system:serviceaccount:${namespace}:j-launcher`;
const mayExec = (s: Scenario, name: string) =>
  isAllowed(env.client, launcherUser(s), {
    namespace: s.namespace,
    verb: 'create',
    resource: 'pods',
    subresource: 'exec',
    name,
  });

test.concurrent('gives the launcher and the workers their account, files and mounts', async () => {
  const s = await env.submit(job('MPIJob', { Launcher: 1, Worker: 2 }, { slotsPerWorker: 4 }));
  const [launcher, worker] = [await s.find(Pods, 'j-launcher'), await s.find(Pods, 'j-worker-1')];

  for (const [resource, name] of [
    [ServiceAccounts, 'j-launcher'],
    [ConfigMaps, 'j-config'],
    [Roles, 'j-launcher'],
    [RoleBindings, 'j-launcher'],
  ] as const)
    expect(await s.get<object>(resource, name)).toMatchObject({
      metadata: { labels: { app: 'j' }, ownerReferences: await s.owners() },
    });
  expect(await config(s, 'hostfile')).toBe('j-worker-0 slots=4\nj-worker-1 slots=4\n');

  const item = (key: string, mode: number) => ({ key, path: key, mode });
  const configVolume = (...items: object[]) => ({
    name: 'mpi-job-config',
    configMap: { name: 'j-config', items },
  });
  const configMount = { name: 'mpi-job-config', mountPath: '/etc/mpi' };
  const volumeMounts = [{ name: 'mpi-job-kubectl', mountPath: '/opt/kube' }, configMount];
  const amounts = { cpu: '100m', memory: '512Mi', 'ephemeral-storage': '5Gi' };
  expect(worker.spec).toMatchObject({
    containers: [{ volumeMounts: [configMount] }],
    volumes: [configVolume(item('kubexec.sh', 0o555))],
  });
  expect(launcher.spec).toMatchObject({
    serviceAccountName: 'j-launcher',
    containers: [{ volumeMounts }],
    initContainers: [
      {
        image: 'ghcr.io/kubeflow/training-v1/kubectl-delivery:latest',
        imagePullPolicy: 'IfNotPresent',
        env: [
          { name: 'TARGET_DIR', value: '/opt/kube' },
          { name: 'NAMESPACE', value: s.namespace },
        ],
        resources: { requests: amounts, limits: amounts },
        volumeMounts,
      },
    ],
    volumes: [
      { name: 'mpi-job-kubectl', emptyDir: {} },
      configVolume(item('kubexec.sh', 0o555), item('hostfile', 0o444), item('discover_hosts.sh', 0o555)),
    ],
  });
});

test.concurrent('lets the launcher exec into its current workers and no other pod', async () => {
  const s = await env.submit(job('MPIJob', { Launcher: 1, Worker: 1 }));
  await eventually(async () => expect(await mayExec(s, 'j-worker-0')).toBe(true));
  expect(await mayExec(s, 'j-worker-1')).toBe(false);

  await s.scale(2);
  await eventually(async () => expect(await mayExec(s, 'j-worker-1')).toBe(true));
  await eventually(async () =>
    expect(await config(s, 'hostfile')).toBe('j-worker-0 slots=1\nj-worker-1 slots=1\n'),
  );

  await s.scale(0);
  await eventually(async () => expect(await mayExec(s, 'j-worker-0')).toBe(false));
  expect((await s.find(Roles, 'j-launcher')).rules).toEqual([
    { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch'] },
  ]);
  await s.hasExactly(Pods, ['j-launcher']);
});

test.concurrent('discovers a GPU launcher first, then the running workers by name', async () => {
  const container = { resources: { limits: { 'nvidia.com/gpu': '1' } } };
  const s = await env.submit(job('MPIJob', { Launcher: { container }, Worker: 11 }, { slotsPerWorker: 2 }));
  expect(await discover(s)).toBe('j-launcher:2\n');
  expect(await config(s, 'hostfile')).toMatch(/^j-launcher slots=2\nj-worker-0 slots=2\n/);
  expect(envLines((await s.find(Pods, 'j-launcher')).spec?.containers[0]?.env).join()).not.toContain(
    'NVIDIA',
  );

  await s.runPods('j-worker-2', 'j-worker-10');
  await eventually(async () => expect(await discover(s)).toBe('j-launcher:2\nj-worker-10:2\nj-worker-2:2\n'));
});

test.concurrent("kubexec.sh waits for a worker's sidecar, with the launcher's own permissions", async () => {
  const s = await env.submit(job('MPIJob', { Launcher: 1, Worker: 1 }, { mainContainer: 'mpi' }));
  const setReady = (ready: boolean) => {
    const status = (name: string, ready: boolean) => ({
      name,
      ready,
      image: 'i',
      imageID: '',
      restartCount: 0,
    });
    // A container that has exited is never waited for.
    const exited = {
      ...status('helper', false),
      state: { terminated: { exitCode: 0, reason: 'Completed' } },
    };
    return s.setPodStatus('j-worker-0', {
      containerStatuses: [status('proxy', ready), status('mpi', false), exited],
    });
  };
  await setReady(false);
  const directory = scratch();
  // No container runs here, so only the exec is not real.
  writeProgram(
    join(directory, 'kubectl'),
    `[ "$1" = exec ] || exec '${env.cluster.kubectlPath}' --namespace=${s.namespace} "$@"; printf '%s\\n' "$@"`,
  );
  writeProgram(join(directory, 'sleep'), `echo waited >> '${directory}/waits'`);
  // The clock stands still, so the wait never times out.
  writeProgram(join(directory, 'date'), 'echo 0');
  const script = (await config(s, 'kubexec.sh')).replaceAll('/opt/kube', directory);
  const variables = {
    PATH: `${directory}:${process.env.PATH}`,
    HOME: directory,
    KUBECONFIG: await env.cluster.kubeconfigFor(launcherUser(s)),
  };
  const stop = new AbortController();
  env.onClose(() => stop.abort());

  let outcome: unknown = 'still running';
  const words = ['j-worker-0', 'orted', '-x', '"a  b" $HOME *'];
  run(['sh', '-c', script, 'kubexec.sh', ...words], { env: variables, signal: stop.signal }).then(
    (output) => (outcome = output.trimEnd().split('\n')),
    (error: unknown) => (outcome = error),
  );
  await eventually(() => expect(readFileSync(join(directory, 'waits'), 'utf8')).toContain('waited\nwaited'));
  expect(outcome).toBe('still running');
  await setReady(true);

  const command = ['/bin/sh', '-c', 'orted -x "a  b" $HOME *'];
  await eventually(() =>
    expect(outcome).toEqual(['exec', 'j-worker-0', '--container', 'mpi', '--', ...command]),
  );
});

test.concurrent(
  'replaces a killed launcher or worker, and fails with correct counts on a permanent exit',
  async () => {
    const restartPolicy = 'ExitCode';
    const s = await env.submit(
      job('MPIJob', { Launcher: { restartPolicy }, Worker: { replicas: 2, restartPolicy } }),
    );
    for (const name of ['j-launcher', 'j-worker-1']) await s.find(Pods, name, await s.exitPod(name, 137));
    await s.reaches('Restarting');
    await s.runPods('j-launcher', ...workers(2));
    await s.counts('Worker', { active: 2 });
    await s.event('Normal', 'MPIJobRunning');

    await s.exitPod('j-launcher', 1);

    expect(conditionsOf(await s.reaches('Failed')).at(-1)).toBe('Failed=True MPIJobFailed');
    await s.counts('Launcher', { failed: 1 });
    await s.counts('Worker', { active: 2 });
    await s.event('Warning', 'MPIJobFailed');
  },
);

test.concurrent('reports an evicted launcher', async () => {
  const s = await env.submit(job('MPIJob', { Launcher: 1, Worker: 1 }));
  await s.setPodStatus('j-launcher', { phase: 'Failed', reason: 'Evicted', message: 'low on memory' });
  await s.event('Warning', 'MPIJobEvicted');
  await s.reaches('Failed');
});

test.concurrent("uses the user's own ServiceAccount as it is", async () => {
  const s = await env.prepare(
    job('MPIJob', { Launcher: { pod: { serviceAccountName: 'mine' } }, Worker: 1 }),
  );
  const account = await s.create(ServiceAccounts, { metadata: { name: 'mine' } });
  await s.submit();

  expect((await s.find(Pods, 'j-launcher')).spec?.serviceAccountName).toBe('mine');
  expect((await s.find(RoleBindings, 'j-launcher')).subjects).toEqual([
    { kind: 'ServiceAccount', name: 'mine', namespace: s.namespace },
  ]);
  expect(await s.list(ServiceAccounts)).toMatchObject([{ metadata: account.metadata }]);
});

test.concurrent('leaves a ConfigMap that it does not own alone, and starts once it is gone', async () => {
  const s = await env.prepare(job('MPIJob', { Launcher: 1, Worker: 1 }));
  const unrelated = await s.create(ConfigMaps, { metadata: { name: 'j-config' }, data: { mine: 'yes' } });
  await s.submit();

  expect((await s.event('Warning', 'ErrResourceExists')).message).toContain('j-config');
  expect(await s.get(ConfigMaps, 'j-config')).toEqual(unrelated);
  expect(await s.uids(Pods)).toEqual({});

  await s.delete(ConfigMaps, 'j-config');
  await s.hasExactly(Pods, ['j-launcher', 'j-worker-0']);
  expect(await config(s, 'hostfile')).toBe('j-worker-0 slots=1\n');
});
