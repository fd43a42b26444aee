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
import { forcePass, idle, scrape } from './metrics.fixture.ts';
import { never } from './proxy.fixture.ts';
import { Stage } from './stage.fixture.ts';

const stage = new Stage();

test.concurrent('ends with exactly the right children when killed in mid-creation', async () => {
  const s = await stage.submit(job('JAXJob', { Worker: 40 }));
  const [before, after] = [await stage.proxy(), await stage.proxy()];
  // Ten pods are made, the next is made but never confirmed, and no other arrives.
  before.on('POST', '/pods', (forward) => forward(), 10);
  before.on('POST', '/pods', (forward) => forward().then(never));
  before.on('POST', '/pods', never, Infinity);
  const first = await stage.operate(s, { proxy: before });
  await eventually(async () => expect(await s.list(Pods)).toHaveLength(11));

  expect(await first.kill()).toMatchObject({ signal: 'SIGKILL' });
  const [pods, services] = [await s.uids(Pods), await s.uids(Services)];
  expect(Object.keys(pods)).toHaveLength(11);
  const second = await stage.operate(s, { proxy: after });

  expect(await s.hasReplicas(workers(40))).toMatchObject(pods);
  expect(await s.uids(Services)).toMatchObject(services);
  await forcePass(second, s);
  expect(after.sent('POST', '/pods')).toHaveLength(29);
  expect(after.sent('DELETE')).toEqual([]);
});

test.concurrent('counts each retry once when killed before a delete and again before a create', async () => {
  const s = await stage.submit(
    job('JAXJob', { Worker: { replicas: 2, restartPolicy: 'ExitCode' } }, { runPolicy: { backoffLimit: 2 } }),
  );
  const proxy = await stage.proxy();
  let operator = await stage.operate(s, { proxy });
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
    const failed = await s.kubelet.exit('j-worker-1', 137);
    await eventually(() => expect(reached).toBe(true));
    await operator.kill();
    expect(Object.keys(await s.uids(Pods))).toEqual(left);
    expect((await s.job()).metadata.annotations).toHaveProperty(['muster/record']);

    operator = await stage.operate(s, { proxy });
    await s.find(Pods, 'j-worker-1', failed);
  }
  const third = await s.kubelet.exit('j-worker-1', 137);

  await s.reaches('Failed');
  expect(await s.uids(Pods)).toEqual({ ...uids, 'j-worker-1': third });
});

test.concurrent(
  'does not rerun a finished replica whose pod is gone, before or after a restart',
  async () => {
    const s = await stage.submit(job('JAXJob', { Worker: 2 }));
    const first = await stage.operate(s);
    await s.kubelet.exit('j-worker-1', 0);
    await s.counts('Worker', { succeeded: 1 });
    await s.delete(Pods, 'j-worker-1');
    await s.kubelet.run('j-worker-0');
    await s.counts('Worker', { active: 1, succeeded: 1 });
    await forcePass(first, s);

    await first.kill();
    await forcePass(await stage.operate(s), s);
    await s.kubelet.exit('j-worker-0', 0);

    await s.reaches('Succeeded');
    await s.counts('Worker', { succeeded: 2 });
    expect(Object.keys(await s.uids(Pods))).toEqual(['j-worker-0']);
  },
);

test.concurrent('sets the timers for a deadline and a time to live again after a restart', async () => {
  const s = await stage.submit(job('JAXJob', { Worker: 1 }));
  const done = await s.beside(job('TFJob', { Worker: 1 }, {}, 'done'));
  const first = await stage.operate(s);
  await done.kubelet.exit('done-worker-0', 0);
  await s.kubelet.run('j-worker-0');
  const [running, finished] = [await s.reaches('Running'), await done.reaches('Succeeded')];
  await first.kill();

  const soonAfter = (time = '') => Math.ceil((Date.now() - Date.parse(time)) / 1000) + 6;
  await s.edit({ runPolicy: { activeDeadlineSeconds: soonAfter(running.status?.startTime) } });
  await done.edit({ runPolicy: { ttlSecondsAfterFinished: soonAfter(finished.status?.completionTime) } });
  await stage.operate(s);

  expect((await s.reaches('Failed')).status?.startTime).toBe(running.status?.startTime);
  await done.hasExactly(done.jobs, []);
});

test.concurrent(
  'writes nothing for running, suspended and finished jobs, poked or after a restart',
  async () => {
    const elastic = await stage.submit(job('PyTorchJob', { Worker: 1 }, AUTOSCALED, 'elastic'));
    const mpi = await elastic.beside(job('MPIJob', { Launcher: 1, Worker: 1 }, {}, 'mpi'));
    const crashing = await elastic.beside(
      job('PaddleJob', { Worker: { pod: { restartPolicy: 'Never' } } }, {}, 'crashing'),
    );
    const suspended = await elastic.beside(
      job('JAXJob', { Worker: 1 }, { runPolicy: { suspend: true } }, 'suspended'),
    );
    const succeeded = await elastic.beside(job('XGBoostJob', { Master: 1, Worker: 1 }, {}, 'succeeded'));
    const failed = await elastic.beside(
      job('TFJob', { Worker: 1 }, { runPolicy: { ttlSecondsAfterFinished: 3600 } }, 'failed'),
    );
    const all = [elastic, mpi, crashing, suspended, succeeded, failed];
    const [before, after] = [await stage.proxy(), await stage.proxy()];
    const first = await stage.operate(elastic, { proxy: before });

    const { kubelet } = elastic;
    await kubelet.run('elastic-worker-0', 'mpi-worker-0', 'mpi-launcher', 'succeeded-worker-0');
    await kubelet.report(
      'crashing-worker-0',
      'Running',
      { waiting: { reason: 'CrashLoopBackOff', message: 'wait' } },
      1,
    );
    await kubelet.exit('succeeded-master-0', 0);
    await kubelet.exit('failed-worker-0', 1);
    const states = ['Running', 'Running', 'Running', 'Suspended', 'Succeeded', 'Failed'];
    await Promise.all(all.map((s, position) => s.reaches(states[position] ?? '')));
    await succeeded.counts('Worker', { succeeded: 1 });
    await crashing.event('Warning', 'CrashLoopBackOff');
    for (const s of all) await forcePass(first, s);

    const settled = before.writes.length;
    for (const s of all) await forcePass(first, s);
    // Events about the start may still be on their way; the second operator has none of those.
    expect(before.writes.slice(settled).filter((write) => !write.includes('/events'))).toEqual([]);
    await first.stop();

    const second = await stage.operate(elastic, { proxy: after });
    await idle(second, all.length - 1);
    for (const s of all) await forcePass(second, s);
    await second.stop();
    expect(after.writes).toEqual([]);
  },
);

test.concurrent(
  "labels the Go operator's children without touching a pod, and then keeps them up",
  async () => {
    const s = await stage.submit(job('MPIJob', { Launcher: 1, Worker: 1 }));
    const elastic = await s.beside(job('PyTorchJob', { Worker: 1 }, AUTOSCALED, 'elastic'));
    const first = await stage.operate(s);
    await s.kubelet.run('j-launcher', 'j-worker-0', 'elastic-worker-0');
    await Promise.all([s.counts('Worker', { active: 1 }), s.reaches('Running'), elastic.reaches('Running')]);
    await forcePass(first, s);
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
    const proxy = await stage.proxy();
    const second = await stage.operate(s, { proxy });

    const labels = { 'muster/managed-by': expect.any(String) };
    await eventually(async () =>
      expect(await Promise.all(children.map(([resource, name]) => s.get(resource, name)))).toMatchObject(
        left.map(({ metadata: { uid } }) => ({ metadata: { uid, labels } })),
      ),
    );
    await forcePass(second, s);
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
  const s = await stage.submit(job('TFJob', { Worker: { restartPolicy: 'ExitCode' } }));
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
  const first = await stage.operate(s);
  await s.find(Pods, 'j-worker-0', await s.kubelet.exit('j-worker-0', 137));
  await s.kubelet.exit('j-worker-0', 0);
  await s.reaches('Succeeded');
  const failing = await s.beside(job('TFJob', { Worker: 1 }, {}, 'failing'));
  await s.find(Services, 'failing-worker-0');
  await s.kubelet.exit('failing-worker-0', 1);
  await failing.reaches('Failed');
  for (const each of [s, failing]) await forcePass(first, each);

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
  const second = await stage.operate(s);
  for (const each of [s, failing]) await forcePass(second, each);
  await s.delete(s.jobs, 'j');
  const none = Object.fromEntries(Object.keys(once).map((name) => [name, 0]));
  await eventually(async () => expect(await counters(second)).toEqual({ ...none, deleted: 1 }));
});
