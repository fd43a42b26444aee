import { expect, test } from '@jest/globals';
import { FakeKubelet, runningStatus, runPods } from '@muster/fake-kubelet';
import { Pods } from '@muster/kube-client';
import { useCluster } from './clusters/use-cluster.fixture.ts';
import { until } from './until.fixture.ts';

const env = useCluster();

const createPod = (namespace: string, name: string) =>
  env.client.create(Pods, {
    metadata: { namespace, name },
    spec: { containers: [{ name: 'a', image: 'a' }] },
  });

test('leaves a replacement with the same name alone, and says that the pod is gone', async () => {
  const kubelet = new FakeKubelet(env.client);
  const old = await createPod(env.namespace, 'replaced');
  await env.client.delete(Pods, old.metadata);
  expect(await kubelet.run(old)).toBe(false);

  const replacement = await createPod(env.namespace, 'replaced');
  expect([await kubelet.run(old), await kubelet.bind(old), await kubelet.finishDeletion(old)]).toEqual([
    false,
    false,
    false,
  ]);
  expect(await env.client.get(Pods, old.metadata)).toEqual(replacement);
});

test('rejects when the API server refuses a status', async () => {
  const pod = await createPod(env.namespace, 'invalid');
  await expect(new FakeKubelet(env.client).run(pod, { podIP: 'no address' })).rejects.toThrow('podIP');
});

test('runs existing and new pods, and keeps a bound pod terminating until the runtime has stopped it', async () => {
  const namespace = await env.createNamespace();
  const kubelet = new FakeKubelet(env.client);
  const early = await createPod(namespace, 'early');
  const readEarly = () => env.client.get(Pods, early.metadata);
  let finishStopping: (() => void) | undefined;
  const watcher = runPods(
    kubelet,
    {
      start: async (pod) => ((await kubelet.bind(pod)) ? runningStatus(pod) : undefined),
      stop: () => new Promise((resolve) => (finishStopping = resolve)),
    },
    namespace,
  );
  env.onClose(() => (finishStopping?.(), watcher.close()));
  await until(async () => (await readEarly())?.status?.phase === 'Running');
  const late = await createPod(namespace, 'late');
  await until(async () => (await env.client.get(Pods, late.metadata))?.status?.phase === 'Running');

  await env.client.delete(Pods, early.metadata);
  await until(() => finishStopping);
  expect((await readEarly())?.metadata.deletionTimestamp).toBeDefined();
  finishStopping?.();
  await until(async () => !(await readEarly()));
  expect(watcher.errors).toEqual([]);
});
