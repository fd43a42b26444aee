import { beforeAll, expect, test } from '@jest/globals';
import { Deployments, Namespaces } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { grant } from '../clusters/rbac.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const env = new TrainingEnv();
let lab: Scenario;
let bothRunFrom: number;
let oneRunsFrom: number;
const muster = (line: string, namespace = lab.namespace) =>
  invoke([...line.split(' '), '--kubeconfig', env.cluster.kubeconfig, '-n', namespace]);
const json = async (line: string) => JSON.parse((await muster(`${line} -o json`)).out);
const annotate = (annotations: object) =>
  env.client.patch(
    Namespaces,
    { name: lab.namespace },
    { type: 'merge', body: { metadata: { annotations } } },
  );

/** Resolves to the second from which the job has run with that many accelerators. */
const runsForASecondWith = (accelerators: number) =>
  eventually(`a second of running with ${accelerators} accelerators`, async () => {
    const { time } = await lab.record();
    expect(time).toMatchObject({ phase: 'running', accelerators });
    expect(Date.now() - Date.parse(time.since)).toBeGreaterThanOrEqual(1000);
    return Date.parse(time.since) / 1000;
  });

const FLAGS = [
  '--job-default=stall-timeout=1h',
  '--job-default=backoff-limit=9',
  '--job-default=clean-pod-policy=Running',
];

beforeAll(async () => {
  const container = { resources: { limits: { 'nvidia.com/gpu': '4' } } };
  lab = await env.prepare(
    job('JAXJob', { Worker: { replicas: 2, container } }, { runPolicy: { cleanPodPolicy: 'None' } }, 'gpt'),
  );
  await annotate({ 'muster/backoff-limit': '2' });
  // Nothing runs this Deployment. It describes the operator that is started below, as the chart's would.
  const labels = { 'app.kubernetes.io/name': 'muster', 'app.kubernetes.io/component': 'training-operator' };
  const containers = [
    { name: 'training-operator', image: 'muster:1', args: [`--namespace=${lab.namespace}`, ...FLAGS] },
  ];
  const template = { metadata: { labels }, spec: { containers } };
  const spec = { replicas: 0, selector: { matchLabels: labels }, template };
  await lab.create(Deployments, { metadata: { name: 'operator', labels }, spec });
  env.onClose(() => lab.delete(Deployments, 'operator'));
  const rules = [{ apiGroups: ['kubeflow.org'], resources: ['*'], verbs: ['get', 'list'] }];
  await Promise.all([
    env.startOperatorFor(lab, { args: FLAGS }),
    grant(env.client, 'ursula', rules, lab.namespace),
  ]);

  await lab.submit();
  await lab.runPods('gpt-worker-0', 'gpt-worker-1');
  // Pods never exit at the same moment, so the job is given a known time with one of them left.
  bothRunFrom = await runsForASecondWith(8);
  await lab.exitPod('gpt-worker-1', 0);
  oneRunsFrom = await runsForASecondWith(4);
  await lab.exitPod('gpt-worker-0', 0);
  await lab.reaches('Succeeded');
});

test('status and usage give the same account, which adds up to the wall time', async () => {
  const { metadata, status } = await lab.job();
  const finishedAt = Date.parse(status.completionTime) / 1000;
  const wall = finishedAt - Date.parse(metadata.creationTimestamp) / 1000;
  const [{ time, accelerators }, usage] = await Promise.all([json('status gpt'), json('usage gpt')]);
  expect(accelerators).toEqual({ 'nvidia.com/gpu': 8 });
  expect(time.wallSeconds).toBe(wall);
  expect(usage.total.seconds).toMatchObject({ ...time.seconds, total: wall, lost: 0, unknown: 0 });
  expect(time.seconds.running).toBe(finishedAt - bothRunFrom);
  expect(usage.total.acceleratorSeconds.running).toBe(
    8 * (oneRunsFrom - bothRunFrom) + 4 * (finishedAt - oneRunsFrom),
  );
  expect((await muster('status gpt')).out).toMatch(
    /Uses +8 nvidia.com\/gpu[^]*ACCELERATOR-HOURS[^]*^running +\d+s/m,
  );
});

test("usage -A shows one namespace's user their own, and says so", async () => {
  const { out, err, code } = await muster('usage -A --by namespace --as ursula');
  expect(out).toMatch(
    new RegExp(`^NAMESPACE +JOBS .*\n${lab.namespace} +1 .*\n\nTimes are accelerator-hours`),
  );
  expect(out).toMatch(/since a checkpoint is not known[^]*Only jobs that still exist/);
  expect(err).toContain(`could not see namespaces other than ${lab.namespace}`);
  expect(code).toBe(0);
  expect(await muster('usage gpt2')).toMatchObject({
    code: 4,
    err: expect.stringContaining('did you mean jaxjob/gpt'),
  });
});

test('defaults shows what the operator gave the job, which status shows even once they have changed', async () => {
  const expected = [
    { key: 'muster/stall-timeout', value: '1h', source: 'installation' },
    { key: 'muster/backoff-limit', value: '2', source: 'namespace' },
    { key: 'muster/clean-pod-policy', value: 'Running', source: 'installation' },
  ];
  expect(await json('defaults')).toMatchObject({ defaults: expected, problems: [], unseen: [] });

  await annotate({ 'muster/backoff-limit': 'many', 'muster.io/active-deadline': '1h' });
  const { out, err, code } = await muster('defaults');
  expect(out).toMatch(/muster\/backoff-limit +installation +9/);
  expect(err).toContain('[muster/backoff-limit] must be off or a whole number from 0, not "many"');
  expect(err).toContain('has no effect; did you mean muster/active-deadline?');
  expect(code).toBe(2);
  expect((await muster('defaults -A')).out).toMatch(
    new RegExp(`^${lab.namespace} +muster/stall-timeout +installation +1h`, 'm'),
  );

  expect((await json('status gpt')).defaults).toMatchObject(expected);
  expect((await muster('describe gpt')).out).toMatch(
    /clean-pod-policy +installation \(unused: the job sets its own\)[^]*Run policy[^]*backoffLimit +2/,
  );
});

test('defaults says what it could not see, and refuses a namespace that does not exist', async () => {
  const { err, code } = await muster('defaults -A --as ursula');
  expect(err).toMatch(
    /No defaults were seen[^]*namespaces other than[^]*defaults of namespace[^]*installation's defaults/,
  );
  expect(code).toBe(0);
  expect(await muster('defaults', 'nowhere')).toMatchObject({
    code: 4,
    err: expect.stringContaining("no namespace named 'nowhere'"),
  });
});
