import { expect, test } from '@jest/globals';
import { defineResource, type KubeObject, Pods } from '@muster/kube-client';
import { eventually, startVolcano } from '@muster/local-cluster';
import { VolcanoPodGroups } from '../training/crds.fixture.ts';
import type { Job } from '../training/jobs.fixture.ts';
import { forceReconcile } from '../training/metrics.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { describeWith, GangEnv, selectNode, URGENT } from './env.fixture.ts';
import { annotate, cpus, gang, outlast, podsOf, runs, waitsFor } from './jobs.fixture.ts';
import { testPlacement } from './placement.fixture.ts';

const { VOLCANO_SCHEDULER_BINARY: binary = '', VOLCANO_SOURCE: source = '' } = process.env;

const Queues = defineResource<KubeObject & { spec: object }>(
  'scheduling.volcano.sh/v1beta1',
  'Queue',
  'queues',
  'Cluster',
);

describeWith(['VOLCANO_SCHEDULER_BINARY', 'VOLCANO_SOURCE'], 'under Volcano', () => {
  const env = new GangEnv('volcano', (cluster) => startVolcano(cluster, { binary, source }));

  function setState(name: string, state: 'Open' | 'Closed') {
    const body = { status: { state } };
    return env.client.patch(Queues, { name }, { type: 'merge', body }, { subresource: 'status' });
  }

  async function addQueue(name: string, cpu: number): Promise<void> {
    await env.client.create(Queues, { metadata: { name }, spec: { weight: 1, capability: { cpu } } });
    await setState(name, 'Open');
  }

  /** Puts the job into the queue, and onto the Node, that are named after the scenario's namespace. */
  function inQueueOf({ namespace }: Scenario, manifest: Job): Job {
    const runPolicy = manifest.spec.runPolicy as { schedulingPolicy?: object };
    runPolicy.schedulingPolicy = { ...runPolicy.schedulingPolicy, queue: namespace };
    return selectNode(manifest, namespace);
  }

  /** A job, not yet submitted, with a queue of this many CPUs. Its Node has more. */
  async function prepareInQueue(manifest: Job, cpu: number): Promise<Scenario> {
    const s = await env.prepareOnNode(manifest, 100);
    await addQueue(s.namespace, cpu);
    inQueueOf(s, s.manifest);
    return s;
  }

  /** Submits a job that takes this many of the queue's CPUs, and waits until it runs. */
  async function fillQueue(s: Scenario, cpu: number): Promise<Scenario> {
    const other = await s.submitAnother(inQueueOf(s, gang(cpu, { name: 'other' })));
    await runs(other, cpu);
    return other;
  }

  const leaveQueue = (other: Scenario) => other.edit({ runPolicy: { suspend: true } });
  const NOT_ADMITTED = /has not admitted PodGroup j to queue test-\w+: the queue is full or closed/;

  testPlacement(env, VolcanoPodGroups);

  test.concurrent(
    'a job waits for a full queue with no pod and no write, and starts at admission',
    async () => {
      const s = await prepareInQueue(gang(2), 3);
      const other = await fillQueue(s, 2);
      await s.submit();
      await waitsFor(s, NOT_ADMITTED);
      await s.event('Warning', 'GangNotAdmitted');
      const waiting = await s.job();
      await outlast(5);
      expect(await s.job()).toEqual(waiting);
      expect((await s.events()).filter(({ type }) => type === 'Warning')).toMatchObject([{ count: 1 }]);
      expect([waiting.status?.startTime, await podsOf(s)]).toEqual([undefined, []]);

      await leaveQueue(other);
      await runs(s, 2);
      await waitsFor(s, undefined);
    },
  );

  test.concurrent('a job waits for a queue that is missing, and then for one that is closed', async () => {
    const s = await env.prepareOnNode(gang(2), 2);
    inQueueOf(s, s.manifest);
    await s.submit();
    await waitsFor(s, /queue test-\w+ does not exist, or the scheduler is not running/);

    await env.client.create(Queues, { metadata: { name: s.namespace }, spec: { weight: 1 } });
    await setState(s.namespace, 'Closed');
    await waitsFor(s, NOT_ADMITTED);
    await setState(s.namespace, 'Open');
    await runs(s, 2);
  });

  test.concurrent('the deadline of a job that was created suspended counts from its admission', async () => {
    const s = await prepareInQueue(gang(2, { runPolicy: { suspend: true, activeDeadlineSeconds: 5 } }), 2);
    const other = await fillQueue(s, 2);
    await s.submit();
    await s.reaches('Suspended');
    await s.edit({ runPolicy: { suspend: false } });
    await outlast(8);
    await forceReconcile(env.operator, s);
    expect((await s.job()).status?.completionTime).toBeUndefined();

    const leftAt = Math.floor(Date.now() / 1000) * 1000;
    await leaveQueue(other);
    const { startTime = '', completionTime = '' } = (await s.reaches('Failed')).status ?? {};
    expect(Date.parse(startTime)).toBeGreaterThanOrEqual(leftAt);
    expect(Date.parse(completionTime) - Date.parse(startTime)).toBeGreaterThanOrEqual(5000);
  });

  test.concurrent('a restarted job that has lost its place in the queue uses no retry there', async () => {
    const annotations = { 'muster/restart-scope': 'job' };
    const s = await prepareInQueue(gang(2, { annotations, runPolicy: { backoffLimit: 1 } }), 2);
    await s.submit();
    const first = await runs(s, 2);
    // The other job is first in the queue, so it is admitted as soon as the restart has removed the pods.
    const urgent = gang(2, { name: 'other', runPolicy: { schedulingPolicy: { priorityClass: URGENT } } });
    const other = await s.submitAnother(inQueueOf(s, urgent));
    await eventually('Volcano to see the gang run', async () =>
      expect(await s.get(VolcanoPodGroups, 'j')).toHaveProperty('status.phase', 'Running'),
    );
    // The finalizer makes the restart last until then.
    await s.patch(Pods, 'j-worker-1', { metadata: { finalizers: ['test/hold'] } });
    await s.exitPod('j-worker-0', 1);
    await runs(other, 2);
    await s.patch(Pods, 'j-worker-1', { metadata: { finalizers: null } });
    await eventually('the restart to end', async () => expect((await s.record()).restartedAt).toBeDefined());

    await annotate(s, { 'muster/startup-deadline': '20s' });
    await outlast(22);
    await forceReconcile(env.operator, s);
    expect(await s.record()).toMatchObject({ incidents: 1 });
    await waitsFor(s, NOT_ADMITTED);

    await leaveQueue(other);
    await runs(s, 2, first);
    expect(await s.record()).toMatchObject({ incidents: 1, replacements: 1 });
  });

  test.concurrent.each([
    ['pod-level resources', { container: {}, pod: cpus(2) }],
    [
      'a native sidecar',
      { pod: { initContainers: [{ name: 'proxy', image: 'proxy', restartPolicy: 'Always', ...cpus(1) }] } },
    ],
  ])('a gang with %s is admitted only when the queue has room for that', async (_, role) => {
    const s = await prepareInQueue(gang(2, role), 4);
    const other = await fillQueue(s, 1);
    await s.submit();
    await eventually('Volcano to decide', async () =>
      expect(await s.get(VolcanoPodGroups, 'j')).toHaveProperty('status.phase'),
    );
    expect(await s.get(VolcanoPodGroups, 'j')).toMatchObject({
      spec: { minResources: { cpu: '4' } },
      status: { phase: 'Pending' },
    });
    await leaveQueue(other);
    await runs(s, 2);
  });

  test.concurrent('a pod that Volcano preempts uses no retry, and is placed again afterwards', async () => {
    // Volcano preempts only the pods that a gang has beyond its minimum.
    const s = await prepareInQueue(
      gang(3, { runPolicy: { backoffLimit: 0, schedulingPolicy: { minAvailable: 2 } } }),
      3,
    );
    await env.resizeNode(s.namespace, 3);
    await s.submit();
    await runs(s, 3);
    const urgent = gang(1, {
      name: 'other',
      pod: { priorityClassName: URGENT },
      runPolicy: { schedulingPolicy: { priorityClass: URGENT } },
    });
    const other = await s.submitAnother(inQueueOf(s, urgent));
    await runs(other, 1);
    await runs(s, 2);
    expect(await s.record()).toMatchObject({ history: [{ reason: 'Preempted', action: 'RestartFree' }] });

    await s.exitPod('other-worker-0', 0);
    await runs(s, 3);
    expect((await s.list(Pods)).length).toBe(4);
  });
});
