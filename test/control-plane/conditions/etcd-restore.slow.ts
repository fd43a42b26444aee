import { beforeAll, expect, test } from '@jest/globals';
import { ConfigMaps, Pods } from '@muster/kube-client';
import {
  eventually,
  installCrds,
  type Operator,
  type RestorableCluster,
  startControlPlane,
  startOperator,
  startWebhook,
} from '@muster/local-cluster';
import { useCluster } from '../clusters/use-cluster.fixture.ts';
import { job, workers } from '../training/jobs.fixture.ts';
import { waitUntilIdle } from '../training/metrics.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';
import { ServerPods } from '../webhook/server-pods.fixture.ts';

const NOTICED = 'gone back to an earlier state';

let cluster: RestorableCluster;
const env = useCluster(
  async () => (cluster = await startControlPlane({ controllerManager: false, saveCpu: true })),
);
beforeAll(() => installCrds(cluster));

async function write(times: number): Promise<number> {
  let revision = 0;
  for (let count = 0; count < times; count++) {
    const metadata = { namespace: env.namespace, generateName: 'filler-' };
    revision = Number((await env.client.create(ConfigMaps, { metadata })).metadata.resourceVersion);
  }
  return revision;
}

/**
 * Restores the snapshot while the process is frozen, so that it never finds the API server down, and then writes until
 * etcd has passed its old revision.
 */
async function restoreUnseen(snapshot: string, { pid }: Pick<Operator, 'pid'>): Promise<void> {
  const lost = await write(1);
  process.kill(pid, 'SIGSTOP');
  try {
    await cluster.restoreEtcd(snapshot);
    while ((await write(10)) <= lost);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
}

test.each([
  ['is behind', (snapshot: string) => cluster.restoreEtcd(snapshot)],
  ['has passed its old revision', restoreUnseen],
])('an operator goes on from the snapshot when the restored etcd %s', async (_, restore) => {
  const manifest = job('JAXJob', { Worker: { replicas: 2, restartPolicy: 'ExitCode' } });
  const s = new Scenario(cluster, env.client, await env.createNamespace(), manifest);
  const operator = await startOperator(cluster, { args: [`--namespace=${s.namespace}`] });
  try {
    await s.submit();
    const uids = await s.hasReplicas(workers(2));
    await s.runPods(...workers(2));
    await s.reaches('Running');
    await waitUntilIdle(operator);
    const { annotations } = (await s.job()).metadata;
    const snapshot = await cluster.snapshotEtcd();

    await write(200);
    await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
    await s.exitPod('j-worker-1', 0);
    await s.counts('Worker', { succeeded: 1 });
    await s.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'lost'));
    await s.find(Pods, 'lost-worker-0');
    await waitUntilIdle(operator);
    await restore(snapshot, operator);

    await s.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'new'));
    expect(await s.hasReplicas([...workers(2), 'new-worker-0'])).toMatchObject(uids);
    await waitUntilIdle(operator);
    expect(operator.logs()).toContain(NOTICED);
    // The record of the lost failure is not restored from memory, and the lost pod is not counted as deleted.
    expect((await s.job()).metadata.annotations).toEqual(annotations);
    await s.counts('Worker', { active: 2 });
    for (const name of workers(2)) await s.exitPod(name, 0);
    await s.reaches('Succeeded');
  } finally {
    await operator.kill();
  }
});

test('the webhook does not go by a drain that the restored etcd has never seen', async () => {
  const webhook = await startWebhook(cluster);
  env.onClose(() => webhook.kill());
  const servers = await ServerPods.open(env, await env.createNamespace());
  const pod = await servers.create();
  const snapshot = await cluster.snapshotEtcd();
  await write(200);
  await servers.record(pod, 'Drained');
  await servers.evict(pod, undefined, true);

  // The webhook logs the end of an outage only if it logged the start, and it can miss a short one.
  await cluster.restoreEtcd(snapshot, {
    whileDown: () =>
      eventually('the webhook to find the API server down', () =>
        expect(webhook.logs()).toMatch(/remoteshuffleservices.*; retrying/),
      ),
  });
  await eventually('the webhook to list again', () => {
    expect(webhook.logs()).toContain(NOTICED);
    expect(webhook.logs()).toContain('can be read again');
  });
  await expect(env.client.delete(Pods, pod.metadata)).rejects.toThrow('may hold data');
});
