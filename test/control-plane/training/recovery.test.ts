import { expect, test } from '@jest/globals';
import { Nodes, Pods, Services } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { job, workers } from './jobs.fixture.ts';
import { scrape } from './metrics.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';

const env = new TrainingEnv();
const LONG_AGO = '2020-01-01T00:00:00Z';

/** A job with `muster/` annotations and an operator of its own. */
async function start(manifest, annotations, args = []) {
  const entries = Object.entries(annotations).map(([key, value]) => [`muster/${key}`, value]);
  const s = await env.submit({
    ...manifest,
    metadata: { name: 'j', annotations: Object.fromEntries(entries) },
  });
  let operator = await env.startOperatorFor(s, { args });
  const restart = async () => {
    await operator.kill();
    return (operator = await env.startOperatorFor(s, { args }));
  };
  return { s, operator, restart };
}

const messageOf = ({ status }) => status.conditions.at(-1).message;
const attempt = (s, number, names) =>
  eventually(async () => {
    const pods = await s.list(Pods);
    expect(pods.map(({ metadata }) => `${metadata.name} ${metadata.annotations['muster/attempt']}`)).toEqual(
      names.map((name) => `${name} ${number}`),
    );
    return pods;
  });

test.concurrent(
  'whole-job restarts keep their count, attempt number and bad node across operator restarts',
  async () => {
    const manifest = job('JAXJob', { Worker: 2 }, { runPolicy: { backoffLimit: 2 } });
    const { s, restart } = await start(manifest, { 'restart-scope': 'job', 'avoid-node-after': '2' });
    let pods;
    for (const number of [1, 2]) {
      pods = await attempt(s, number, workers(2));
      expect(pods[0].spec.affinity).toBeUndefined();
      await Promise.all(workers(2).map((name) => s.bindPod(name)));
      await s.runPods(...workers(2));
      await s.exitPod('j-worker-1', 137);
      expect(messageOf(await s.reaches('Restarting'))).toContain('j-worker-1');
      await s.hasExactly(Pods, ['j-worker-0']);

      // The operator restarts while the other pod of the old attempt is still terminating.
      await restart();
      await s.exitPod('j-worker-0', 1);
      expect(Object.keys(await s.uids(Pods))).toEqual(['j-worker-0']);
      await s.finishDeletion('j-worker-0');
    }

    pods = await attempt(s, 3, workers(2));
    expect(pods[0].spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution).toEqual([
      {
        weight: 100,
        preference: { matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: ['node'] }] },
      },
    ]);
    await s.exitPod('j-worker-0', 9);
    expect(messageOf(await s.reaches('Failed'))).toMatch(
      /backoff limit of 2: pod j-worker-0 failed with exit code 9/,
    );
    expect((await s.record()).history.map(({ action }) => action)).toEqual(['Restart', 'Restart', 'Fail']);
  },
);

test.concurrent(
  "an administrator's rules exempt a preemption from the backoff limit and fail the job on an OOM kill, and the metrics show it",
  async () => {
    const rules = '[{action: RestartFree, reasons: [Preempted]}, {action: Fail, reasons: [OOMKilled]}]';
    const manifest = job(
      'PyTorchJob',
      { Master: 1, Worker: { restartPolicy: 'Never' } },
      { runPolicy: { backoffLimit: 5 } },
    );
    const { s, operator } = await start(manifest, {}, [`--job-default=muster/failure-rules=${rules}`]);
    await s.runPods('j-master-0', 'j-worker-0');
    await s.counts('Worker', { active: 1 });
    const { metadata } = await s.find(Pods, 'j-worker-0');
    await s.setPodStatus('j-worker-0', {
      conditions: [{ type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler' }],
    });
    await s.delete(Pods, 'j-worker-0');
    await s.find(Pods, 'j-worker-0', metadata.uid);
    await s.runPods('j-worker-0');
    await eventually(async () => {
      const metric = await scrape(operator);
      const names = ['time_to_running_seconds_count', 'time_to_recover_seconds_count'];
      expect([
        metric('muster_training_restarts_total', { cause: 'Preempted' }),
        ...names.map((name) => metric(`muster_training_${name}`)),
      ]).toEqual([1, 1, 1]);
    });

    const lastState = { terminated: { exitCode: 137, reason: 'OOMKilled' } };
    const main = {
      name: 'pytorch',
      image: 'x',
      imageID: '',
      ready: true,
      restartCount: 1,
      state: { running: {} },
      lastState,
    };
    await s.setPodStatus('j-master-0', { containerStatuses: [main] });
    expect(messageOf(await s.reaches('Failed'))).toContain(
      'j-master-0 failed with exit code 137 (OOMKilled)',
    );
    expect((await s.record()).replacements).toBeUndefined();
  },
);

test.concurrent('the startup deadline fires with no event, and gives the cause', async () => {
  const { s } = await start(job('JAXJob', { Worker: 1 }), {});
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no GPUs' }];
  await s.setPodStatus('j-worker-0', { conditions });
  // The deadline is set only once the operator has seen the cause, so that it cannot expire before then.
  await s.event('Warning', 'Unschedulable');
  await s.patch(s.jobs, 'j', { metadata: { annotations: { 'muster/startup-deadline': '4s' } } });
  expect(messageOf(await s.reaches('Failed'))).toContain('held up by Unschedulable: no GPUs');
});

test.concurrent('a log that cannot be read does not count as a stall', async () => {
  const { s } = await start(job('JAXJob', { Worker: 1 }), { 'stall-timeout': '1s' });
  await s.bindPod('j-worker-0', 'nowhere');
  await s.setContainerState('j-worker-0', 'Running', { running: { startedAt: LONG_AGO } });
  await s.event('Warning', 'LogsUnreadable');
  await s.waitForReconcile();
  expect((await s.job()).status.conditions.at(-1).type).toBe('Running');
});

test.concurrent(
  'a pod on a node that is unreachable past the grace period is force-deleted and replaced',
  async () => {
    const { s } = await start(job('JAXJob', { Worker: 1 }), { 'lost-node-grace': '2s' });
    const name = s.namespace;
    await env.client.create(Nodes, {
      metadata: { name },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
    const { metadata } = await s.find(Pods, 'j-worker-0');
    await s.bindPod('j-worker-0', name);
    await s.runPods('j-worker-0');
    await s.reaches('Running');

    const body = {
      status: { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: LONG_AGO }] },
    };
    await env.client.patch(Nodes, { name }, { type: 'merge', body }, { subresource: 'status' });
    await s.find(Pods, 'j-worker-0', metadata.uid);
    await s.event('Warning', 'ForceDeletedPod');
    expect((await s.record()).history).toMatchObject([
      { reason: 'NodeLost', action: 'RestartFree', first: { node: name } },
    ]);
  },
);

test.concurrent(
  'sidecars are stopped, success waits for all replicas, and one Service serves them',
  async () => {
    const annotations = {
      'finish-on': 'main-container',
      'success-policy': 'all-replicas',
      services: 'per-job',
    };
    const { s, restart } = await start(job('PyTorchJob', { Master: 1, Worker: 1 }), annotations);
    const stopped = (name) =>
      eventually(async () => expect((await s.get(Pods, name)).spec.activeDeadlineSeconds).toBe(1));
    await s.hasExactly(Services, ['j']);
    expect((await s.find(Pods, 'j-worker-0')).spec).toMatchObject({ hostname: 'j-worker-0', subdomain: 'j' });

    await s.runPods('j-worker-0');
    await s.setContainerState('j-master-0', 'Running', { terminated: { exitCode: 0 } });
    await stopped('j-master-0');
    await s.setPodStatus('j-master-0', { phase: 'Failed', reason: 'DeadlineExceeded' });
    await restart();
    await s.waitForReconcile('j');
    await s.counts('Master', { succeeded: 1 });
    expect((await s.job()).status.completionTime).toBeUndefined();

    await s.setContainerState('j-worker-0', 'Running', { terminated: { exitCode: 0 } });
    await s.reaches('Succeeded');
    await stopped('j-worker-0');
  },
);

test.concurrent('a damaged record and a bad annotation are reported, and the job runs on', async () => {
  const { s, operator, restart } = await start(job('JAXJob', { Worker: 1 }), {});
  await s.runPods('j-worker-0');
  await s.reaches('Running');
  // An operator that remembered the record would restore it.
  await operator.kill();
  await s.patch(s.jobs, 'j', {
    metadata: { annotations: { 'muster/record': '{"history":', 'muster/stall-timeout': 'soon' } },
  });
  await restart();
  await s.event('Warning', 'RecordDamaged');
  expect((await s.event('Warning', 'JAXJobFailedValidation')).message).toContain('muster/stall-timeout');
  await s.exitPod('j-worker-0', 0);
  await s.reaches('Succeeded');
});
