import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { formatWrapperInstruction, WRAPPER_ANNOTATION, type WrapperInstruction } from '@muster/crd-schema';
import { FakeKubelet, LogServer, runningStatus, runPods, TrainingRuntime } from '@muster/fake-kubelet';
import { Nodes, Pods } from '@muster/kube-client';
import { kubeletCredentials } from '@muster/local-cluster';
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

test('a pod that is deleted straight after bindAndWait stays terminating', async () => {
  const namespace = await env.createNamespace();
  const kubelet = new FakeKubelet(env.client);
  // The cache falls behind only when the API server is busy, so this takes many pods at once.
  const [rounds, podsPerRound] = [12, 16];
  for (let round = 0; round < rounds; round++)
    await Promise.all(
      Array.from({ length: podsPerRound }, async (_, index) => {
        const pod = await createPod(namespace, `pod-${round}-${index}`);
        await kubelet.bindAndWait(pod);
        await env.client.delete(Pods, pod.metadata);
        expect(await env.client.get(Pods, pod.metadata)).toHaveProperty('metadata.deletionTimestamp');
        await kubelet.finishDeletion(pod);
      }),
    );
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

test("plays the wrapper through a stop and a crash, and serves each container's log through the API server", async () => {
  const namespace = await env.createNamespace();
  const kubelet = new FakeKubelet(env.client, { nodeName: namespace });
  const logs = await LogServer.start(kubelet, kubeletCredentials(env.cluster));
  const runtime = new TrainingRuntime(kubelet, logs);
  const watcher = runPods(kubelet, runtime, namespace);
  env.onClose(() => (logs.close(), watcher.close()));
  env.onClose(() => env.client.delete(Nodes, { name: namespace }));
  const ref = { namespace, name: 'rank' };
  const metadata = (instruction: WrapperInstruction) => ({
    ...ref,
    annotations: { [WRAPPER_ANNOTATION]: formatWrapperInstruction(instruction) },
  });
  const instruct = (instruction: WrapperInstruction) =>
    env.client.patch(Pods, ref, { type: 'merge', body: { metadata: metadata(instruction) } });
  const read = (options = {}) => text(env.client.logs(ref, options));

  const spec = { restartPolicy: 'OnFailure', containers: [{ name: 'a', image: 'a' }] };
  await env.client.create(Pods, { metadata: metadata({ attempt: 1 }), spec });
  await until(() => runtime.attempts().rank === 1);
  const release = runtime.hang('rank');
  await instruct({ attempt: 1, stop: true });
  await until(async () => (await read({ tailLines: 1 })) === 'muster: attempt 1 is stopping\n');
  expect(runtime.attempts()).toEqual({ rank: 1 });
  release();
  expect(runtime.attempts()).toEqual({});
  await instruct({ attempt: 2 });
  await until(() => runtime.attempts().rank === 2);
  await runtime.crash('rank', 3, 'ValueError');
  await runtime.restartContainer('rank');

  expect((await read({ previous: true })).split('\n')).toEqual([
    'muster: attempt 1 starts',
    'muster: attempt 1 is stopping',
    'muster: attempt 1 has stopped; waiting for the next',
    'muster: attempt 2 starts',
    'ValueError',
    'muster: attempt 2 has failed with exit code 3',
    '',
  ]);
  expect(await read()).toBe('muster: attempt 2 has failed; waiting for the next\n');
  expect(runtime.attempts()).toEqual({});
  expect((await env.client.get(Pods, ref))?.status?.containerStatuses).toMatchObject([
    { restartCount: 1, state: { running: {} }, lastState: { terminated: { exitCode: 3 } } },
  ]);
  expect(watcher.errors).toEqual([]);
});
