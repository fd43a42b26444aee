import { beforeAll, expect, test } from '@jest/globals';
import { Nodes, Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { grant } from '../clusters/rbac.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { job, type Job, type Kind, type Role } from '../training/jobs.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const env = new TrainingEnv();
const muster = (line: string) => invoke([...line.split(' '), '--kubeconfig', env.cluster.kubeconfig]);
const report = async (line: string) => JSON.parse((await muster(`${line} -n ${env.namespace} -o json`)).out);
/** Nodes are shared with other files. */
const node = (name: string) => `${env.namespace}-${name}`;

const GPU = { container: { resources: { limits: { 'nvidia.com/gpu': '4' } } } };
const WHOLE = { 'muster/restart-scope': 'job' };
const COUNTED = { 'muster/failure-rules': '[{action: Restart, reasons: [Evicted]}]' };

function manifest(name: string, kind: Kind, worker: Role, annotations = {}, spec = {}): Job {
  const built = job(kind, { Worker: { replicas: 2, ...GPU, ...worker } }, spec, name);
  return { ...built, metadata: { name, annotations } };
}

/** Runs a job's two workers on these nodes. */
async function start(built: Job, nodes: readonly string[]): Promise<Scenario> {
  const scenario = new Scenario(env.cluster, env.client, env.namespace, built);
  await scenario.submit();
  for (const [index, name] of nodes.entries()) {
    await scenario.bindPod(`${scenario.name}-worker-${index}`, node(name));
    await scenario.runPods(`${scenario.name}-worker-${index}`);
  }
  await scenario.counts('Worker', { active: 2 });
  return scenario;
}

beforeAll(async () => {
  await env.startOperatorFor(env, { args: ['--keep-failure-logs=false'] });
  for (const name of ['bad', 'drained', 'good']) {
    const status = { conditions: [{ type: 'Ready', status: name === 'bad' ? 'False' : 'True' }] };
    await env.client.create(Nodes, { metadata: { name: node(name) }, status });
    env.onClose(() => env.client.delete(Nodes, { name: node(name) }));
  }
});

test('says what a drain would do to each job, and kubectl drain then does that', async () => {
  const elastic = { elasticPolicy: { minReplicas: 1, maxReplicas: 2 } };
  const limit = (backoffLimit: number) => ({ runPolicy: { backoffLimit } });
  const scenarios = await Promise.all(
    [
      manifest('never', 'JAXJob', {}),
      manifest('saved', 'JAXJob', {}),
      manifest('single', 'JAXJob', { restartPolicy: 'OnFailure' }),
      manifest('whole', 'JAXJob', {}, WHOLE, limit(0)),
      manifest('counted', 'JAXJob', {}, { ...WHOLE, ...COUNTED }, limit(3)),
      manifest('spent', 'JAXJob', {}, { ...WHOLE, ...COUNTED }, limit(0)),
      manifest('elastic', 'PyTorchJob', {}, {}, elastic),
      manifest('dynamic', 'TFJob', {}, {}, { enableDynamicWorker: true }),
    ].map((each) => start(each, ['good', 'drained'])),
  );
  const command = `nodes ${node('drained')}`;
  const { out } = await muster(`${command} -n ${env.namespace}`);
  expect(out).toContain('It fails, because it has reached its backoff limit of 0.');
  expect(out).toContain('That uses a retry, which leaves 2 of 3.');
  const [, advice = ''] = /To save it +kubectl (annotate .* jaxjob\/saved .*)/.exec(out) ?? [];
  await env.cluster.kubectl(advice.split(' '));

  const { drain } = await report(command);
  expect(
    drain.map(({ name, outcome, retriesUsed, accelerators, savedBy }) => [
      name,
      outcome,
      retriesUsed,
      accelerators,
      savedBy?.outcome,
    ]),
  ).toEqual([
    ['counted', 'RestartJob', 1, 8, undefined],
    ['never', 'Fail', 0, 8, 'RestartJob'],
    ['saved', 'RestartJob', 0, 8, undefined],
    ['single', 'ReplacePods', 0, 4, undefined],
    ['spent', 'Fail', 0, 8, 'RestartJob'],
    ['whole', 'RestartJob', 0, 8, undefined],
    ['elastic', 'GoOn', 0, 4, undefined],
    ['dynamic', 'GoOn', 0, 4, undefined],
  ]);

  const draining = env.cluster.kubectl(['drain', node('drained')]);
  await Promise.all(
    scenarios.map(async (scenario) => {
      const [stays, evicted] = [`${scenario.name}-worker-0`, `${scenario.name}-worker-1`];
      const isGoing = async (pod: string) =>
        (await scenario.find(Pods, pod)).metadata.deletionTimestamp !== undefined;
      await eventually(`${evicted} to be evicted`, async () => expect(await isGoing(evicted)).toBe(true));
      const uid = await scenario.exitPod(evicted, 143);
      await scenario.finishDeletion(evicted);

      const { outcome, retriesUsed } = drain.find(({ name }) => name === scenario.name);
      if (outcome === 'Fail') await scenario.reaches('Failed');
      else if (outcome === 'RestartJob')
        await eventually(`${stays} to be restarted`, async () => expect(await isGoing(stays)).toBe(true));
      else {
        await scenario.find(Pods, evicted, uid);
        expect(await isGoing(stays)).toBe(false);
      }
      expect((await scenario.record()).replacements ?? 0).toBe(retriesUsed);
    }),
  );
  await draining;

  const after = await report(command);
  expect(after).toMatchObject({ status: 'Ready', cordoned: true, failures: 0, drain: [] });
  expect(new Set(after.incidents.map(({ notCountedBecause }) => notCountedBecause))).toEqual(
    new Set(['it was drained or evicted']),
  );
});

test('ranks a node by the jobs that failed first on it, with the permissions of one namespace too', async () => {
  await Promise.all(
    ['first', 'second'].map(async (name) => {
      const scenario = await start(manifest(name, 'JAXJob', {}), ['bad', 'bad']);
      await scenario.exitPod(`${name}-worker-1`, 139);
      await scenario.reaches('Failed');
    }),
  );
  const { out } = await muster('nodes');
  expect(out).toMatch(
    new RegExp(`^${node('bad')} +NotReady +2 +2 +Error=2 +\\d+s +2 +8 +\\S+/(first|second),`, 'm'),
  );
  expect((await report('nodes')).nodes.map(({ name }) => name)).toEqual([node('bad')]);
  const completed = await invoke(['__complete', 'nodes', '--kubeconfig', env.cluster.kubeconfig, node('b')]);
  expect(completed.out).toBe(`${node('bad')}\n:4\n`);

  await grant(
    env.client,
    'nadia',
    [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }],
    env.namespace,
  );
  const limited = await muster(`nodes ${node('bad')} -A -n ${env.namespace} --as nadia`);
  expect(limited.out).toContain('2 jobs failed first here');
  expect(limited.err).toMatch(/could not see namespaces other than[^]*could not see the node's status/);
  expect(limited.out).toMatch(/would do this in namespace \S+:\n\n\S+\/first: None/);
  expect(limited.code).toBe(0);
});

test('refuses a node that does not exist, and a name that would change the selector', async () => {
  expect(await muster(`nodes ${node('goood')}`)).toMatchObject({
    code: 4,
    err: expect.stringContaining(`did you mean ${node('good')}`),
  });
  expect(await muster('nodes a,status.phase=Running')).toMatchObject({
    code: 1,
    err: expect.stringContaining('is not the name of a node'),
  });
});
