import { expect, it } from '@jest/globals';
import { sleep } from '../clock.ts';
import { ManualClock } from '../manual-clock.ts';
import { WorkQueue } from '../reconcile/work-queue.ts';
import { Metrics } from './metrics.ts';

async function expectLines(metrics: Metrics, lines: string[]) {
  expect((await metrics.registry.metrics()).split('\n')).toEqual(expect.arrayContaining(lines));
}

it("reports a queue's load while its reconciles are under way", async () => {
  const metrics = new Metrics();
  const clock = new ManualClock();
  const queue = new WorkQueue({ clock, observer: metrics.queue('w') });
  void queue.run(2, () => sleep(clock, 4000), new AbortController().signal);
  for (const key of 'abcdee') queue.add(key);
  queue.retry('f', 60_000);
  await clock.advance(7000);
  const labels = '{name="w",controller="w"}';
  await expectLines(metrics, [
    `workqueue_depth${labels} 1`,
    `workqueue_adds_total${labels} 5`,
    `workqueue_retries_total${labels} 1`,
    `workqueue_unfinished_work_seconds${labels} 6`,
    `workqueue_longest_running_processor_seconds${labels} 3`,
    `workqueue_queue_duration_seconds_sum${labels} 8`,
    `workqueue_work_duration_seconds_count${labels} 2`,
  ]);
});

it('counts reconciles by result, starting each at zero', async () => {
  const metrics = new Metrics();
  const reconciles = metrics.reconciles('w', 8);
  reconciles.started();
  reconciles.started();
  reconciles.finished('error', 0.5);
  await expectLines(metrics, [
    'controller_runtime_reconcile_total{controller="w",result="error"} 1',
    'controller_runtime_reconcile_total{controller="w",result="success"} 0',
    'controller_runtime_reconcile_errors_total{controller="w"} 1',
    'controller_runtime_reconcile_time_seconds_sum{controller="w"} 0.5',
    'controller_runtime_active_workers{controller="w"} 1',
    'controller_runtime_max_concurrent_reconciles{controller="w"} 8',
  ]);
});

it("reports requests and leadership under client-go's labels", async () => {
  const metrics = new Metrics();
  for (const status of [201, 'error'] as const) {
    metrics.request({ method: 'POST', resource: 'pods', status, seconds: 1, waitedSeconds: 2 }, 'api:6443');
  }
  metrics.leading('lock', true);
  await expectLines(metrics, [
    'rest_client_requests_total{code="201",method="POST",host="api:6443"} 1',
    'rest_client_requests_total{code="<error>",method="POST",host="api:6443"} 1',
    'rest_client_request_duration_seconds_sum{verb="POST",host="api:6443"} 2',
    'rest_client_rate_limiter_duration_seconds_sum{verb="POST",host="api:6443"} 4',
    'leader_election_master_status{name="lock"} 1',
  ]);
});

it('shows a declared counter at zero, and treats equal specs as one', async () => {
  const metrics = new Metrics();
  const made = { name: 'made_total', help: 'Made.', labelNames: ['colour'] };
  metrics.declare({ name: 'broken_total', help: 'Broken.' });
  metrics.count(made, { colour: 'red' });
  metrics.declare({ ...made });
  metrics.count({ ...made }, { colour: 'red' }, 2);
  await expectLines(metrics, ['broken_total 0', 'made_total{colour="red"} 3']);
  expect(() => metrics.declare({ ...made, labelNames: [] })).toThrow('already has the labels [colour]');
});

it('shares nothing between instances, and serves process metrics only when asked', async () => {
  expect(await new Metrics({ processMetrics: true }).registry.metrics()).toContain(
    'process_cpu_seconds_total',
  );
  expect(await new Metrics().registry.metrics()).not.toContain('process_cpu_seconds_total');
});
