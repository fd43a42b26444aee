import { expect, test } from '@jest/globals';
import {
  ConfigMaps,
  HorizontalPodAutoscalers,
  Pods,
  type Resource,
  RoleBindings,
  Roles,
  ServiceAccounts,
  Services,
} from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import type { Operator } from '@muster/local-cluster';
import { AUTOSCALED, job, workers } from './jobs.fixture.ts';
import { forceReconcile, waitUntilIdle, scrape } from './metrics.fixture.ts';
import { never } from './proxy.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';

const env = new TrainingEnv();

test.concurrent('ends with exactly the right children when killed in mid-creation', async () => {
  const s = await env.submit(job('JAXJob', { Worker: 40 }));
  const [before, after] = [await env.proxy(), await env.proxy()];
  // Ten pods are made, the next is made but never confirmed, and no other arrives.
  before.on('POST', '/pods', (forward) => forward(), 10);
  before.on('POST', '/pods', (forward) => forward().then(never));
  before.on('POST', '/pods', never, Infinity);
  const first = await env.startOperatorFor(s, { proxy: before });
  await eventually(async () => expect(await s.list(Pods)).toHaveLength(11));

  expect(await first.kill()).toMatchObject({ signal: 'SIGKILL' });
  const [pods, services] = [await s.uids(Pods), await s.uids(Services)];
  expect(Object.keys(pods)).toHaveLength(11);
  const second = await env.startOperatorFor(s, { proxy: after });

  expect(await s.hasReplicas(workers(40))).toMatchObject(pods);
  expect(await s.uids(Services)).toMatchObject(services);
  await forceReconcile(second, s);
  expect(after.sent('POST', '/pods')).toHaveLength(29);
  expect(after.sent('DELETE')).toEqual([]);
});

test.concurrent('counts each retry once when killed before a delete and again before a create', async () => {
  const s = await env.submit(
    job('JAXJob', { Worker: { replicas: 2, restartPolicy: 'ExitCode' } }, { runPolicy: { backoffLimit: 2 } }),
  );
  const proxy = await env.proxy();
  let operator = await env.startOperatorFor(s, { proxy });
  const uids = await s.hasReplicas(workers(2));

  for (const [method, suffix, left] of [
    ['DELETE', '/pods/j-worker-1', workers(2)],
    ['POST', '/pods', workers(1)],
  ] as const) {
    let reached = false;
    proxy.on(method, suffix, () => {
      reached = true;
      return never();
    });
    const failed = await s.exitPod('j-worker-1', 137);
    await eventually(() => expect(reached).toBe(true));
    await operator.kill();
    expect(Object.keys(await s.uids(Pods))).toEqual(left);
    expect((await s.job()).metadata.annotations).toHaveProperty(['muster/record']);

    operator = await env.startOperatorFor(s, { proxy });
    await s.find(Pods, 'j-worker-1', failed);
  }
  const third = await s.exitPod('j-worker-1', 137);

  await s.reaches('Failed');
  expect(await s.uids(Pods)).toEqual({ ...uids, 'j-worker-1': third });
});

test.concurrent(
  'does not rerun a finished replica whose pod is gone, before or after a restart',
  async () => {
    const s = await env.submit(job('JAXJob', { Worker: 2 }));
    const first = await env.startOperatorFor(s);
    await s.exitPod('j-worker-1', 0);
    await s.counts('Worker', { succeeded: 1 });
    await s.delete(Pods, 'j-worker-1');
    await s.runPods('j-worker-0');
    await s.counts('Worker', { active: 1, succeeded: 1 });
    await forceReconcile(first, s);

    await first.kill();
    await forceReconcile(await env.startOperatorFor(s), s);
    await s.exitPod('j-worker-0', 0);

    await s.reaches('Succeeded');
    await s.counts('Worker', { succeeded: 2 });
    expect(Object.keys(await s.uids(Pods))).toEqual(['j-worker-0']);
  },
);

test.concurrent('sets the timers for a deadline and a time to live again after a restart', async () => {
  const s = await env.submit(job('JAXJob', { Worker: 1 }));
  const done = await s.submitAnother(job('TFJob', { Worker: 1 }, {}, 'done'));
  const first = await env.startOperatorFor(s);
  await done.exitPod('done-worker-0', 0);
  await s.runPods('j-worker-0');
  const [running, finished] = [await s.reaches('Running'), await done.reaches('Succeeded')];
  await first.kill();

  const soonAfter = (time = '') => Math.ceil((Date.now() - Date.parse(time)) / 1000) + 6;
  await s.edit({ runPolicy: { activeDeadlineSeconds: soonAfter(running.status?.startTime) } });
  await done.edit({ runPolicy: { ttlSecondsAfterFinished: soonAfter(finished.status?.completionTime) } });
  await env.startOperatorFor(s);

  expect((await s.reaches('Failed')).status?.startTime).toBe(running.status?.startTime);
  await done.hasExactly(done.jobs, []);
});

test.concurrent(
  'writes nothing for running, suspended and finished jobs, when reconciled again or after a restart',
  async () => {
    const elastic = await env.submit(job('PyTorchJob', { Worker: 1 }, AUTOSCALED, 'elastic'));
    const mpi = await elastic.submitAnother(job('MPIJob', { Launcher: 1, Worker: 1 }, {}, 'mpi'));
    const crashing = await elastic.submitAnother(
      job('PaddleJob', { Worker: { pod: { restartPolicy: 'Never' } } }, {}, 'crashing'),
    );
    const suspended = await elastic.submitAnother(
      job('JAXJob', { Worker: 1 }, { runPolicy: { suspend: true } }, 'suspended'),
    );
    const succeeded = await elastic.submitAnother(
      job('XGBoostJob', { Master: 1, Worker: 1 }, {}, 'succeeded'),
    );
    const failed = await elastic.submitAnother(
      job('TFJob', { Worker: 1 }, { runPolicy: { ttlSecondsAfterFinished: 3600 } }, 'failed'),
    );
    const all = [elastic, mpi, crashing, suspended, succeeded, failed];
    const [before, after] = [await env.proxy(), await env.proxy()];
    const first = await env.startOperatorFor(elastic, { proxy: before });

    await elastic.runPods('elastic-worker-0', 'mpi-worker-0', 'mpi-launcher', 'succeeded-worker-0');
    await elastic.setContainerState(
      'crashing-worker-0',
      'Running',
      { waiting: { reason: 'CrashLoopBackOff', message: 'wait' } },
      1,
    );
    await elastic.exitPod('succeeded-master-0', 0);
    await elastic.exitPod('failed-worker-0', 1);
    const states = ['Running', 'Running', 'Running', 'Suspended', 'Succeeded', 'Failed'];
    await Promise.all(all.map((s, position) => s.reaches(states[position] ?? '')));
    await succeeded.counts('Worker', { succeeded: 1 });
    await crashing.event('Warning', 'CrashLoopBackOff');
    for (const s of all) await forceReconcile(first, s);

    const settled = before.writes.length;
    for (const s of all) await forceReconcile(first, s);
    // The first operator may still be sending events about the jobs' start, so events are checked only for the second.
    expect(before.writes.slice(settled).filter((write) => !write.includes('/events'))).toEqual([]);
    await first.stop();

    const second = await env.startOperatorFor(elastic, { proxy: after });
    await waitUntilIdle(second, all.length - 1);
    for (const s of all) await forceReconcile(second, s);
    await second.stop();
    expect(after.writes).toEqual([]);
  },
);

test.concurrent(
  "labels the Go operator's children without touching a pod, and then repairs them",
  async () => {
    const s = await env.submit(job('MPIJob', { Launcher: 1, Worker: 1 }));
    const elastic = await s.submitAnother(job('PyTorchJob', { Worker: 1 }, AUTOSCALED, 'elastic'));
    const first = await env.startOperatorFor(s);
    await s.runPods('j-launcher', 'j-worker-0', 'elastic-worker-0');
    await Promise.all([s.counts('Worker', { active: 1 }), s.reaches('Running'), elastic.reaches('Running')]);
    await forceReconcile(first, s);
    await first.stop();

    // What the Go operator leaves differs from ours by this label and the record.
    const children: [Resource, string][] = [
      [ConfigMaps, 'j-config'],
      [Roles, 'j-launcher'],
      [RoleBindings, 'j-launcher'],
      [ServiceAccounts, 'j-launcher'],
      [HorizontalPodAutoscalers, 'elastic'],
    ];
    const unlabel = { metadata: { labels: { 'muster/managed-by': null } } };
    const left = await Promise.all(children.map(([resource, name]) => s.patch(resource, name, unlabel)));
    for (const each of [s, elastic])
      await each.patch(each.jobs, each.name, { metadata: { annotations: null } });
    const proxy = await env.proxy();
    const second = await env.startOperatorFor(s, { proxy });

    const labels = { 'muster/managed-by': expect.any(String) };
    await eventually(async () =>
      expect(await Promise.all(children.map(([resource, name]) => s.get(resource, name)))).toMatchObject(
        left.map(({ metadata: { uid } }) => ({ metadata: { uid, labels } })),
      ),
    );
    await forceReconcile(second, s);
    expect(proxy.writes.filter((write) => /^\w+ \S+\/(pods|services)\b/.test(write))).toEqual([]);

    await s.patch(ConfigMaps, 'j-config', { ...unlabel, data: { hostfile: 'edited' } });
    await eventually(async () =>
      expect(await s.get(ConfigMaps, 'j-config')).toMatchObject({
        metadata: { uid: left[0]?.metadata.uid, labels },
        data: { hostfile: 'j-worker-0 slots=1\n' },
      }),
    );
  },
);

test.concurrent('counts each occurrence once, and none again after a restart', async () => {
  const s = await env.submit(job('TFJob', { Worker: { restartPolicy: 'ExitCode' } }));
  const counters = async (operator: Operator) => {
    const metric = await scrape(operator);
    const labels = { job_namespace: s.namespace, framework: 'tensorflow' };
    return Object.fromEntries([
      ...['created', 'restarted', 'successful', 'failed', 'deleted'].map((what) => [
        what,
        metric(`training_operator_jobs_${what}_total`, labels),
      ]),
      ...[
        'created_pods',
        'deleted_pods',
        'failed_pods',
        'succeeded_service_creation',
        'failed_service_creation',
      ].map((what) => [what, metric(`${what}_total`)]),
    ]);
  };
  const first = await env.startOperatorFor(s);
  await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
  await s.exitPod('j-worker-0', 0);
  await s.reaches('Succeeded');
  const failing = await s.submitAnother(job('TFJob', { Worker: 1 }, {}, 'failing'));
  await s.find(Services, 'failing-worker-0');
  await s.exitPod('failing-worker-0', 1);
  await failing.reaches('Failed');
  for (const each of [s, failing]) await forceReconcile(first, each);

  const once = {
    created: 2,
    restarted: 1,
    successful: 1,
    failed: 1,
    deleted: 0,
    created_pods: 3,
    deleted_pods: 1,
    failed_pods: 2,
    succeeded_service_creation: 2,
    failed_service_creation: 0,
  };
  expect(await counters(first)).toEqual(once);

  await first.kill();
  const second = await env.startOperatorFor(s);
  for (const each of [s, failing]) await forceReconcile(second, each);
  await s.delete(s.jobs, 'j');
  const none = Object.fromEntries(Object.keys(once).map((name) => [name, 0]));
  await eventually(async () => expect(await counters(second)).toEqual({ ...none, deleted: 1 }));
});
