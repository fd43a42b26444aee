import { expect, test } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';
import { jobOf, podOf } from '../objects.fixture.ts';

const AT = '2026-03-01T10:10:00Z';
const TORCH_ERROR = {
  kind: 'Exception',
  text: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x3 and 5x2)',
  pod: 'mnist-worker-0',
  rank: 1,
  file: '/script/train.py',
  line: 11,
};
const DESCRIBED = `${TORCH_ERROR.text} (rank 1, /script/train.py:11)`;

const incident = (attempt, more = {}) => ({
  attempt,
  at: AT,
  action: 'Restart',
  scope: 'job',
  reason: 'Error',
  summary: `pod mnist-worker-0 on node node-0 failed with exit code 1: ${DESCRIBED}`,
  first: {
    pod: 'mnist-worker-0',
    type: 'Worker',
    index: 0,
    node: 'node-0',
    container: 'pytorch',
    exitCode: 1,
    message: 'see above\n=====',
  },
  error: TORCH_ERROR,
  signature: 'a',
  ...(attempt > 1 && { repeats: attempt }),
  ...more,
});

/** What `status` and `why` print as text, and as JSON. `logsAt` gives the logs for the commands' time. */
async function ask(job, pods, { logsAt = () => ({}), configmaps = [] } = {}) {
  const logs = {};
  const server = await serve(
    { pytorchjobs: [job], pods, configmaps, events: [], leases: [], resourcequotas: [] },
    logs,
  );
  Object.assign(logs, logsAt(server.clock.now()));
  const run = (...argv) => server.muster(...argv, 'mnist').ended;
  const [status, why, ...data] = await Promise.all([
    run('status'),
    run('why'),
    run('status', '-o', 'json'),
    run('why', '-o', 'json'),
  ]);
  const [report, diagnosis] = data.map(({ out }) => JSON.parse(out));
  return { status: status.out, why: why.out, code: why.code, report, diagnosis };
}

test("an exception under torchrun is shown with its rank, file and line, and the banner's end is not", async () => {
  const { object } = jobOf(1, 'Failed', {
    incidents: 2,
    history: [incident(1), incident(2, { action: 'Fail' })],
  });
  object.status.conditions[0].message = `It failed because it has reached its backoff limit of 1: ${incident(2).summary}.`;
  const configmaps = [{ metadata: { name: 'mnist-logs-job' }, data: { 'attempt-2.worker-0.log': '' } }];
  const { status, why, code, report, diagnosis } = await ask(object, [], { configmaps });
  expect(status).toContain(`  Error      ${DESCRIBED}\n`);
  expect(why).toContain(DESCRIBED);
  for (const text of [status, why]) {
    expect(text.match(/--attempt \d/g)).toEqual(['--attempt 2']);
    expect(text).not.toMatch(/==|terminationMessagePolicy|higher runPolicy/);
  }
  expect([code, report.error, diagnosis.error]).toEqual([2, TORCH_ERROR, TORCH_ERROR]);
});

test('the same bug in every attempt is counted, and is stuck', async () => {
  const history = [1, 2, 3].map((attempt) => incident(attempt));
  const { status, why, code } = await ask(
    jobOf(1, 'Restarting', { incidents: 3, restarting: true, history }).object,
    [],
  );
  expect(status).toContain('  Repeated   the same error 3 times in a row\n');
  expect([code, why]).toEqual([2, expect.stringMatching(/^pytorchjob\/mnist: RepeatedFailure\n/)]);
});

test("a crash loop in two pods is not Running, and has its log's error though the record has none", async () => {
  const pods = ['master', 'worker'].map((type) => {
    const pod = podOf(type, 0, { waiting: { reason: 'CrashLoopBackOff' } });
    pod.metadata.creationTimestamp = '2026-03-01T10:00:00Z';
    Object.assign(pod.status.containerStatuses[0], {
      restartCount: 4,
      lastState: { terminated: { exitCode: 1 } },
    });
    return pod;
  });
  const old = incident(1, { scope: 'pod', inPlace: true, error: undefined, signature: undefined });
  const logsAt = () => ({ 'mnist-master-0': 'lost a peer\n', 'mnist-worker-0': '\x1b[31mno data\n' });
  const { status, why, report, diagnosis } = await ask(
    jobOf(1, 'Running', { incidents: 1, history: [old] }).object,
    pods,
    { logsAt },
  );
  expect(status).toMatch(/ no data\n[^]*\nAttempt 2: CrashLoop in mnist-worker-0 and mnist-master-0\n$/);
  expect(why.match(/.*first.*/gi)).toEqual([expect.stringContaining('First to fail: mnist-worker-0')]);
  for (const { error } of [report, diagnosis])
    expect(error).toMatchObject({ text: 'no data', pod: 'mnist-worker-0' });
});

test('both commands show what each rank last wrote, and why names a hang behind a heartbeat', async () => {
  const { object } = jobOf(2, 'Running');
  object.metadata.annotations = { 'muster/stall-timeout': '20s' };
  const logsAt = (now) => {
    const log = (textOf, ...ages) =>
      ages.map((age, n) => `${new Date(now - age * 1000).toISOString()} ${textOf(n)}\n`).join('');
    const steps = log((n) => `step ${n + 1}`, 40, 35, 30);
    return {
      'mnist-master-0': steps + log(() => 'wandb: \x1b[2Jheartbeat', 15, 10, 5),
      'mnist-worker-0': steps,
      'mnist-worker-1': steps,
    };
  };
  const { status, why, code, report } = await ask(
    object,
    [podOf('master', 0), podOf('worker', 0), podOf('worker', 1)],
    { logsAt },
  );
  for (const text of [status, why])
    expect(text).toContain(
      'Last output\n  master 0     5s ago    | wandb: heartbeat\n  worker 0-1   30s ago   | step 3\n',
    );
  expect([code, why]).toEqual([2, expect.stringContaining('mnist: NoProgress')]);
  expect(report.lastOutput).toMatchObject({
    total: 3,
    replicas: [{ pod: 'mnist-master-0' }, { text: 'step 3' }, { index: 1 }],
  });
});
