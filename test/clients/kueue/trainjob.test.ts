import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { installChart } from '@muster/chart';
import { crdsYaml, trainerKinds } from '@muster/crd-schema';
import { FakeKubelet } from '@muster/fake-kubelet';
import { connect, type Connection } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import {
  type Cluster,
  eventually,
  installCrds,
  type Operator,
  type ProcessScope,
  startControlPlane,
  startOperator,
} from '@muster/local-cluster';
import { describeUnless } from '../skip.fixture.ts';
import { QueuedJob } from './job.fixture.ts';
import { shippedIntegrations, startKueue, WITHOUT_KUEUE } from './kueue.fixture.ts';
import { createShared, GPU, NODE, PLACEMENT, Queue, quotaOf, SPOT_SELECTOR } from './queue.fixture.ts';

jest.setTimeout(600_000);

const URGENT = { labels: { 'kueue.x-k8s.io/priority-class': 'urgent' } };
const HAS_QUOTA = { type: 'QuotaReserved', status: 'True' };
const HAS_NO_QUOTA = { type: 'QuotaReserved', status: 'False' };
const PODS_READY = { type: 'PodsReady', status: 'True' };

const namesOf = (pods: readonly Pod[]) => pods.map(({ metadata }) => metadata?.name).sort();
const uidsOf = (pods: readonly Pod[]) => pods.map(({ metadata }) => metadata?.uid);

/** A replicated job whose one container has its name and one GPU, which is all that the queues count. */
function replicatedJob(name: string, step: string, more: object = {}) {
  const resources = { requests: { [GPU]: '1' }, limits: { [GPU]: '1' } };
  const template = {
    spec: { restartPolicy: 'Never', containers: [{ name, image: 'trainer:1', resources }] },
  };
  const labels = { 'trainer.kubeflow.org/trainjob-ancestor-step': step };
  return { name, template: { metadata: { labels }, spec: { backoffLimit: 0, template } }, ...more };
}

const INITIALIZER = 'dataset-initializer';
const WITH_INITIALIZER = [
  replicatedJob(INITIALIZER, INITIALIZER),
  replicatedJob('node', 'trainer', { dependsOn: [{ name: INITIALIZER, status: 'Complete' }] }),
];

describeUnless(WITHOUT_KUEUE, 'Kueue with TrainJob', () => {
  let cluster: Cluster;
  let client: Connection;
  let kubelet: FakeKubelet;
  let operator: Operator;
  let kueue: ProcessScope;

  beforeAll(async () => {
    cluster = await startControlPlane();
    client = connect({ kubeconfig: cluster.kubeconfig });
    kubelet = new FakeKubelet(client, { nodeName: NODE });
    await installCrds(cluster, crdsYaml(trainerKinds), { serverSide: true });
    // The chart gives the stand-in for JobSet's CRD, and the runtimes. No pod of it runs on a control plane.
    const off = { enabled: false };
    const trainJobOperator = { enabled: true, jobSetCrd: true };
    await installChart(cluster, {
      values: { paused: true, trainJobOperator, trainingOperator: off, rssOperator: off },
    });
    kueue = await startKueue(cluster, shippedIntegrations());
    operator = await startOperator(cluster, { app: 'trainjob-operator' });
    await createShared(client);
  });

  afterAll(async () => {
    client?.close();
    await operator?.kill();
    await kueue?.close();
    await cluster?.stop();
  });

  /** Makes a TrainingRuntime, and resolves to the part of a job's spec that names it. */
  async function runtimeIn({ namespace }: Queue, spec: object) {
    const kind = 'TrainingRuntime';
    const runtime = {
      apiVersion: 'trainer.kubeflow.org/v1alpha1',
      kind,
      metadata: { namespace, name: 'own' },
      spec: { mlPolicy: { torch: {} }, template: { spec } },
    };
    await cluster.kubectl(['create', '--filename=-'], { input: JSON.stringify(runtime) });
    return { runtimeRef: { kind, name: 'own' } };
  }

  /** Kueue's webhook reads runtimes from a cache, and refuses a job whose runtime it has not seen yet. */
  const submit = (...args: Parameters<typeof QueuedJob.submitTrainJob>) =>
    eventually('Kueue to accept the job', () => QueuedJob.submitTrainJob(...args));

  /** Starts two new pods, and waits until Kueue has seen that they are ready. */
  async function run(job: QueuedJob, nodeSelector: object = PLACEMENT.nodeSelector) {
    const pods = await job.start(2);
    expect(pods.map(({ spec }) => spec?.nodeSelector)).toEqual([nodeSelector, nodeSelector]);
    await job.workload(PODS_READY);
    return pods;
  }

  async function stop(pods: readonly Pod[]) {
    for (const pod of pods) {
      await kubelet.exit(pod, 143);
      await kubelet.finishDeletion(pod);
    }
  }

  test('queues, admits, preempts, resumes and finishes a job, and frees its quota each time', async () => {
    const queue = await Queue.open(client, 'cycle', 2);
    const first = await submit(queue, 'first');
    for (const { spec } of await run(first)) expect(spec?.tolerations).toContainEqual(PLACEMENT.toleration);

    const job = await submit(queue, 'job');
    await job.waitForCondition('Suspended');
    const workload = await job.workload(HAS_NO_QUOTA);
    await queue.waitForUsage({ gpus: 2, pending: 1 });
    expect(await job.pods()).toEqual([]);

    await first.exit(0);
    const before = await run(job);
    await queue.waitForUsage({ gpus: 2, pending: 0 });
    // The SDK says Running only of a job that has no conditions.
    await eventually('the condition Suspended to go', async () =>
      expect((await job.read()).status?.conditions ?? []).toEqual([]),
    );

    const urgent = await submit(queue, 'urgent', URGENT);
    await job.waitForDeletions();
    await job.waitForCondition('Suspended');
    // A pod that is still stopping holds its GPU, so the job must keep the quota until its last pod has stopped.
    await stop(before.slice(0, 1));
    await eventually('one pod to be left', async () => expect(await job.pods()).toHaveLength(1));
    expect((await job.read()).status?.jobsStatus).toMatchObject([{ name: 'node', active: 1 }]);
    await job.workload(HAS_QUOTA);
    expect(await urgent.pods()).toEqual([]);
    await stop(before.slice(1));
    await job.workload(HAS_NO_QUOTA);
    await run(urgent);
    await queue.waitForUsage({ gpus: 2, pending: 1 });
    expect(await job.pods()).toEqual([]);

    await urgent.exit(0);
    const after = await run(job);
    expect(new Set(uidsOf([...before, ...after])).size).toBe(4);
    await queue.waitForUsage({ gpus: 2, pending: 0 });

    await job.exit(0);
    const { message } = (await job.waitForCondition('Complete')) ?? {};
    const finished = await job.workload({ type: 'Finished', reason: 'Succeeded', message });
    expect(finished.metadata.uid).toBe(workload.metadata.uid);
    await queue.waitForUsage({ gpus: 0, pending: 0 });
  });

  test('frees the quota of a job that fails, and of one that is deleted', async () => {
    const queue = await Queue.open(client, 'failure', 2);
    const spec = await runtimeIn(queue, { replicatedJobs: [replicatedJob('node', 'trainer')] });
    const job = await submit(queue, 'job', { spec });
    await run(job);
    await queue.waitForUsage({ gpus: 2, pending: 0 });
    await job.exit(1);
    const { message } = (await job.waitForCondition('Failed')) ?? {};
    await job.workload({ type: 'Finished', reason: 'Failed', message });
    await queue.waitForUsage({ gpus: 0, pending: 0 });

    const deleted = await submit(queue, 'deleted');
    await run(deleted);
    await queue.waitForUsage({ gpus: 2, pending: 0 });
    await deleted.delete();
    await queue.waitForUsage({ gpus: 0, pending: 0 });
  });

  test("gives back an initializer's quota, and the initializer does not run again after a preemption", async () => {
    const queue = await Queue.open(client, 'initializer', 3);
    const spec = await runtimeIn(queue, { replicatedJobs: WITH_INITIALIZER });
    const job = await submit(queue, 'job', { spec });
    const initializers = await job.start(1);
    expect(namesOf(await job.pods())).toEqual(['job-dataset-initializer-0-0']);
    await queue.waitForUsage({ gpus: 3, pending: 0 });
    await job.exit(0);
    const nodes = await run(job);
    await queue.waitForUsage({ gpus: 2, pending: 0 });

    // The runtime's backoffLimit is 0, so a preemption that counted as a failure would end the job.
    const urgent = await submit(queue, 'urgent', URGENT);
    await job.waitForDeletions();
    await stop(nodes);
    await run(urgent);
    await queue.waitForUsage({ gpus: 2, pending: 1 });

    await urgent.exit(0);
    const resumed = await run(job);
    expect(namesOf(resumed)).toEqual(namesOf(nodes));
    expect(uidsOf(await job.pods()).sort()).toEqual(uidsOf([...initializers, ...resumed]).sort());
    await queue.waitForUsage({ gpus: 2, pending: 0 });
    for (const pod of resumed) await kubelet.exit(pod, 0);
    await job.workload({ type: 'Finished', reason: 'Succeeded' });
    await queue.waitForUsage({ gpus: 0, pending: 0 });
  });

  test("gives a job that is admitted to another flavor that flavor's placement, and none of the old one's", async () => {
    const queue = await Queue.open(client, 'flavors', 0, { resourceGroups: quotaOf({ gpu: 2, spot: 2 }) });
    const job = await submit(queue, 'job');
    const before = await run(job);

    const template = { spec: { template: { spec: { nodeSelector: PLACEMENT.nodeSelector } } } };
    const trainingRuntimeSpec = { template: { spec: { replicatedJobs: [{ name: 'node', template }] } } };
    const spec = { runtimePatches: [{ manager: 'example.com/user', trainingRuntimeSpec }] };
    const urgent = await submit(queue, 'urgent', { ...URGENT, spec });
    await job.waitForDeletions();
    await stop(before);
    await run(urgent);
    for (const pod of await run(job, SPOT_SELECTOR))
      expect(pod.spec?.tolerations).not.toContainEqual(PLACEMENT.toleration);
    await queue.waitForUsage({ gpus: 4, pending: 0 });
  });

  describe.each([
    ['muster/restart-scope', { 'muster/restart-scope': 'job', 'muster/backoff-limit': '1' }, {}],
    ['failurePolicy', {}, { failurePolicy: { maxRestarts: 1 } }],
  ])('when %s restarts the whole job', (name, annotations, policy) => {
    test('the job keeps its admission and its quota', async () => {
      const queue = await Queue.open(client, name.toLowerCase().replace('/', '-'), 2);
      const spec = await runtimeIn(queue, { ...policy, replicatedJobs: [replicatedJob('node', 'trainer')] });
      const job = await submit(queue, 'job', { annotations, spec });
      const before = await run(job);
      const admitted = await job.workload(PODS_READY);
      const next = await submit(queue, 'next');
      await next.workload(HAS_NO_QUOTA);

      await job.exit(137);
      await job.workload({ type: 'PodsReady', status: 'False' });
      const after = await run(job);
      expect(new Set(uidsOf([...before, ...after])).size).toBe(4);
      const recovered = await job.workload({ ...PODS_READY, reason: 'Recovered' });
      const apartFromPodsReady = ({ metadata: { uid }, status }: typeof admitted) => ({
        uid,
        ...status,
        conditions: status?.conditions?.filter(({ type }) => type !== 'PodsReady'),
      });
      expect(apartFromPodsReady(recovered)).toEqual(apartFromPodsReady(admitted));
      expect(await next.pods()).toEqual([]);
      await queue.waitForUsage({ gpus: 2, pending: 1 });

      await job.exit(0);
      await run(next);
      await queue.waitForUsage({ gpus: 2, pending: 0 });
    });
  });

  // Kueue never takes back quota that it has released, so an initializer that runs again does so outside its quota.
  test.each([
    ['muster/restart-scope', 0, { 'muster/restart-scope': 'job', 'muster/backoff-limit': '1' }, {}],
    ['failurePolicy', 1, {}, { failurePolicy: { maxRestarts: 1 } }],
  ])(
    'a restart by %s runs %d initializers again, and Kueue sees the job to its end',
    async (_, again, annotations, policy) => {
      const queue = await Queue.open(client, `again-${again}`, 3);
      const spec = await runtimeIn(queue, { ...policy, replicatedJobs: WITH_INITIALIZER });
      const job = await submit(queue, 'job', { annotations, spec });
      for (const pod of await job.start(1)) await kubelet.exit(pod, 0);
      const nodes = await run(job);
      await queue.waitForUsage({ gpus: 2, pending: 0 });

      for (const pod of nodes) await kubelet.exit(pod, 137);
      if (again) for (const pod of await job.start(1)) await kubelet.exit(pod, 0);
      const after = await run(job);
      expect(namesOf(after)).toEqual(namesOf(nodes));
      await queue.waitForUsage({ gpus: 2, pending: 0 });
      for (const pod of after) await kubelet.exit(pod, 0);
      await job.workload({ type: 'Finished', reason: 'Succeeded' });
      await queue.waitForUsage({ gpus: 0, pending: 0 });
    },
  );

  test("counts the pods of the chart's MPI runtime as Muster makes them", async () => {
    const queue = await Queue.open(client, 'mpi', 2);
    const job = await submit(queue, 'job', { spec: { runtimeRef: { name: 'deepspeed-distributed' } } });
    expect(namesOf(await job.start(1))).toEqual(['job-node-0-0']);
    const launchers = await job.start(1);
    expect(namesOf(launchers)).toEqual(['job-launcher-0-0']);
    await job.workload(PODS_READY);
    const gpus = (await job.pods()).map(({ spec }) =>
      Number(spec?.containers[0]?.resources?.limits?.[GPU] ?? 0),
    );
    await queue.waitForUsage({ gpus: gpus.reduce((sum, each) => sum + each), pending: 0 });

    for (const pod of launchers) await kubelet.exit(pod, 0);
    await job.workload({ type: 'Finished', reason: 'Succeeded' });
    await queue.waitForUsage({ gpus: 0, pending: 0 });
  });
});
