import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { crdsYaml, MPIJobV2beta1 } from '@muster/crd-schema';
import { FakeKubelet } from '@muster/fake-kubelet';
import { connect, type Connection, Jobs } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import {
  type Cluster,
  eventually,
  installCrds,
  type Operator,
  type ProcessScope,
  startControllerManager,
  startControlPlane,
  startOperator,
} from '@muster/local-cluster';
import { describeUnless } from '../skip.fixture.ts';
import { QueuedJob } from './job.fixture.ts';
import { shippedIntegrations, startKueue, WITHOUT_KUEUE } from './kueue.fixture.ts';
import { createShared, PLACEMENT, Queue, quotaOf, SPOT_SELECTOR, Workloads } from './queue.fixture.ts';

jest.setTimeout(600_000);

const URGENT = { labels: { 'kueue.x-k8s.io/priority-class': 'urgent' } };
const HAS_QUOTA = { type: 'QuotaReserved', status: 'True' };
const HAS_NO_QUOTA = { type: 'QuotaReserved', status: 'False' };

const roleOf = ({ metadata }: Pod) => metadata?.labels?.['training.kubeflow.org/job-role'];

describeUnless(WITHOUT_KUEUE, 'Kueue with MPIJob v2beta1', () => {
  let cluster: Cluster;
  let client: Connection;
  let controllers: { stop(): Promise<void> };
  let operator: Operator;
  let kueue: ProcessScope;

  beforeAll(async () => {
    cluster = await startControlPlane({ controllerManager: false });
    client = connect({ kubeconfig: cluster.kubeconfig });
    await installCrds(cluster, crdsYaml([MPIJobV2beta1]));
    kueue = await startKueue(cluster, shippedIntegrations());
    controllers = await startControllerManager(cluster, ['job', 'garbagecollector']);
    operator = await startOperator(cluster);
    await createShared(client);
  });

  afterAll(async () => {
    client?.close();
    await operator?.kill();
    await controllers?.stop();
    await kueue?.close();
    await cluster?.stop();
  });

  const launcherJobs = ({ ref: { namespace, name } }: QueuedJob) =>
    client.list(Jobs, { namespace, labelSelector: `app=${name}` });

  const waitForActive = (job: QueuedJob, expected: { Launcher: number; Worker: number }) =>
    eventually(`the counts of ${job.ref.name}`, async () => {
      const { Launcher, Worker } = (await job.read()).status?.replicaStatuses ?? {};
      expect({ Launcher: Launcher?.active ?? 0, Worker: Worker?.active ?? 0 }).toEqual(expected);
    });

  describe.each(['AtStartup', 'WaitForWorkersReady'])('under %s', (launcherCreationPolicy) => {
    const open = (name: string, more?: object) =>
      Queue.open(client, `${name}-${launcherCreationPolicy.toLowerCase()}`, 2, more);

    // With no retries, a preemption that counted as a failure would end the job.
    const submit = (queue: Queue, name: string, options: object = {}) =>
      QueuedJob.submit(queue, 'MPIJob v2beta1', name, {
        spec: { launcherCreationPolicy },
        runPolicy: { backoffLimit: 0, cleanPodPolicy: 'Running' },
        ...options,
      });

    /** Starts the job's pods as they appear, and checks where they were sent and that Kueue finds them ready. */
    async function start(job: QueuedJob, nodeSelector: object = PLACEMENT.nodeSelector) {
      await job.workload({ type: 'Admitted', status: 'True' });
      await job.workload({ type: 'PodsReady', status: 'False' });
      const early = [];
      if (launcherCreationPolicy === 'WaitForWorkersReady') {
        await eventually('the worker', async () =>
          expect((await job.pods()).map(roleOf)).toEqual(['worker']),
        );
        expect(await launcherJobs(job)).toEqual([]);
        early.push(...(await job.start(1)));
      }
      const [launcher, worker] = [...(await job.start(2 - early.length)), ...early];
      if (!launcher || !worker) throw new Error('A pod is missing');
      expect([launcher, worker].map((pod) => [roleOf(pod), pod.spec?.nodeSelector])).toEqual([
        ['launcher', nodeSelector],
        ['worker', nodeSelector],
      ]);
      await job.waitForCondition('Running');
      await job.workload({ type: 'PodsReady', status: 'True' });
      return { launcher, worker };
    }

    test('queues, admits, preempts, resumes and finishes a job, and frees its quota each time', async () => {
      const kubelet = new FakeKubelet(client);
      const queue = await open('life');
      const first = await submit(queue, 'first');
      const { launcher: firstLauncher } = await start(first);

      const job = await submit(queue, 'job');
      await job.waitForCondition('Suspended');
      const workload = await job.workload(HAS_NO_QUOTA);
      await queue.waitForUsage({ gpus: 2, pending: 1 });
      expect([...(await job.pods()), ...(await launcherJobs(job))]).toEqual([]);

      await kubelet.exit(firstLauncher, 0);
      await first.workload({ type: 'Finished', reason: 'Succeeded' });
      const before = await start(job);
      for (const { spec } of Object.values(before))
        expect(spec?.tolerations).toContainEqual(PLACEMENT.toleration);
      await queue.waitForUsage({ gpus: 2, pending: 0 });

      const urgent = await submit(queue, 'urgent', URGENT);
      await job.stop();
      const { launcher: urgentLauncher } = await start(urgent);
      await job.workload(HAS_NO_QUOTA);
      await job.waitForCondition('Suspended');
      await queue.waitForUsage({ gpus: 2, pending: 1 });
      expect([...(await job.pods()), ...(await launcherJobs(job))]).toEqual([]);

      await kubelet.exit(urgentLauncher, 1);
      const failure = await urgent.waitForCondition('Failed');
      await urgent.workload({ type: 'Finished', reason: 'Failed', message: failure?.message });
      const after = await start(job);
      expect(after.worker.metadata.uid).not.toBe(before.worker.metadata.uid);

      await kubelet.exit(after.launcher, 0);
      const success = await job.waitForCondition('Succeeded');
      const finished = await job.workload({
        type: 'Finished',
        reason: 'Succeeded',
        message: success?.message,
      });
      // Kueue would have replaced it if anything but Kueue had changed the templates.
      expect(finished.metadata.uid).toBe(workload.metadata.uid);
      await queue.waitForUsage({ gpus: 0, pending: 0 });
      // Kueue also manages Jobs and pods, and must not have queued the launcher or a worker by itself.
      expect(await client.list(Workloads, { namespace: queue.namespace })).toHaveLength(3);
    });

    test.each(['launcher', 'worker'] as const)(
      'lets a preempted job keep its quota while its %s still runs',
      async (last) => {
        const kubelet = new FakeKubelet(client);
        const queue = await open(last);
        const job = await submit(queue, 'job');
        const pods = await start(job);
        const urgent = await submit(queue, 'urgent', URGENT);
        await job.waitForDeletions();
        await job.waitForCondition('Suspended');
        await waitForActive(job, { Launcher: 1, Worker: 1 });

        const first = pods[last === 'worker' ? 'launcher' : 'worker'];
        await kubelet.exit(first, 143);
        await kubelet.finishDeletion(first);
        await waitForActive(job, {
          Launcher: Number(last === 'launcher'),
          Worker: Number(last === 'worker'),
        });
        await job.workload(HAS_QUOTA);
        await urgent.workload(HAS_NO_QUOTA);

        await kubelet.exit(pods[last], 143);
        await job.workload(HAS_NO_QUOTA);
        await start(urgent);
      },
    );

    test('moves the launcher and the workers of a preempted job to another flavor', async () => {
      const queue = await open('flavor', { resourceGroups: quotaOf({ gpu: 2, spot: 2 }) });
      const job = await submit(queue, 'job');
      await start(job);
      const urgent = await submit(queue, 'urgent', { ...URGENT, nodeSelector: PLACEMENT.nodeSelector });
      await job.stop();
      await start(urgent);

      const moved = await start(job, SPOT_SELECTOR);
      for (const { spec } of Object.values(moved))
        expect(spec?.tolerations).not.toContainEqual(PLACEMENT.toleration);
      await queue.waitForUsage({ gpus: 4, pending: 0 });
    });

    test('lets a job keep its admission through a whole-job restart, and frees the quota of a deleted one', async () => {
      const queue = await open('restart');
      const options = { annotations: { 'muster/restart-scope': 'job' }, runPolicy: {} };
      const job = await submit(queue, 'job', options);
      // With that annotation the launcher waits for the workers under either policy.
      const run = async () => [...(await job.start(1)), ...(await job.start(1))];
      const [worker = {}, launcher = {}] = await run();
      const admitted = await job.workload({ type: 'PodsReady', status: 'True' });

      const kubelet = new FakeKubelet(client);
      await kubelet.exit(worker, 137);
      await job.workload({ type: 'PodsReady', status: 'False' });
      await eventually('the launcher to be deleted', async () =>
        expect((await job.pods()).filter(({ metadata }) => metadata.deletionTimestamp).map(roleOf)).toEqual([
          'launcher',
        ]),
      );
      await kubelet.exit(launcher, 143);
      await kubelet.finishDeletion(launcher);
      expect((await run()).map(roleOf)).toEqual(['worker', 'launcher']);
      const recovered = await job.workload({ type: 'PodsReady', status: 'True', reason: 'Recovered' });
      const admission = ({ status }: typeof admitted) =>
        status?.conditions?.find(({ type }) => type === 'Admitted');
      expect(admission(recovered)).toEqual(admission(admitted));

      await job.delete();
      await queue.waitForUsage({ gpus: 0, pending: 0 });
    });
  });
});
