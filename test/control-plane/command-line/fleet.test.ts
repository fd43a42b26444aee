import { Readable } from 'node:stream';
import { afterEach, beforeAll, expect, test } from '@jest/globals';
import { run } from '@muster/command-line';
import { runningStatus } from '@muster/fake-kubelet';
import { Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { grant } from '../clusters/rbac.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { job, jobsOf, LABEL, workers } from '../training/jobs.fixture.ts';
import { FaultyProxy } from '../training/proxy.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const env = new TrainingEnv();
const Jobs = jobsOf('JAXJob');
const SPEED = 100;

const gpuJob = (name: string, replicas: number, gpus: number) => {
  const container = { resources: { limits: { 'nvidia.com/gpu': `${gpus}` } } };
  return job('JAXJob', { Worker: { replicas, restartPolicy: 'OnFailure', container } }, {}, name);
};

/** The name, state, cause and accelerators in each row of `get`. */
const rows = (out: string) =>
  out
    .trimEnd()
    .split('\n')
    .map((line) => line.split(/ {3,}/))
    .map(([name, , state, , , , ...rest]) => [name, state, ...rest].join(' '));

/** No kubelet runs here, so the proxy answers for the logs. In the job `hang`, the steps stopped an hour ago. */
async function proxyWithLogs(): Promise<FaultyProxy> {
  const proxy = await FaultyProxy.start(env.cluster.kubeconfig);
  env.onClose(() => proxy.close());
  const log = (secondsAgo: number, text: (n: number) => string) =>
    [3, 2, 1].map(
      (n) => `${new Date(Date.now() - (secondsAgo + 5 * n) * 1000).toISOString()} ${text(4 - n)}\n`,
    );
  const steps = (secondsAgo: number) => log(secondsAgo, (n) => `step ${n}`);
  const answer = (path: string) => {
    if (path.includes('/hang-worker-0/')) return [...steps(3600), ...log(0, () => 'wandb: heartbeat')];
    return steps(/\/(hang|quiet)-/.test(path) ? 3600 : 0);
  };
  proxy.on(
    'GET',
    '/log',
    async (_, { path }) => ({ status: 200, headers: {}, body: answer(path).join('') }),
    Infinity,
  );
  return proxy;
}

const muster = (namespace: string, line: string, kubeconfig: string) =>
  invoke([...line.split(' '), '-n', namespace, '--kubeconfig', kubeconfig]);

const stops: (() => unknown)[] = [];
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));

/** Starts a command that does not end by itself. Its timers run fast, so that it probes and refreshes within the test. */
function watch(namespace: string, line: string, kubeconfig: string) {
  const seen = { out: '', err: '' };
  const sink = (name: keyof typeof seen) => ({ write: (text: string) => void (seen[name] += text) });
  const stop = new AbortController();
  const clock = {
    now: Date.now,
    elapsed: () => performance.now() * SPEED,
    after(ms: number, callback: () => void) {
      const timer = setTimeout(callback, ms / SPEED);
      return () => clearTimeout(timer);
    },
  };
  const argv = [...line.split(' '), '-n', namespace, '--kubeconfig', kubeconfig];
  const streams = { stdin: () => Readable.from([]), stdout: sink('out'), stderr: sink('err') };
  const ended = run({ version: '0', argv, env: {}, signal: stop.signal, clock, ...streams });
  stops.push(() => (stop.abort(), ended));
  return seen;
}

/** Stores a running job and its pods, with no operator. */
async function storeRunning(namespace: string, name: string, gpus = 1) {
  const manifest = gpuJob(name, 4, gpus);
  const { metadata } = await env.client.create(Jobs, { ...manifest, metadata: { name, namespace } });
  const asStatus = { subresource: 'status' };
  const status = { conditions: [{ type: 'Running', status: 'True' }] };
  await env.client.patch(Jobs, metadata, { type: 'merge', body: { status } }, asStatus);
  const ownerReferences = [
    { apiVersion: Jobs.apiVersion, kind: Jobs.kind, name, uid: metadata.uid, controller: true },
  ];
  const containers = [
    { name: 'jax', image: 'trainer:1', resources: { limits: { 'nvidia.com/gpu': `${gpus}` } } },
  ];
  for (const [index, pod] of workers(4, name).entries()) {
    const values = {
      'operator-name': 'jaxjob-controller',
      'job-name': name,
      'replica-type': 'worker',
      'replica-index': `${index}`,
    };
    const labels = Object.fromEntries(Object.entries(values).map(([key, value]) => [LABEL + key, value]));
    const stored = await env.client.create(Pods, {
      metadata: { namespace, name: pod, labels, ownerReferences },
      spec: { nodeName: 'absent', containers },
    });
    const body = { status: runningStatus(stored, { at: Date.now() - 7_200_000 }) };
    await env.client.patch(Pods, stored.metadata, { type: 'merge', body }, asStatus);
  }
}

const setWaiting = (namespace: string, name: string, reason: string | undefined) => {
  const state = reason ? { waiting: { reason } } : { running: {} };
  const containerStatuses = [
    { name: 'jax', image: 'trainer:1', imageID: '', ready: !reason, restartCount: 0, state },
  ];
  const body = { status: { containerStatuses } };
  return env.client.patch(Pods, { namespace, name }, { type: 'merge', body }, { subresource: 'status' });
};

let lab: Scenario;
let proxy: FaultyProxy;
const inLab = (line: string, kubeconfig = proxy.kubeconfig) => muster(lab.namespace, line, kubeconfig);

beforeAll(async () => {
  proxy = await proxyWithLogs();
  lab = await env.submit(gpuJob('fine', 2, 1));
  const [crash, hang, unplaced] = await Promise.all(
    [gpuJob('crash', 2, 2), gpuJob('hang', 2, 8), gpuJob('unplaced', 1, 64)].map((each) =>
      lab.submitAnother(each),
    ),
  );
  await env.startOperatorFor(lab);
  const running = ['fine', 'crash', 'hang'].flatMap((name) => workers(2, name));
  await Promise.all(running.map((name) => lab.bindPod(name, 'absent')));
  await lab.runPods(...running);
  await Promise.all([lab, crash, hang].map((each) => each.reaches('Running')));
  await lab.setContainerState('crash-worker-1', 'Running', { waiting: { reason: 'CrashLoopBackOff' } }, 4);
  const message = '0/3 nodes are available: 3 Insufficient nvidia.com/gpu.';
  await lab.setPodStatus('unplaced-worker-0', {
    conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
  });
  await unplaced.reaches('Created');
});

test('get shows a crash loop, a hang and an unschedulable job by the causes that why gives', async () => {
  const { out, err } = await inLab('get');
  expect(err).toBe('');
  expect(out.split('\n')[0]?.split(/ +/).join(' ')).toBe(
    'NAME KIND STATE READY RESTARTS AGE CAUSE ACCELERATORS',
  );
  expect(rows(out).slice(1)).toEqual([
    'crash Running CrashLoop 4',
    'fine Running Healthy 2',
    'hang Running NoProgress 16',
    'unplaced Created Unschedulable 64',
  ]);
  for (const [name, , cause] of rows(out)
    .slice(1)
    .map((row) => row.split(' ')))
    expect((await inLab(`why ${name} -o jsonpath={.cause}`)).out).toBe(cause);
  expect((await inLab('get -o wide')).out).toMatch(/^NAME.* AGE +MESSAGE +CAUSE +ACCELERATORS\n/);
});

test('get --stuck filters every format, and its JSON is still the objects', async () => {
  const names = await inLab('get --stuck -o name --sort-by accelerators');
  expect(names.out).toBe(
    ['crash', 'hang', 'unplaced'].map((name) => `jaxjob.kubeflow.org/${name}\n`).join(''),
  );
  const { items } = JSON.parse((await inLab('get crash --stuck -o json')).out);
  expect(items).toEqual([expect.objectContaining({ spec: (await lab.find(Jobs, 'crash')).spec })]);
  expect(JSON.parse((await inLab('get fine --stuck -o json')).out).items).toEqual([]);
  expect(await inLab('get fine --stuck')).toMatchObject({
    out: '',
    err: expect.stringContaining('Nothing is stuck'),
  });
});

test('why lists the jobs that need attention, those that hold most accelerators first', async () => {
  const { out, code } = await inLab('why');
  expect(code).toBe(2);
  expect(out).toContain(`3 of 4 in namespace ${lab.namespace} need attention.`);
  expect(out.match(/jaxjob\/\w+: .*/g)).toEqual([
    'jaxjob/hang: NoProgress (holds 16 of 16 accelerators)',
    'jaxjob/crash: CrashLoop (holds 4 of 4 accelerators)',
    'jaxjob/unplaced: Unschedulable (holds 0 of 64 accelerators)',
  ]);
  expect(out).toContain(
    `insufficient nvidia.com/gpu.\n    kubectl muster why -n ${lab.namespace} jaxjob/unplaced\n`,
  );
  expect((await inLab('why --all -o jsonpath={.items[*].name}')).out).toBe('hang crash unplaced fine');
  expect(await inLab('why -l team=none')).toMatchObject({
    out: expect.stringContaining('Nothing found'),
    code: 0,
  });
  expect(await inLab('why crash -A')).toMatchObject({
    err: expect.stringContaining('-A selects many'),
    code: 1,
  });
});

test("with one namespace's read permissions, why -A shows that namespace and says what it could not see", async () => {
  const read = (apiGroups: string[], resources: string[]) => ({
    apiGroups,
    resources,
    verbs: ['get', 'list', 'watch'],
  });
  const rules = [read(['kubeflow.org', 'uniffle.apache.org'], ['*']), read([''], ['pods', 'events'])];
  await grant(env.client, 'viewer', rules, lab.namespace);
  const viewer = await env.cluster.kubeconfigFor('viewer');
  const { namespace, items, unseen } = JSON.parse((await inLab('why -A -o json', viewer)).out);
  expect(namespace).toBe(lab.namespace);
  expect(items.map(({ cause }) => cause)).toEqual(['CrashLoop', 'Unschedulable']);
  expect(unseen).toEqual(
    expect.arrayContaining(
      [`namespaces other than ${lab.namespace}`, 'nodes', 'the logs of some pods'].map((what) => ({
        what,
        why: 'forbidden',
      })),
    ),
  );
  const watched = watch(lab.namespace, 'get -w', viewer);
  await eventually(() => expect(rows(watched.out)).toContain('crash Running CrashLoop 4'));
  expect(watched.err).toMatch(/without nodes \(forbidden\)[^]*The logs of 2 running jobs were not read/);
  expect(await inLab('get -A', viewer)).toMatchObject({ out: '', code: 1 });
});

test('makes the same requests for 130 jobs as for 25, and reads the logs of the largest first', async () => {
  const [namespace, own] = await Promise.all([env.createNamespace(), proxyWithLogs()]);
  const addHealthy = (from: number, to: number) =>
    Promise.all(Array.from({ length: to - from }, (_, at) => storeRunning(namespace, `j${from + at}`)));
  const requestsOf = async (line: string, isWatch = false) => {
    own.requests.length = 0;
    if (isWatch) {
      const seen = watch(namespace, line, own.kubeconfig);
      await eventually(() => expect(seen.out).toContain('hang'));
      await stops.pop()?.();
    } else await muster(namespace, line, own.kubeconfig);
    // A watch goes on to probe and to read logs again, as often as time allows.
    const counted = own.requests.filter(({ path }) => !isWatch || /\/(pods|jaxjobs)$/.test(path));
    return counted
      .filter((each) => !each.isWatch)
      .map(({ path }) => path.replace(/\/j\d+-/, '/j-'))
      .sort();
  };
  const measure = async () => [
    await requestsOf('get'),
    await requestsOf('why'),
    await requestsOf('get -w', true),
  ];
  await addHealthy(0, 22);
  await Promise.all([
    storeRunning(namespace, 'hang', 8),
    storeRunning(namespace, 'quiet', 4),
    storeRunning(namespace, 'crash'),
  ]);
  await setWaiting(namespace, 'crash-worker-1', 'CrashLoopBackOff');
  const small = await measure();
  await addHealthy(22, 127);
  expect(await measure()).toEqual(small);

  const { out } = await muster(namespace, 'why', own.kubeconfig);
  expect(out).toMatch(
    /Stuck\n.*hang: NoProgress[^]*crash: CrashLoop[^]*Silent.*\n.*quiet: Healthy \(for 60m/,
  );
  expect(out).toContain('The logs of 109 running jobs were not read');
});

test('get --stuck --watch follows a job in and out, says when it is cut off, and catches up', async () => {
  const [namespace, own] = await Promise.all([env.createNamespace(), proxyWithLogs()]);
  await Promise.all([storeRunning(namespace, 'a'), storeRunning(namespace, 'b')]);
  const seen = watch(namespace, 'get --stuck -w --no-headers', own.kubeconfig);
  const expected: string[] = [];
  const shows = (row: string) => (
    expected.push(row),
    eventually(() => expect(rows(seen.out)).toEqual(expected))
  );
  await setWaiting(namespace, 'a-worker-0', 'ImagePullBackOff');
  await shows('a Running ImagePull 4');
  await setWaiting(namespace, 'a-worker-0', undefined);
  await shows('a Running Healthy 4');

  // The watch stays open and delivers nothing, as when packets are dropped.
  own.pauseWatch('pods');
  const reconnect = own.on('GET', '/api/v1', async () => 'cut', Infinity);
  await eventually(() => expect(seen.err).toContain('The rows may be out of date: '));
  await setWaiting(namespace, 'b-worker-0', 'CrashLoopBackOff');
  reconnect();
  await shows('b Running CrashLoop 4');
  expect(seen.err).toContain('The API server can be read again.');
});
