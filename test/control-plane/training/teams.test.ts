import { expect, test } from '@jest/globals';
import { Events, Namespaces, Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { timeSpent } from '@muster/training-job-controller';
import { TrainingEnv } from './env.fixture.ts';
import { job, workers } from './jobs.fixture.ts';
import { forceReconcile, scrape } from './metrics.fixture.ts';

const env = new TrainingEnv();
const container = { resources: { limits: { 'nvidia.com/gpu': 4 } } };

const annotateNamespace = ({ namespace: name }, annotations) =>
  env.client.patch(Namespaces, { name }, { type: 'merge', body: { metadata: { annotations } } });

/** Waits until the job has been in this phase for a whole second, so that the phase has some time to its name. */
const spendsASecond = (s, phase) =>
  eventually(`a second of being ${phase}`, async () => {
    const { time } = await s.record();
    expect([time?.phase, Date.now() - Date.parse(time?.since) >= 1000]).toEqual([phase, true]);
  });

test.concurrent(
  "a job's time adds up to its wall time, across a suspension, a whole-job restart and an operator restart",
  async () => {
    const s = await env.prepare(
      job('JAXJob', { Worker: { replicas: 2, restartPolicy: 'ExitCode', container } }),
    );
    await annotateNamespace(s, { 'muster/restart-scope': 'job' });
    const first = await env.startOperatorFor(s);
    await s.submit();
    await spendsASecond(s, 'starting');
    await s.runPods(...workers(2));
    await spendsASecond(s, 'running');
    await s.edit({ runPolicy: { suspend: true } });
    await spendsASecond(s, 'queued');
    await s.hasExactly(Pods, []);
    await s.edit({ runPolicy: { suspend: false } });
    await s.runPods(...workers(2));
    await spendsASecond(s, 'running');
    const before = await s.uids(Pods);
    await s.exitPod('j-worker-1', 137);
    await spendsASecond(s, 'recovering');
    const countedByFirst = (await scrape(first))('muster_training_accelerator_seconds_total');

    await first.kill();
    const second = await env.startOperatorFor(s);
    for (const name of workers(2)) await s.find(Pods, name, before[name]);
    await s.runPods(...workers(2));
    await spendsASecond(s, 'running');
    expect((await scrape(second))('muster_training_accelerators', { phase: 'running' })).toBe(8);
    const { revision } = await s.record();
    await forceReconcile(second, s);
    expect((await s.record()).revision).toBe(revision);

    for (const name of workers(2)) await s.exitPod(name, 0);
    const { metadata, status } = await s.reaches('Succeeded');
    const stored = (await s.record()).time;
    const spent = timeSpent(
      { createdAt: metadata.creationTimestamp, status, stored, accelerators: 8 },
      Infinity,
    );
    expect(spent.wallSeconds * 1000).toBe(
      Date.parse(status.completionTime) - Date.parse(metadata.creationTimestamp),
    );
    const phases = Object.keys(spent.seconds).filter((phase) => spent.seconds[phase] > 0);
    expect(phases).toEqual(['queued', 'starting', 'running', 'recovering']);
    expect(spent.acceleratorSeconds.recovering).toBe(8 * spent.seconds.recovering);
    await eventually('the two operators to have counted it all between them', async () =>
      expect(countedByFirst + (await scrape(second))('muster_training_accelerator_seconds_total')).toBe(
        Object.values(spent.acceleratorSeconds).reduce((sum, each) => sum + each),
      ),
    );
  },
);

test.concurrent('tighter defaults reach new jobs, and neither a running job nor a finished one', async () => {
  const running = await env.submit(job('JAXJob', { Worker: 1 }));
  const finished = await running.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'finished'));
  const first = await env.startOperatorFor(running, { args: ['--job-default=stall-timeout=24h'] });
  await running.runPods('j-worker-0');
  await finished.exitPod('finished-worker-0', 0);
  await Promise.all([running.reaches('Running'), finished.reaches('Succeeded')]);
  const pods = await running.uids(Pods);

  await first.kill();
  await annotateNamespace(running, { 'muster/active-deadline': '1s', 'muster/clean-pod-policy': 'All' });
  const args = ['--job-default=stall-timeout=1s', '--job-default=ttl-after-finished=1s'];
  const second = await env.startOperatorFor(running, { args });
  const later = await running.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'later'));
  await later.event('Normal', 'JAXJobFailed');
  await eventually('the new job to be deleted', async () =>
    expect(await later.get(later.jobs, 'later')).toBeUndefined(),
  );

  await forceReconcile(second, running);
  expect(await running.uids(Pods)).toEqual(pods);
  expect((await running.job()).status.conditions.at(-1).type).toBe('Running');
  expect((await running.record()).defaults).toEqual({ installation: { 'muster/stall-timeout': '24h' } });
  expect((await finished.job()).spec.runPolicy).toBeUndefined();
});

test.concurrent(
  'a bad default is reported in its namespace, and a job there starts with the others',
  async () => {
    const s = await env.prepare(job('JAXJob', { Worker: 1 }));
    await env.startOperatorFor(s);
    await annotateNamespace(s, { 'muster/stall-timeout': '30min', 'muster/backoff-limit': '2' });
    await eventually('the warning', async () =>
      expect(await s.list(Events)).toMatchObject([
        {
          type: 'Warning',
          reason: 'InvalidJobDefault',
          involvedObject: { kind: 'Namespace', name: s.namespace },
          message: expect.stringMatching(/muster\/stall-timeout.*such as 90s, 15m or 1h30m, not "30min"/),
        },
      ]),
    );
    await s.submit();
    await s.runPods('j-worker-0');
    await s.reaches('Running');
    expect((await s.record()).defaults).toEqual({ namespace: { 'muster/backoff-limit': '2' } });
  },
);
