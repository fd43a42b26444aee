import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { MPIJob, TFJob, type TrainingJob, type TrainingKind } from '@muster/crd-schema';
import { connect, type KubeClient, Pods, Services } from '@muster/kube-client';
import {
  eventually,
  installCrds,
  type NodeCluster,
  type Operator,
  startNode,
  startOperator,
} from '@muster/local-cluster';
import { launcherJob, shellJob } from './jobs.ts';
import { describeOnNode } from './level.ts';

jest.setTimeout(300_000);

describeOnNode('jobs under a real kubelet', () => {
  let node: NodeCluster;
  let operator: Operator;
  let client: KubeClient;

  beforeAll(async () => {
    node = await startNode();
    await installCrds(node);
    operator = await startOperator(node);
    client = connect({ kubeconfig: node.kubeconfig });
  });
  afterAll(async () => {
    client?.close();
    await operator?.kill();
    await node?.stop();
  });

  const ref = (name: string) => ({ namespace: 'default', name });
  const create = (job: TrainingJob) =>
    node.kubectl(['create', '--filename=-'], { input: JSON.stringify(job) });
  const lastCondition = async (name: string, kind: TrainingKind = TFJob) =>
    (await client.get<TrainingJob>(kind, ref(name)))?.status?.conditions?.at(-1);
  const reaches = (name: string, type: string) =>
    eventually(async () => expect(await lastCondition(name)).toMatchObject({ type, status: 'True' }));
  const ending = (name: string, kind?: TrainingKind) =>
    eventually(async () => {
      const condition = await lastCondition(name, kind);
      expect(condition?.type).toMatch(/Succeeded|Failed/);
      return condition;
    });
  /** Resolves to the uid of the job's pod once that has set its trap, passing over the pod `not`. */
  const armedPod = (job: string, not?: string) =>
    eventually(async () => {
      const uid = (await client.get(Pods, ref(`${job}-worker-0`)))?.metadata.uid ?? not;
      expect(uid).not.toBe(not);
      expect(await node.kubectl(['logs', `${job}-worker-0`])).toContain('armed');
      return uid;
    });
  const EXITS_ZERO_ON_SIGTERM = 'trap "exit 0" TERM; echo armed; until [ -e /tmp/done ]; do sleep 0.2; done';
  const finish = (job: string) =>
    node.kubectl([
      'exec',
      `${job}-worker-0`,
      '--',
      'sh',
      '-c',
      '(sleep 1; touch /tmp/done) >/dev/null 2>&1 &',
    ]);

  test.concurrent(
    'a retryable exit code gets one attempt more than the backoff limit, then fails the job',
    async () => {
      const attempts = new Set<string>();
      const selection = { namespace: 'default', fieldSelector: 'metadata.name=retry-worker-0' };
      const { metadata } = await client.create(
        TFJob,
        shellJob('retry', 'exit 137', { restartPolicy: 'ExitCode', runPolicy: { backoffLimit: 2 } }),
      );
      expect(await ending('retry')).toMatchObject({
        type: 'Failed',
        message: expect.stringMatching(/backoff/i),
      });

      // The watch replays every pod that has had this name, up to the one that is left.
      const last = await client.get(Pods, ref('retry-worker-0'));
      for await (const event of client.watch(Pods, {
        ...selection,
        resourceVersion: metadata.resourceVersion,
        timeoutSeconds: 10,
      })) {
        if (event.type === 'ADDED') attempts.add(event.object.metadata.uid);
        if (last && attempts.has(last.metadata.uid)) break;
      }
      expect(attempts.size).toBe(3);
    },
  );

  test.concurrent('a permanent exit code fails the job and keeps the pod with its log', async () => {
    await create(shellJob('permanent', 'echo bad input; exit 2', { restartPolicy: 'ExitCode' }));
    expect(await ending('permanent')).toMatchObject({ type: 'Failed' });
    expect(await node.kubectl(['logs', 'permanent-worker-0'])).toBe('bad input\n');
  });

  test.concurrent(`the kubelet's own restarts use up the backoff limit`, async () => {
    await create(shellJob('crash', 'exit 1', { restartPolicy: 'OnFailure', runPolicy: { backoffLimit: 2 } }));
    expect(await ending('crash')).toMatchObject({
      type: 'Failed',
      message: expect.stringMatching(/backoff/i),
    });
    const pod = await client.get(Pods, ref('crash-worker-0'));
    expect(pod?.status?.containerStatuses?.[0]?.restartCount).toBeGreaterThanOrEqual(2);
  });

  test.concurrent('a deleted pod that exits 0 on SIGTERM fails a job that never restarts', async () => {
    await create(shellJob('deleted', EXITS_ZERO_ON_SIGTERM));
    await armedPod('deleted');
    await reaches('deleted', 'Running');
    await client.delete(Pods, ref('deleted-worker-0'));
    expect(await ending('deleted')).toMatchObject({ type: 'Failed' });
  });

  test.concurrent(
    'a deleted pod that exits 0 on SIGTERM is replaced, free of the backoff limit',
    async () => {
      await create(
        shellJob('drained', EXITS_ZERO_ON_SIGTERM, {
          restartPolicy: 'OnFailure',
          runPolicy: { backoffLimit: 0 },
        }),
      );
      const first = await armedPod('drained');
      await reaches('drained', 'Running');
      await client.delete(Pods, ref('drained-worker-0'));

      await armedPod('drained', first);
      await reaches('drained', 'Running');
      await finish('drained');
      expect(await ending('drained')).toMatchObject({ type: 'Succeeded' });
    },
  );

  test.concurrent(
    'suspending removes the pod and the Service, and resuming runs the job afresh',
    async () => {
      const suspend = (suspend: boolean) =>
        client.patch(TFJob, ref('paused'), { type: 'merge', body: { spec: { runPolicy: { suspend } } } });
      await create(shellJob('paused', EXITS_ZERO_ON_SIGTERM));
      const first = await armedPod('paused');

      await suspend(true);
      for (const resource of [Pods, Services]) {
        await eventually(async () =>
          expect(await client.get<object>(resource, ref('paused-worker-0'))).toBeUndefined(),
        );
      }
      await reaches('paused', 'Suspended');

      await suspend(false);
      await armedPod('paused', first);
      await finish('paused');
      expect(await ending('paused')).toMatchObject({ type: 'Succeeded' });
    },
  );

  test.concurrent(
    'an MPI launcher waits for slow workers, then reaches each through kubexec.sh',
    async () => {
      const script =
        'for host in $(cut -d " " -f 1 /etc/mpi/hostfile); do /etc/mpi/kubexec.sh $host echo "I am \\$(hostname)" || exit 1; done';
      await create(launcherJob('launch', script));
      expect(await ending('launch', MPIJob)).toMatchObject({ type: 'Succeeded' });
      const log = await node.kubectl(['logs', 'launch-launcher']);
      expect(log.match(/^I am .*/gm)).toEqual(['I am launch-worker-0', 'I am launch-worker-1']);
    },
  );

  test.concurrent('no route leads out of the node', async () => {
    const routes = (await node.exec(['cat', '/proc/net/route'])).trim().split('\n').slice(1);
    // 10.96.0.0 and 10.244.0.0, as the kernel prints them.
    expect(routes.map((line) => line.split('\t')[1]).sort()).toEqual(['0000600A', '0000F40A']);
  });
});
