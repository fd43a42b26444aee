import { beforeAll, expect, test } from '@jest/globals';
import { adopt, ownerOf, perform, release } from '@muster/controller-runtime';
import { ConfigMaps, Pods, Services } from '@muster/kube-client';
import { eventually, startAdmissionWebhook } from '@muster/local-cluster';
import { TRAINING_USER } from '../clusters/rbac.fixture.ts';
import { invoke } from '../command-line/invoke.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { job, LABEL, workers } from '../training/jobs.fixture.ts';

const env = new TrainingEnv('exclusive');
beforeAll(() => env.startOperator());

const jax = (worker, runPolicy = {}) => job('JAXJob', { Worker: worker }, { runPolicy });

async function webhookFor({ namespace }, options) {
  const webhook = await startAdmissionWebhook(env.cluster, { namespaces: [namespace], ...options });
  env.onClose(() => webhook.stop());
  return webhook;
}

const refuseOperator = ({ userInfo }) => (userInfo.username === TRAINING_USER ? { refuse: 'frozen' } : {});
const messageOf = async (scenario) => (await scenario.job()).status?.conditions?.at(-1)?.message;
const why = async ({ namespace }) =>
  (await invoke(['why', 'j', '-n', namespace, '--kubeconfig', env.cluster.kubeconfig])).out;

/** Waits until the status, a Warning event and `why` all have this text. */
async function isNamed(scenario, text, reason, cause) {
  await eventually(`the wait "${text}" to be named`, async () => {
    expect((await messageOf(scenario)).split(' Waiting: ')[1]).toContain(text);
    expect((await scenario.event('Warning', reason)).message).toContain(text);
    const answer = await why(scenario);
    expect([answer.split('\n')[0], answer]).toEqual([`jaxjob/j: ${cause}`, expect.stringContaining(text)]);
  });
}

const REFUSALS = [
  [
    'a policy webhook refuses updates',
    'frozen',
    (scenario) =>
      webhookFor(scenario, { resources: ['jaxjobs'], operations: ['UPDATE'], answer: refuseOperator }),
  ],
  [
    'the annotations are nearly full',
    'Too long',
    (scenario) =>
      scenario.patch(scenario.jobs, 'j', { metadata: { annotations: { a: 'x'.repeat(256 * 1024 - 200) } } }),
  ],
];

test.concurrent.each(REFUSALS)(
  'when %s, a failed replica fails the job, which is cleaned up',
  async (_, __, refuse) => {
    const scenario = await env.submit(jax(2, { cleanPodPolicy: 'All' }));
    await scenario.runPods(...workers(2));
    await refuse(scenario);
    await scenario.exitPod('j-worker-1', 3);
    await scenario.reaches('Failed');
    await scenario.hasReplicas([]);
    expect((await scenario.job()).metadata.annotations['muster/record']).not.toContain('history');
    expect(await why(scenario)).toContain('exit code 3');
  },
);

test.concurrent.each(REFUSALS)(
  'when %s, a replacement waits for the record, and says so',
  async (_, text, refuse) => {
    const scenario = await env.submit(jax({ replicas: 2, restartPolicy: 'ExitCode' }));
    await scenario.runPods(...workers(2));
    const refusal = await refuse(scenario);
    const failed = await scenario.exitPod('j-worker-1', 137);
    await isNamed(scenario, text, 'FailedUpdate', 'WriteRefused');
    expect((await scenario.uids(Pods))['j-worker-1']).toBe(failed);

    refusal.answerWith?.({});
    await scenario.patch(scenario.jobs, 'j', { metadata: { annotations: { a: null } } });
    await scenario.find(Pods, 'j-worker-1', failed);
    await eventually('the wait to go', async () =>
      expect(await messageOf(scenario)).not.toContain('Waiting'),
    );
  },
);

test.concurrent('a status that is refused is named by an event and by why', async () => {
  const scenario = await env.prepare(jax(1));
  await webhookFor(scenario, {
    resources: ['jaxjobs/status'],
    operations: ['UPDATE'],
    answer: refuseOperator,
  });
  await scenario.submit();
  await scenario.event('Warning', 'FailedUpdateStatus');
  expect(await why(scenario)).toMatch(/WriteRefused[^]*frozen/);
});

test.concurrent.each([
  ['operator-name', { op: 'remove' }],
  ['replica-type', { op: 'replace', value: 'other' }],
])('a webhook that changes the label %s is named, and a deadline fires', async (label, change) => {
  const scenario = await env.prepare(jax(20));
  const path = `/metadata/labels/${LABEL.replace('/', '~1')}${label}`;
  const webhook = await webhookFor(scenario, { answer: { patch: [{ ...change, path }] } });
  await scenario.submit();
  await isNamed(scenario, label, 'FailedCreatePod', 'CreationRefused');
  await scenario.edit({ runPolicy: { activeDeadlineSeconds: 1 } });
  await scenario.reaches('Failed');
  await scenario.hasExactly(Pods, []);
  // The first rewritten pod ends each batch, so the last replica is never tried.
  expect(webhook.requests.map(({ name }) => name)).not.toContain('j-worker-19');
});

test.concurrent("the status gives the API server's refusal of a mount with no volume", async () => {
  const scenario = await env.submit(
    jax({ container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] } }),
  );
  await isNamed(scenario, 'Not found: "data"', 'FailedCreatePod', 'CreationRefused');
});

test.concurrent('pods that the kubelet keeps rejecting back off', async () => {
  const scenario = await env.submit(jax({ restartPolicy: 'OnFailure' }));
  let uid;
  for (let rejected = 0; rejected < 6; rejected += 1) {
    await scenario.find(Pods, 'j-worker-0', uid);
    uid = await scenario.setPodStatus('j-worker-0', { phase: 'Failed', reason: 'UnexpectedAdmissionError' });
  }
  await isNamed(scenario, 'j-worker-0 keeps failing', 'BackOff', 'KeepsFailing');
  expect(await why(scenario)).toContain('UnexpectedAdmissionError');
});

test.concurrent('a pod that a finalizer holds is named', async () => {
  const scenario = await env.submit(jax({ restartPolicy: 'ExitCode' }));
  await scenario.runPods('j-worker-0');
  await scenario.patch(Pods, 'j-worker-0', { metadata: { finalizers: ['example.com/hold'] } });
  const held = await scenario.exitPod('j-worker-0', 137);
  await isNamed(scenario, 'example.com/hold', 'StuckTerminating', 'StuckTerminating');
  await scenario.patch(Pods, 'j-worker-0', { metadata: { finalizers: null } });
  await scenario.find(Pods, 'j-worker-0', held);
});

test.concurrent('suspending a job of 500 replicas lets only the creates in flight finish', async () => {
  const scenario = await env.prepare(jax(500));
  const answer = () => (webhook.requests.length > 3 ? { hang: true } : {});
  const webhook = await webhookFor(scenario, { timeoutSeconds: 30, answer });
  await scenario.submit();
  await eventually('four creates to hang', () => expect(webhook.pending.size).toBe(4));
  await scenario.edit({ runPolicy: { suspend: true } });
  // The operator's watch delivers changes in order, so once it has served this job it has seen the suspension.
  await (await env.submit(jax(1))).hasReplicas(workers(1));
  webhook.answerWith({});
  await scenario.reaches('Suspended');
  await scenario.hasExactly(Pods, []);
  expect([webhook.requests.length, await scenario.list(Services)]).toEqual([7, []]);
});

test.concurrent('a custom resource is adopted and released, and keeps its other owners', async () => {
  const scenario = await env.submit(jax(1, { managedBy: 'kueue.x-k8s.io/multikueue' }));
  const [owner, other] = await Promise.all(
    ['owner', 'other'].map(async (name) =>
      ownerOf(ConfigMaps, await scenario.create(ConfigMaps, { metadata: { name } })),
    ),
  );
  const { namespace, ...reference } = other;
  const child = await scenario.patch(scenario.jobs, 'j', { metadata: { ownerReferences: [reference] } });
  const ownersAfter = async (action) =>
    (await perform(env.client, action)).object.metadata.ownerReferences.map(({ name }) => name);
  expect(await ownersAfter(adopt(scenario.jobs, child, owner))).toEqual(['other', 'owner']);
  expect(await ownersAfter(release(scenario.jobs, child, owner))).toEqual(['other']);
});
