import { expect, it } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';
import { jobOf, podOf } from '../objects.fixture.ts';

const at = (second: number, text: string) => `2026-03-01T10:00:0${second}.5Z ${text}\n`;
const incident = (attempt: number, fields: object = {}) => ({
  attempt,
  at: '2026-03-01T10:01:00Z',
  action: 'Restart',
  scope: 'job',
  reason: 'Error',
  summary: 'it failed',
  ...fields,
});
const history = [
  incident(1),
  incident(2),
  incident(4, { reason: 'Requested' }),
  incident(5, { logProblem: 'the kubelet did not answer' }),
  incident(6),
];
const first = { pod: 'mnist-worker-0', type: 'Worker', index: 0 };
const running = jobOf(2, 'Running', { incidents: 7, history: [...history, incident(7)] });
const failed = jobOf(2, 'Failed', {
  incidents: 7,
  history: [...history, incident(7, { action: 'Fail', first })],
});
const data = {
  'attempt-1.worker-1.log': at(1, 'loading') + at(3, '\x1b[2JRuntimeError: shapes\x07') + 'no time',
  'attempt-1.master-0.log': at(2, 'waiting'),
  'attempt-7.worker-0.log': at(4, 'last words'),
  'attempt-7.master-0.log': at(1, 'kept'),
  'attempt-1.stranger-0.log': at(1, 'of no replica'),
  'notes.txt': 'not a log',
};

async function logs(job: typeof running, line: string, pods: ReturnType<typeof podOf>[] = [], uid = 'job') {
  const configMap = { metadata: { name: 'mnist-logs-job', ownerReferences: [{ uid }] }, data };
  const server = await serve(
    { pytorchjobs: [job.object], pods, configmaps: [configMap] },
    { 'mnist-master-0': at(5, 'live'), 'mnist-worker-0': at(6, 'live too') },
  );
  return server.muster('logs', ...line.split(' ')).ended;
}

it("merges an earlier attempt's kept logs as plain text, and says that they are only the end", async () => {
  expect(await logs(running, 'mnist --attempt 1', [podOf('master', 0)])).toEqual({
    out: 'worker-1 | loading\nmaster-0 | waiting\nworker-1 | RuntimeError: shapes\nworker-1 | no time\n',
    err: expect.stringContaining('of master-0 and worker-1, this is only the end of the log'),
    code: 0,
  });
});

it.each([
  ['mnist --attempt 1 --type master --timestamps --no-prefix', '2026-03-01T10:00:02.5Z waiting\n'],
  ['mnist --attempt 1 --index 1 --tail 1', 'worker-1 | no time\n'],
  ['mnist --attempt 1 --tail 0', ''],
  ['mnist-master-0 --attempt 1', 'waiting\n'],
  ['mnist --attempt 8 --type master', 'master-0 | live\n'],
  ['mnist-worker-0', 'live too\n'],
  ['pod/mnist-master-0', 'live\n'],
  ['pods mnist-master-0', 'live\n'],
])('logs %s prints %j', async (line, out) => {
  expect(await logs(running, line, [podOf('master', 0), podOf('worker', 0)])).toMatchObject({ out, code: 0 });
});

it("shows a finished job's last attempt from its pods, and from the kept logs of those that are gone", async () => {
  expect((await logs(failed, 'mnist')).out).toBe('master-0 | kept\nworker-0 | last words\n');
  expect((await logs(failed, 'mnist --attempt 7', [podOf('master', 0)])).out).toBe(
    'worker-0 | last words\nmaster-0 | live\n',
  );
});

it('does not take the old pods of a whole-job restart for those of the next attempt', async () => {
  const restarting = jobOf(2, 'Restarting', { incidents: 1, history: [incident(1)], restarting: true });
  expect(await logs(restarting, 'mnist --attempt 2', [podOf('master', 0)])).toMatchObject({
    out: '',
    code: 4,
  });
});

it.each([
  ['mnist --attempt 2', 'the first attempt and the last 4 are kept; there is a kept log of attempts 1 and 7'],
  ['mnist --attempt 4', 'a requested restart'],
  ['mnist --attempt 5', 'could not read it: the kubelet did not answer'],
  ['mnist --attempt 6', '--keep-failure-logs=false'],
  ['mnist --attempt 8', 'only when a replica fails'],
  ['mnist --attempt 9', 'only 8 attempts'],
  ['mnist --attempt 1 -c proxy', 'only that of the container pytorch'],
  ['mnist-worker-0 --attempt 1', 'kept only that of'],
  [
    'mnist-worker-1',
    'its pod mnist-worker-1 does not exist; there is a kept log of attempt 1, so try --attempt 1',
  ],
  ['pod/other', "no pod named 'other'"],
  ['mnist-chief-0', "no job or shuffle service named 'mnist-chief-0'"],
])('logs %s says why there is no log', async (line, why) => {
  expect(await logs(running, line)).toEqual({ out: '', err: expect.stringContaining(why), code: 4 });
});

it('refuses a ConfigMap that the job does not own', async () => {
  expect(await logs(running, 'mnist --attempt 1', [], 'another')).toEqual({
    out: '',
    err: expect.stringContaining('does not belong to this job'),
    code: 1,
  });
  expect(await logs(failed, 'mnist --attempt 7', [podOf('master', 0)], 'another')).toEqual({
    out: 'master-0 | live\n',
    err: expect.stringContaining('the pod that failed first is gone, and the ConfigMap'),
    code: 0,
  });
});
