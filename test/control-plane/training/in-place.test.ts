import { expect, test } from '@jest/globals';
import { FakeKubelet, LogServer, runPods, TrainingRuntime } from '@muster/fake-kubelet';
import { Nodes, Pods } from '@muster/kube-client';
import { eventually, kubeletCredentials } from '@muster/local-cluster';
import { TrainingEnv } from './env.fixture.ts';
import { job, workers } from './jobs.fixture.ts';

const env = new TrainingEnv();

test('a restart in place survives the operator, waits for the slowest rank, and keeps the error and every pod', async () => {
  const manifest = job('JAXJob', { Worker: 3 });
  manifest.spec.jaxReplicaSpecs.Worker.template.spec.containers[0].command = ['python', 'train.py'];
  const annotations = { 'muster/restart-strategy': 'in-place' };
  const s = await env.submit({ ...manifest, metadata: { name: 'j', annotations } });
  const kubelet = new FakeKubelet(env.client, { nodeName: s.namespace });
  const logs = await LogServer.start(kubelet, kubeletCredentials(env.cluster));
  const runtime = new TrainingRuntime(kubelet, logs);
  const watcher = runPods(kubelet, runtime, s.namespace);
  env.onClose(() => (logs.close(), watcher.close()));
  env.onClose(() => env.client.delete(Nodes, { name: s.namespace }));
  const allRun = (attempt) =>
    eventually(() =>
      expect(runtime.attempts()).toEqual(Object.fromEntries(workers(3).map((name) => [name, attempt]))),
    );

  const operator = await env.startOperatorFor(s);
  await allRun(1);
  await s.reaches('Running');
  const uids = await s.uids(Pods);
  const release = runtime.hang('j-worker-2');
  await runtime.crash(
    'j-worker-1',
    134,
    'Traceback (most recent call last):',
    '  File "train.py", line 3',
    'ValueError: no data',
  );
  await runtime.restartContainer('j-worker-1');
  await eventually(() => expect(runtime.attempts()).toEqual({ 'j-worker-2': 1 }));

  await operator.kill();
  await env.startOperatorFor(s);
  await eventually(async () =>
    expect((await s.job()).status.conditions.at(-1).message).toMatch(
      /j-worker-2 .* has not stopped attempt 1/,
    ),
  );
  expect(runtime.attempts()).toEqual({ 'j-worker-2': 1 });
  release();
  await allRun(2);

  await s.reaches('Running');
  expect(await s.uids(Pods)).toEqual(uids);
  expect(await s.record()).toMatchObject({
    replacements: 1,
    history: [{ keepsPods: true, first: { pod: 'j-worker-1' }, error: { text: 'ValueError: no data' } }],
  });
  expect(watcher.errors).toEqual([]);
});
