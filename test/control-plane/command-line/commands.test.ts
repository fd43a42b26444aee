import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { RemoteShuffleService, type ShuffleService } from '@muster/crd-schema';
import { type Resource, Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { parseAllDocuments } from 'yaml';
import { grant } from '../clusters/rbac.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { DENO, startPlugin } from './plugin.fixture.ts';

const env = new TrainingEnv();
const startIn = ({ namespace }: Scenario, line: string, kubeconfig = env.cluster.kubeconfig) =>
  startPlugin(kubeconfig, ['-n', namespace, ...line.split(' ')]);
const muster = (...args: Parameters<typeof startIn>) => startIn(...args).ended;
const refusal = (code: number, text: string) => ({ out: '', err: expect.stringContaining(text), code });
const cells = (out: string) =>
  out
    .trimEnd()
    .split('\n')
    .map((line) => line.split(/ {3,}/).slice(0, 5).join(' '));

let lab: Scenario;
beforeAll(async () => {
  lab = await env.submit(job('PyTorchJob', { Master: 1, Worker: 2 }, {}, 'mnist'));
  const twins = [
    await lab.submitAnother(job('TFJob', { Worker: 1 }, {}, 'twin')),
    await lab.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'twin')),
  ];
  await env.startOperatorFor(lab);
  await lab.runPods('mnist-master-0', 'mnist-worker-1');
  await lab.reaches('Running');
  await lab.counts('Worker', { active: 1 });
  await Promise.all(twins.map((twin) => twin.reaches('Created')));
});

it.each([
  ['Node', []],
  ['Deno', DENO],
])('lists all kinds in one table under %s', async (_, runtime) => {
  const { out, err } = await startPlugin(env.cluster.kubeconfig, ['get', '-n', lab.namespace], runtime).ended;
  expect(err).toBe('');
  expect(cells(out)).toEqual([
    'NAME KIND STATE READY RESTARTS',
    'mnist PyTorchJob Running 2/3 0',
    'twin JAXJob Created 0/1 0',
    'twin TFJob Created 0/1 0',
  ]);
});

it('finds an object by any spelling, suggests near names, and lists the kinds of an ambiguous one', async () => {
  const [spelt, near, ambiguous] = await Promise.all([
    muster(lab, '-o json get TFJobs.kubeflow.org twin'),
    muster(lab, 'status mnsit'),
    muster(lab, 'status twin'),
  ]);
  expect(JSON.parse(spelt.out)).toMatchObject({ kind: 'TFJob', metadata: { name: 'twin' } });
  expect(near).toEqual(refusal(4, 'did you mean pytorchjob/mnist?'));
  expect(ambiguous).toEqual(refusal(1, 'tfjob/twin and jaxjob/twin'));
  // Completion offers nothing if the API server is slow to answer, as it may be on a busy machine.
  await eventually('completion to offer the job', async () => {
    const { out } = await startPlugin(env.cluster.kubeconfig, [
      '__complete',
      'logs',
      '-n',
      lab.namespace,
      'mn',
    ]).ended;
    expect(out).toBe('mnist\tPyTorchJob\n:4\n');
  });
});

it('works with permission to read one kind in one namespace, and says what it could not see', async () => {
  const rules = [
    { apiGroups: ['kubeflow.org'], resources: ['pytorchjobs'], verbs: ['get', 'list', 'watch'] },
  ];
  await grant(env.client, 'ada', rules, lab.namespace);
  const ada = await env.cluster.kubeconfigFor('ada');
  const [listed, status, suspended] = await Promise.all([
    muster(lab, 'get', ada),
    muster(lab, 'status mnist', ada),
    muster(lab, 'suspend mnist', ada),
  ]);
  expect(cells(listed.out).slice(1)).toEqual(['mnist PyTorchJob Running 2/3 0']);
  expect(listed.err).toContain('you may not list tfjobs, ');
  expect(status).toEqual({
    out: expect.stringMatching(/Worker +1\/2/),
    err: expect.stringContaining('list pods'),
    code: 0,
  });
  expect(suspended).toEqual(refusal(1, 'you may not patch pytorchjobs'));
});

it('restarts, suspends and resumes, and warns when Kueue manages the job', async () => {
  const manifest = job('JAXJob', { Worker: 1 });
  manifest.metadata.labels = { 'kueue.x-k8s.io/queue-name': 'gpus' };
  const run = await env.submit(manifest);
  await env.startOperatorFor(run);
  expect(await muster(run, 'restart j')).toEqual({ out: 'jaxjob/j restart requested\n', err: '', code: 0 });
  expect((await run.job()).metadata.annotations?.['muster/restart-requested']).toMatch(/^\S{1,100}$/);
  expect((await muster(run, 'suspend j')).err).toContain('Kueue queue gpus');
  const [reached, late, restart] = await Promise.all(
    ['wait j --for suspended', 'wait j --timeout 0', 'restart j'].map((line) => muster(run, line)),
  );
  expect([reached?.code, late?.code]).toEqual([0, 3]);
  expect(restart).toEqual(refusal(1, 'it is suspended'));
  expect((await muster(run, 'resume jaxjob/j')).out).toBe('jaxjob/j resumed\n');
  expect((await run.job()).spec.runPolicy).toMatchObject({ suspend: false });
});

it('asks for a drain and waits for its end, but only of a shuffle server', async () => {
  const run = await env.prepare(job('JAXJob', { Worker: 1 }));
  const services: Resource<ShuffleService> = RemoteShuffleService;
  const text = readFileSync(new URL('../../../docs/examples/shuffle.yaml', import.meta.url), 'utf8');
  const example = parseAllDocuments(text).at(-1)?.toJS();
  await run.create(services, { ...example, metadata: { name: 's' } });
  const name = 'rss-shuffle-server-s-0';
  await run.create(Pods, {
    metadata: {
      name,
      labels: { app: 'rss-shuffle-server-s', 'uniffle.apache.org/shuffle-server': 'true' },
      annotations: { 'uniffle.apache.org/rss-name': 's' },
    },
    spec: { containers: [{ name: 'rss-shuffle-server', image: 'rss:1' }] },
  });
  const drains = [
    { pod: name, cause: 'Request', step: 'Emptying', since: '2026-03-01T10:00:00Z', waitingFor: 'an app' },
  ];
  await run.patch(services, 's', { status: { phase: 'Running', drains } }, 'status');

  const draining = startIn(run, `drain ${name} --wait`);
  const [status, other] = await Promise.all([
    muster(run, 'status rss/s'),
    muster(lab, 'drain mnist-master-0'),
  ]);
  expect(status.out).toMatch(/Server +0\/\d[^]*Pending[^]*Emptying \(step 3 of 6\)/);
  expect(other).toEqual(refusal(1, 'not a shuffle server'));
  await eventually(() => expect(draining.seen.err).toContain('waiting for an app'));
  expect((await run.find(Pods, name)).metadata.annotations?.['muster/drain']).toBe('true');
  await run.delete(Pods, name);
  await run.patch(services, 's', { status: { drains: null } }, 'status');
  expect(await draining.ended).toMatchObject({
    out: expect.stringContaining(`pod/${name} drained`),
    code: 0,
  });
});

it('says in one line that the API server cannot be reached', async () => {
  const proxy = await env.proxy();
  proxy.close();
  const { err, code } = await muster(lab, 'get', proxy.kubeconfig);
  expect({ err, code }).toEqual({ err: expect.stringMatching(/^error: cannot reach \S+ .*\n$/), code: 1 });
});

describe('when the API server restarts', () => {
  const env = new TrainingEnv('exclusive');
  const start = (scenario: Scenario, line: string) => startIn(scenario, line, env.cluster.kubeconfig);

  it('watches and waits through a restart of the API server, and names the replica that failed', async () => {
    const run = await env.submit(job('JAXJob', { Worker: 2 }));
    await env.startOperatorFor(run);
    const [waiting, watching] = [start(run, 'wait j'), start(run, 'get -w')];
    await run.runPods('j-worker-0', 'j-worker-1');
    await eventually(() => expect(waiting.seen.err).toContain('jaxjob/j is Running, 2/2 running'));
    await eventually(() => expect(cells(watching.seen.out)).toContain('j JAXJob Running 2/2 0'));
    // An API server that is starting denies every request for a moment, which `env` would take for a missing permission.
    await env.stopOperators();
    await env.cluster.restartApiServer({
      whileDown: () => eventually(() => expect(watching.seen.err).toContain('The rows may be out of date')),
    });
    await eventually(() => run.exitPod('j-worker-1', 3));
    await env.startOperatorFor(run);

    expect(await waiting.ended).toEqual(refusal(2, 'error: jaxjob/j failed'));
    await eventually(() => expect(cells(watching.seen.out)).toContain('j JAXJob Failed 1/2 0'));
    // That would be a diagnosis made before the pods' informer had reconnected.
    expect(watching.seen.out).not.toContain('Unknown');
    watching.child.kill('SIGINT');
    expect((await watching.ended).code).toBe('SIGINT');
    const [status, restart] = await Promise.all([
      start(run, 'status j').ended,
      start(run, 'restart j').ended,
    ]);
    expect(status.out).toMatch(/Error +1 +1 /);
    expect(restart).toEqual(refusal(1, 'it has failed'));
  });
});
