import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { Pods, Services } from '@muster/kube-client';
import { frameworks, trainingRules } from '@muster/training-job-controller';
import { grant, TRAINING_USER } from '../clusters/rbac.fixture.ts';
import { startWithCrds } from '../clusters/start.fixture.ts';
import { schemalessCrd } from './crds.fixture.ts';
import { job, jobsOf } from './jobs.fixture.ts';
import { forceReconcile } from './metrics.fixture.ts';
import { conditionsOf } from './scenario.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';

// A cluster as the operator may find it: some kinds missing, one at another version, and no validation.
const served = [
  jobsOf('JAXJob'),
  jobsOf('PaddleJob'),
  jobsOf('MXJob'),
  { ...jobsOf('MPIJob'), apiVersion: 'kubeflow.org/v1alpha2' },
];
const env = new TrainingEnv(() => startWithCrds(served.map(schemalessCrd).join('')));
beforeAll(() => grant(env.client, TRAINING_USER, trainingRules(frameworks)));

/** Runs an operator that must exit with an error, and returns the lines that it wrote other than info logs. */
async function errorLines(args: string[], kubeconfig?: string): Promise<string[]> {
  const operator = await env.startOperator({ args, waitForReady: false }, kubeconfig);
  expect((await operator.exited).code).toBeGreaterThan(0);
  expect(operator.logs()).not.toMatch(/\bat .*:\d+:\d+/);
  return operator
    .logs()
    .trimEnd()
    .split('\n')
    .filter((line) => !line.includes('"level":"info"'));
}

test.concurrent.each([
  ['an unknown flag', ['--leader-elekt'], /leader-elekt/],
  ['an unknown kind', ['--enable-scheme=CaffeJob'], /CaffeJob.*PyTorchJob|PyTorchJob.*CaffeJob/],
  ['a named kind whose CRD is missing', ['--enable-scheme=tfjob'], /tfjob/i],
  [
    'a named kind at another version',
    ['--enable-scheme=mpijob'],
    /MPIJob \(kubeflow.org\/v1 or kubeflow.org\/v2beta1\)/,
  ],
  [
    "Volcano's missing CRD",
    ['--enable-scheme=jaxjob', '--gang-scheduler-name=volcano'],
    /scheduling\.volcano\.sh/,
  ],
  [
    "scheduler-plugins' missing CRD",
    ['--enable-scheme=jaxjob', '--gang-scheduler-name=other'],
    /scheduling\.x-k8s\.io/,
  ],
])('exits with a one-line error on %s', async (_, args, cause) => {
  expect(await errorLines(args)).toEqual([expect.stringMatching(cause)]);
});

test.concurrent('exits on a missing PodGroup CRD also when no kind is named', async () => {
  expect((await errorLines(['--gang-scheduler-name=volcano'])).at(-1)).toMatch(/scheduling\.volcano\.sh/);
});

test.concurrent.each([
  ['missing', undefined],
  ['not-yaml', 'clusters: [\n  - {'],
  ['empty', ''],
])('exits with a one-line error on a kubeconfig that is %s', async (name, text) => {
  const file = join(env.cluster.directory, name);
  if (text !== undefined) writeFileSync(file, text);
  expect(await errorLines([], file)).toEqual([expect.stringContaining(file)]);
});

test.concurrent('exits with a one-line error when it has no RBAC permissions', async () => {
  const kubeconfig = await env.cluster.kubeconfigFor('nobody');
  expect(await errorLines(['--enable-scheme=jaxjob'], kubeconfig)).toEqual([
    expect.stringMatching(/cannot list jaxjobs.*nobody/),
  ]);
});

test.concurrent('skips each kind that is not served, with a line, and runs the others', async () => {
  const s = await env.submit(job('JAXJob', { Worker: 1 }));
  const operator = await env.startOperatorFor(s);
  await s.exitPod('j-worker-0', 0);
  await s.reaches('Succeeded');

  const skips = operator
    .logs()
    .split('\n')
    .filter((line) => /skip/i.test(line));
  expect(skips).toHaveLength(4);
  for (const kind of [/tfjob/i, /pytorchjob/i, /xgboostjob/i, /mpijob/i])
    expect(skips).toContainEqual(expect.stringMatching(kind));
});

test.concurrent('fails each invalid stored job alone, naming the field', async () => {
  const empty = { template: { spec: { containers: [] } } };
  const invalid = [
    [job('JAXJob', { Worker: empty }, {}, 'no-containers'), /containers/],
    [job('MXJob', { Worker: empty }, {}, 'mxnet'), /containers/],
    [job('PaddleJob', { Master: 1 }, { elasticPolicy: {} }, 'no-workers'), /Worker/],
    [job('JAXJob', { Worker: -1 }, {}, 'negative'), /replicas/],
    [job('JAXJob', {}, { jaxReplicaSpecs: 'text' }, 'not-a-map'), /jaxReplicaSpecs/],
    [job('JAXJob', { Worker: 1 }, {}, 'a'.repeat(60)), /63/],
  ] as const;
  const s = await env.submit(job('JAXJob', { Worker: 1 }));
  const stored = await Promise.all(
    invalid.map(async ([manifest, field]) => [await s.submitAnother(manifest), field] as const),
  );
  await env.startOperatorFor(s);

  for (const [each, field] of stored) {
    const reason = `${each.manifest.kind}FailedValidation`;
    const { status } = await each.reaches('Failed');
    expect(status?.conditions?.at(-1)).toMatchObject({ reason, message: expect.stringMatching(field) });
    expect(status?.completionTime).toBeDefined();
    await each.event('Warning', reason);
  }
  await s.hasReplicas(['j-worker-0']);
  await s.exitPod('j-worker-0', 0);
  await s.reaches('Succeeded');
});

test.concurrent(
  'lets a running job with an unknown clean-up policy finish, and deletes nothing',
  async () => {
    const s = await env.submit(job('JAXJob', { Worker: 1 }));
    const operator = await env.startOperatorFor(s);
    const uids = await s.hasReplicas(['j-worker-0']);
    await s.runPods('j-worker-0');
    await s.reaches('Running');

    await s.edit({ runPolicy: { cleanPodPolicy: 'none' } });
    await forceReconcile(operator, s);
    expect(conditionsOf(await s.job()).at(-1)).toBe('Running=True JAXJobRunning');
    await s.exitPod('j-worker-0', 0);
    await s.reaches('Succeeded');
    await forceReconcile(operator, s);

    expect(await s.uids(Pods)).toEqual(uids);
    expect(await s.list(Services)).toHaveLength(1);
  },
);
