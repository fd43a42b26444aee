import { readFileSync } from 'node:fs';
import { beforeAll, expect, it } from '@jest/globals';
import {
  keptLogsName,
  RemoteShuffleService,
  SHUFFLE_FINALIZER,
  type ShuffleService,
} from '@muster/crd-schema';
import { ConfigMaps, Deployments, Events, Pods, type Resource } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { parseAllDocuments } from 'yaml';
import { grant } from '../clusters/rbac.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { invoke } from './invoke.fixture.ts';
import { startPlugin } from './plugin.fixture.ts';

const env = new TrainingEnv();
let lab: Scenario;
const muster = (line: string, { namespace } = lab) =>
  invoke([...line.split(' '), '--kubeconfig', env.cluster.kubeconfig, '-n', namespace]);
const refusal = (code: number, text: string) => ({ out: '', err: expect.stringContaining(text), code });
/** She may only read PyTorchJobs, and only in this namespace. */
const AS_GRACE = '--as grace';

beforeAll(async () => {
  const container = { command: ['sh', '-c', 'python train.py'], resources: { limits: { cpu: '2' } } };
  const role = { restartPolicy: 'Never', container };
  const manifest = job(
    'PyTorchJob',
    { Master: role, Worker: role },
    { runPolicy: { backoffLimit: 0 } },
    'mnist',
  );
  manifest.metadata.annotations = { 'muster/stall-timeout': '1h' };
  lab = await env.submit(manifest);
  const rules = [
    { apiGroups: ['kubeflow.org'], resources: ['pytorchjobs'], verbs: ['get', 'list', 'watch'] },
  ];
  await Promise.all([env.startOperatorFor(lab), grant(env.client, 'grace', rules, lab.namespace)]);
  await lab.runPods('mnist-master-0');
  await lab.exitPod('mnist-worker-0', 1);
  await lab.reaches('Failed');
});

it('describes what a job runs, with the events of its own pods grouped', async () => {
  for (const name of ['mnist-master-0', 'mnist-worker-0', 'mnist-b-worker-0']) {
    await lab.create(Events, {
      metadata: { generateName: 'e-' },
      involvedObject: { kind: 'Pod', name, namespace: lab.namespace },
      ...{ type: 'Warning', reason: 'FailedMount', message: `no volume for ${name}` },
    });
  }
  const { out, err } = await muster('describe mnist');
  expect(err).toBe('');
  expect(out).toMatch(/^PyTorchJob \S+ is Failed/);
  expect(out).toMatch(
    /Worker: 1 replica, restartPolicy Never\n.*pytorch\n +Image +trainer:1\n +Command +sh -c "python train.py"\n +Limits +cpu=2/,
  );
  expect(out).toMatch(/backoffLimit +0[^]*muster\/stall-timeout +1h/);
  expect(out).toMatch(/Warning +FailedMount +2 +pod\/mnist-\w+-0 and 1 more/);
  expect(out).not.toContain('muster/record');
  await eventually(async () => expect((await muster('describe mnist')).out).toMatch(/ pytorchjob\/mnist /));
});

it('acts as another user, and says what that user may not see or do', async () => {
  const [described, logs, deleted, rerun, group, uid] = await Promise.all([
    ...['describe mnist', 'logs mnist --attempt 2', 'delete mnist', 'rerun mnist'].map((line) =>
      muster(`${line} ${AS_GRACE}`),
    ),
    muster('get pytorchjobs -o name --as nobody --as-uid 7 --as-group a --as-group system:masters'),
    muster('get --as-uid 7'),
  ]);
  expect(described).toEqual({
    out: expect.stringContaining('trainer:1'),
    err: expect.stringContaining('may not list events'),
    code: 0,
  });
  expect(logs).toEqual(refusal(1, 'you may not get configmaps'));
  expect(deleted).toEqual(refusal(1, 'you may not delete pytorchjobs'));
  expect(rerun).toEqual(refusal(1, 'you may not create pytorchjobs'));
  expect(group?.out).toContain('/mnist\n');
  expect(uid).toEqual(refusal(1, 'add --as'));
  const kubeconfig = await env.cluster.kubeconfigFor('grace');
  expect(await invoke(['status', 'mnist', '--as', 'ada', '--kubeconfig', kubeconfig])).toEqual(
    refusal(1, 'cannot impersonate'),
  );
});

it('waits for a condition, and gives up on one that a finished job cannot reach', async () => {
  const met = { out: 'pytorchjob/mnist condition met\n', err: '', code: 0 };
  expect(await muster('wait mnist --for=condition=failed')).toEqual(met);
  expect(await muster('wait mnist --for=condition=Succeeded')).toEqual(refusal(2, 'pytorchjob/mnist failed'));
  expect(await muster('wait mnist --for=condition=Failed=false')).toEqual(refusal(2, 'Failed is True'));
  expect(await muster('wait mnist --for=condition=Complete')).toEqual(
    refusal(2, 'never sets the condition Complete'),
  );
  expect(await muster('wait mnist --for=condition=')).toEqual(refusal(1, 'condition=NAME'));
  expect(await muster('wait mnist --for=delete --timeout 0')).toEqual(refusal(3, 'timed out'));
  expect((await muster('wait absent --for=delete')).code).toBe(0);
});

it('reruns a job with another image and count, and leaves the old one as it is', async () => {
  const { metadata, spec } = await lab.job();
  expect((await muster('rerun mnist --dry-run=server')).out).toBe(
    'pytorchjob/mnist-rerun-1 created (dry run)\n',
  );
  expect(await muster('rerun mnist --image trainer:2 --replicas worker=2')).toEqual({
    out: 'pytorchjob/mnist-rerun-1 created\n',
    err: '',
    code: 0,
  });
  expect((await lab.find(Pods, 'mnist-rerun-1-worker-1')).spec?.containers[0]?.image).toBe('trainer:2');
  expect(await lab.job()).toMatchObject({
    metadata: { uid: metadata.uid, generation: metadata.generation },
    spec,
  });
  expect(await lab.get(Pods, 'mnist-worker-0')).toBeDefined();
  expect((await muster('wait mnist-rerun-1 --for=condition=Created')).code).toBe(0);
});

it('reads a kept log by the name of a pod that is gone', async () => {
  const run = await env.submit(job('JAXJob', { Worker: 1 }));
  await run.create(ConfigMaps, {
    metadata: { name: keptLogsName((await run.job()).metadata), ownerReferences: await run.owners() },
    data: { 'attempt-1.worker-0.log': '2026-03-01T10:00:00.123456789Z ImportError\n' },
  });
  expect(await muster('logs j-worker-0 --attempt 1', run)).toMatchObject({ out: 'ImportError\n', code: 0 });
});

it('deletes the jobs that it finds, and nothing if a name is ambiguous or only a kind', async () => {
  const run = await env.submit(job('JAXJob', { Worker: 1 }, {}, 'a'));
  for (const kind of ['JAXJob', 'TFJob'] as const)
    await run.submitAnother(job(kind, { Worker: 1 }, {}, 'twin'));
  expect(await muster('delete a twin', run)).toEqual(refusal(1, 'say which'));
  expect(await muster('delete jaxjobs', run)).toEqual(refusal(1, 'names no object'));
  expect(await muster('delete absent a tfjob/twin', run)).toEqual({
    out: 'jaxjob/a deleted\ntfjob/twin deleted\n',
    err: expect.stringContaining("named 'absent'"),
    code: 4,
  });
  expect(await muster('delete --wait a --ignore-not-found=true', run)).toEqual({ out: '', err: '', code: 0 });
  expect(Object.keys(await run.uids(run.jobs))).toEqual(['twin']);
});

it('deletes a shuffle service only by its kind and with its finalizer, and waits for its drain', async () => {
  const run = await env.prepare(job('JAXJob', { Worker: 1 }));
  const services: Resource<ShuffleService> = RemoteShuffleService;
  const text = readFileSync(new URL('../../../docs/examples/shuffle.yaml', import.meta.url), 'utf8');
  await run.create(services, { ...parseAllDocuments(text).at(-1)?.toJS(), metadata: { name: 's' } });
  const drains = [
    { pod: 'p', cause: 'Request', step: 'Emptying', since: '2026-03-01T10:00:00Z', waitingFor: 'an app' },
  ];
  await run.patch(services, 's', { status: { phase: 'Running', drains } }, 'status');
  expect((await muster('describe s', run)).out).toMatch(
    /Coordinator: heap [^]*Image [^]*Server: heap [^]*Events: none/,
  );
  expect((await muster('wait s --for=condition=Ready', run)).code).toBe(0);
  expect(await muster('delete s', run)).toEqual(refusal(1, 'write rss/s'));
  expect(await muster('delete rss/s', run)).toEqual(refusal(1, 'would not be drained'));

  await run.patch(services, 's', { metadata: { finalizers: [SHUFFLE_FINALIZER] } });
  expect((await muster('delete rss s --wait=false', run)).out).toBe(
    'remoteshuffleservice/s is being deleted\n',
  );
  expect(await muster('delete rss/s --timeout 0', run)).toEqual(refusal(3, 'waiting for an app'));
  const waiting = ['delete rss/s', 'wait s --for=delete'].map((line) =>
    startPlugin(env.cluster.kubeconfig, ['-n', run.namespace, ...line.split(' ')]),
  );
  await eventually(() => expect(waiting.map(({ seen }) => seen.err)).not.toContain(''));
  await run.patch(services, 's', { metadata: { finalizers: null } });
  expect(await Promise.all(waiting.map(({ ended }) => ended))).toMatchObject([
    { out: 'remoteshuffleservice/s deleted\n', code: 0 },
    { out: 'remoteshuffleservice/s was deleted\n', code: 0 },
  ]);
});

it('gives the versions that the user may see', async () => {
  const labels = { 'app.kubernetes.io/name': 'muster' };
  const containers = [{ name: 'operator', image: 'registry:5000/training-operator:0.7.0' }];
  await lab.create(Deployments, {
    metadata: { name: 'operator', labels },
    spec: {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    },
  });
  const { serverVersion } = JSON.parse(await lab.kubectl(['version', '-o', 'json']));
  expect((await muster('version')).out).toMatch(new RegExp(`${lab.namespace}/operator +0.7.0 `));
  expect(await muster(`version -o jsonpath={.serverVersion.gitVersion} ${AS_GRACE}`)).toEqual({
    out: serverVersion.gitVersion,
    err: expect.stringContaining('could not see the operators: you may not list deployments'),
    code: 0,
  });
});
