import { createPublicKey } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { trainingRules } from '../../rbac.ts';
import { frameworks } from '../all.ts';
import { MpiEnv, runningMpi, startedMpi } from './launcher.fixture.ts';
import { mpiV2beta1 } from './mpi-v2beta1.ts';
import { newKeyPair } from '../../child-resources/ssh-keys.ts';

const INDEX = 'training.kubeflow.org/replica-index';
const launcherEnv = (env) =>
  env.launcherJob.spec.template.spec.containers[0].env.map(({ name, value }) => `${name}=${value}`);

test('pods wait for the Service, the host files and the keys, and the launcher comes last', () => {
  const env = new MpiEnv();
  expect(env.writes).toEqual(['create Service j', 'create ConfigMap j-config', 'create Secret j-ssh']);
  env.reconcile();
  expect(env.writes).toEqual(['create Pod j-worker-0', 'create Pod j-worker-1', 'create Job j-launcher']);
});

test.each([
  ['OpenMPI', 'j-worker-0.j.n.svc slots=4\n', 'PRTE_MCA_prte_default_hostfile=/etc/mpi/hostfile'],
  ['Intel', 'j-worker-0.j.n.svc:4\n', 'I_MPI_PERHOST=4'],
  ['MPICH', 'j-worker-0.j.n.svc:4\n', 'HYDRA_HOST_FILE=/etc/mpi/hostfile'],
])('%s gets its own format of hostfile', (mpiImplementation, hostfile, variable) => {
  const env = startedMpi({ Launcher: 1, Worker: 1 }, { mpiImplementation, slotsPerWorker: 4 });
  expect(env.files.hostfile).toBe(hostfile);
  expect(launcherEnv(env)).toContain(variable);
});

test("a template's own variable for Open MPI 5 stands", () => {
  const container = { env: [{ name: 'PRTE_MCA_plm_ssh_args', value: '-p 2222' }] };
  const variables = launcherEnv(startedMpi({ Launcher: { container }, Worker: 1 }));
  expect(variables.filter((each) => each.startsWith('PRTE_MCA_plm_ssh_args'))).toEqual([
    'PRTE_MCA_plm_ssh_args=-p 2222',
  ]);
});

test('Open MPI 5 is not told to keep full names when it has to recognise the launcher as a worker', () => {
  const variables = (runLauncherAsWorker) =>
    launcherEnv(startedMpi({ Launcher: 1, Worker: 1 }, { runLauncherAsWorker })).join();
  expect(variables(false)).toContain('PRTE_MCA_prte_keep_fqdn_hostnames');
  expect(variables(true)).not.toContain('PRTE_MCA_prte_keep_fqdn_hostnames');
});

test.each([
  ['', 'j-launcher.j.n.svc.cluster.local:1\nj-worker-0.j.n.svc:1\n'],
  ['corp.example', 'j-launcher.j.n.svc.corp.example:1\nj-worker-0.j.n.svc.corp.example:1\n'],
])(
  "Intel MPI gets the full name of a launcher that is also a worker, with the domain '%s'",
  (clusterDomain, hostfile) => {
    const spec = { mpiImplementation: 'Intel', runLauncherAsWorker: true };
    expect(startedMpi({ Launcher: 1, Worker: 1 }, spec, { clusterDomain }).files.hostfile).toBe(hostfile);
  },
);

test("the cluster's domain is in the host files and in the workers' search path", () => {
  const env = startedMpi({ Launcher: 1, Worker: 1 }, {}, { clusterDomain: 'corp.example' });
  expect(env.files.hostfile).toBe('j-worker-0.j.n.svc.corp.example slots=1\n');
  expect(env.pod('worker-0').spec.dnsConfig.searches).toEqual(['j.n.svc.corp.example']);
});

test('a key other than Launcher and Worker makes no pod', () => {
  expect(startedMpi({ Launcher: 1, Worker: 1, Evaluator: 2 }).names()).toEqual(['j-worker-0']);
});

describe('with runLauncherAsWorker', () => {
  const spec = { runLauncherAsWorker: true };

  test('the launcher is the first host and has index 0, and keeps its GPUs', () => {
    const env = startedMpi({ Launcher: 1, Worker: 1 }, spec);
    expect(env.files.hostfile).toBe('j-launcher.j.n.svc slots=1\nj-worker-0.j.n.svc slots=1\n');
    expect(env.launcherJob.spec.template.metadata.labels[INDEX]).toBe('0');
    expect(env.pod('worker-0').metadata.labels[INDEX]).toBe('1');
    expect(env.get('services', 'j').spec.publishNotReadyAddresses).toBe(true);
    expect(launcherEnv(env).join()).not.toContain('NVIDIA');
  });

  test('scaling in keeps the last wanted worker', () => {
    const env = runningMpi({ Launcher: 1, Worker: 3 }, spec);
    const { uid } = env.pod('worker-1').metadata;
    env.replicaSpecs.Worker.replicas = 2;
    expect(env.settle().names()).toEqual(['j-launcher-a', 'j-worker-0', 'j-worker-1']);
    expect(env.pod('worker-1').metadata.uid).toBe(uid);
  });
});

test('a terminating worker leaves discover_hosts.sh, and the launcher is changed so that its kubelet notices', () => {
  const env = runningMpi();
  expect(env.files['discover_hosts.sh']).toBe(
    '#!/bin/sh\necho j-worker-0.j.n.svc\necho j-worker-1.j.n.svc\n',
  );
  expect(env.terminate('worker-0').writes).toEqual(['patch ConfigMap j-config', 'patch Pod j-launcher-a']);
  expect(env.settle().files['discover_hosts.sh']).toBe('#!/bin/sh\necho j-worker-1.j.n.svc\n');
});

describe('the SSH keys', () => {
  const secretWrite = (env) => env.plan().actions.find(({ resource }) => resource.kind === 'Secret');

  test('are a pair, and differ each time', () => {
    const { 'ssh-privatekey': privateKey, 'ssh-publickey': publicKey } = newKeyPair();
    const [type, blob] = atob(publicKey).split(' ');
    const point = createPublicKey(atob(privateKey)).export({ type: 'spki', format: 'der' }).subarray(-133);
    expect(atob(privateKey)).toMatch(/^-----BEGIN EC PRIVATE KEY-----\n/);
    expect(type).toBe('ecdsa-sha2-nistp521');
    expect(Buffer.from(blob, 'base64').subarray(-133).toString('hex')).toBe(point.toString('hex'));
    expect(newKeyPair()['ssh-privatekey']).not.toBe(privateKey);
  });

  test('are in no plan and no cache', () => {
    const write = secretWrite(new MpiEnv());
    const stored = { ...write.object, ...write.generate() };
    expect(write.object.data).toEqual({ 'ssh-privatekey': '', 'ssh-publickey': '' });
    expect(JSON.stringify(write.source.trim(stored))).not.toContain(stored.data['ssh-privatekey']);
  });

  test('are made again only if an entry is missing', () => {
    const env = startedMpi().edit('secrets', 'j-ssh', { data: { config: btoa('Port 2222') } });
    expect(env.writes).toEqual([]);
    env.edit('secrets', 'j-ssh', { data: { 'ssh-publickey': null } });
    expect(Object.keys(secretWrite(env).generate().data)).toEqual(['ssh-privatekey', 'ssh-publickey']);
  });
});

test("mpi-operator's children get our label and nothing else", () => {
  const env = runningMpi();
  for (const [plural, name] of [
    ['services', 'j'],
    ['configmaps', 'j-config'],
    ['secrets', 'j-ssh'],
    ['jobs', 'j-launcher'],
  ])
    env.edit(plural, name, { metadata: { labels: { 'muster/managed-by': null } } });
  const { actions } = env.restartOperator().plan();
  expect(actions.map(({ body, generate }) => [body, generate])).toEqual(
    Array(4).fill([{ metadata: { labels: { 'muster/managed-by': 'training-operator' } } }, undefined]),
  );
});

test("a Job of that name that is someone else's is waited for, and its pod is not the launcher", () => {
  const env = runningMpi().edit('jobs', 'j-launcher', { metadata: { ownerReferences: null } });
  env.setPod('launcher-a', 'Succeeded', { code: 0 }).settle();
  expect(env.state.type).toBe('Running');
  expect(env.state.message).toContain('Job j-launcher already exists');
});

test('only this version needs Secrets and Jobs, and it needs no exec', () => {
  const resources = (served) => trainingRules(served).flatMap((rule) => rule.resources);
  expect(resources([mpiV2beta1])).toEqual(expect.arrayContaining(['secrets', 'jobs']));
  expect(resources([mpiV2beta1]).filter((each) => /exec|role|serviceaccount/.test(each))).toEqual([]);
  expect(resources(frameworks).filter((each) => ['secrets', 'jobs'].includes(each))).toEqual([]);
});

describe('as a gang', () => {
  const volcano = { gangScheduler: 'volcano' };
  const asking = { container: { resources: { requests: { cpu: '1' } } } };
  const replicas = {
    Launcher: { ...asking, pod: { schedulerName: 'mine', priorityClassName: 'high' } },
    Worker: { ...asking, replicas: 2 },
  };

  test('pods are created before admission, for the gang scheduler alone', () => {
    const env = startedMpi(
      replicas,
      { annotations: { 'scheduling.volcano.sh/queue-name': 'research' } },
      volcano,
    );
    expect(env.get('podgroups', 'j').spec).toEqual({
      minMember: 3,
      minResources: { cpu: '3' },
      queue: 'research',
      priorityClassName: 'high',
    });
    expect(env.launcherJob.spec.template).toMatchObject({ spec: { schedulerName: 'volcano' } });
    expect(env.pod('worker-0').metadata.annotations).toEqual({ 'scheduling.k8s.io/group-name': 'j' });
  });

  test('the startup deadline does not run in the queue', () => {
    const env = startedMpi(replicas, { annotations: { 'muster/startup-deadline': '1m' } }, volcano);
    env.now += 3_600_000;
    expect(env.settle().state.message).toContain('Volcano has not');
    env.put('podgroups', { ...env.get('podgroups', 'j'), status: { phase: 'Inqueue' } }).settle();
    env.now += 59_000;
    expect(env.settle().conditions).toBe('Created');
    env.now += 2000;
    expect(env.settle().state.type).toBe('Failed');
  });

  test('a launcher that waits for the workers is not needed to place them', () => {
    const env = startedMpi(replicas, { launcherCreationPolicy: 'WaitForWorkersReady' }, volcano);
    expect(env.get('podgroups', 'j').spec).toMatchObject({ minMember: 2, minResources: { cpu: '3' } });
    expect(env.runWorkers().get('podgroups', 'j').spec.minMember).toBe(3);
  });
});
