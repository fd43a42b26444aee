import { expect, test } from '@jest/globals';
import { PyTorchJob } from '@muster/crd-schema';
import { serve } from '../api-server.fixture.ts';
import { workloadOf } from '../cluster/workload.ts';
import { formatHours, formatShare } from './job-time.ts';
import { usageReport } from './usage.ts';

const HOUR = 3600;
const END = '2026-03-01T20:00:00Z';

/** A job that has finished, with these hours in its account. */
function finished(name: string, gpus: number, hours: object | string, namespace = 'lab', more = {}) {
  const times = (factor: number) =>
    Object.fromEntries(Object.entries(hours).map(([phase, each]) => [phase, each * HOUR * factor]));
  const time = { phase: 'running', since: END, seconds: times(1), acceleratorSeconds: times(gpus) };
  const record =
    typeof hours === 'string' ? hours : JSON.stringify({ version: 1, uid: name, revision: 1, time, ...more });
  const containers = [{ name: 'pytorch', resources: { limits: { 'nvidia.com/gpu': gpus } } }];
  return {
    metadata: { name, namespace, uid: name, resourceVersion: '1', annotations: { 'muster/record': record } },
    spec: { pytorchReplicaSpecs: { Master: { template: { spec: { containers } } } } },
    status: { conditions: [{ type: 'Succeeded', status: 'True' }], completionTime: END },
  };
}

const BIG = finished('big', 8, { queued: 10, starting: 1, running: 6, stalled: 1, recovering: 2 });
const SMALL = finished('a-small', 2, { running: 5 });
const CPU = finished('cpu', 0, { running: 3, recovering: 1 });
const reportOf = (...objects) =>
  usageReport(
    objects.map((each) => workloadOf(PyTorchJob, each)),
    Date.parse(END) + 1e9,
  );

async function usage(pytorchjobs, ...args: string[]) {
  const { out, err } = await (await serve({ pytorchjobs })).muster('usage', ...args).ended;
  return { rows: out.trimEnd().replace(/ +/g, ' ').split('\n'), err };
}

test('sums weigh each job by its accelerators, and the running share leaves out time in a queue', () => {
  const { namespaces, total } = reportOf(
    BIG,
    SMALL,
    finished('other', 1, { running: 2, unknown: 7 }, 'audio'),
  );
  expect(namespaces).toMatchObject([
    { namespace: 'audio', jobs: 1, acceleratorSeconds: { runningShare: 1 } },
    { namespace: 'lab', jobs: 2, acceleratorSeconds: { lost: 24 * HOUR, runningShare: 58 / 90 } },
  ]);
  expect(total).toMatchObject({
    jobs: 3,
    seconds: { total: 34 * HOUR },
    acceleratorSeconds: { total: 179 * HOUR },
  });
});

test('the table is in accelerator-hours, with a total and the order that was asked for', async () => {
  expect((await usage([SMALL, BIG, CPU], '--sort-by', 'lost')).rows.slice(0, 7)).toEqual([
    'NAME KIND ACCELERATORS QUEUED STARTING RUNNING STALLED RECOVERING UNKNOWN LOST RUNNING%',
    'big PyTorchJob 8 80.0 8.00 48.0 8.00 16.0 0 24.0 60%',
    'a-small PyTorchJob 2 0 0 10.0 0 0 0 0 100%',
    'cpu PyTorchJob 0 0 0 0 0 0 0 0 -',
    'TOTAL 80.0 8.00 58.0 8.00 16.0 0 24.0 64%',
    '',
    'Times are accelerator-hours. For the time of 1 job with no accelerators, add --wall.',
  ]);
});

test('wall time is shown if it is asked for, or no job has accelerators', async () => {
  const row = 'cpu PyTorchJob 0 0 0 3.00 0 1.00 0 1.00 75%';
  const { rows, err } = await usage([CPU], '--no-headers');
  expect(rows).toEqual([row]);
  expect(err).toContain('Times are hours of wall time.');
  expect((await usage([SMALL, BIG, CPU], '--wall', '--sort-by', 'share', '--no-headers')).rows[1]).toBe(row);
});

test.each([
  ['is damaged', finished('bad', 8, '{"version":')],
  ['more time than is possible', finished('bad', 8, { running: 1e300 })],
  ['cannot be read', { ...finished('bad', 8, {}), status: { conditions: 7 } }],
])('a job of which it says "%s" spoils only its own row', async (words, bad) => {
  expect(reportOf(BIG, bad).total).toEqual(reportOf(BIG).total);
  const { rows, err } = await usage([BIG, bad]);
  expect(rows[1]).toMatch(/^bad PyTorchJob \d( \?){8}$/);
  expect(rows).toContain('The sums leave out 1 job that cannot be read.');
  expect(err).toMatch(new RegExp(`lab/pytorchjob/bad: .*${words}`));
});

test('the notes on stalls and on unknown time appear only where they apply', () => {
  const watched = finished('a', 1, { running: 1 }, 'lab', {
    defaults: { namespace: { 'muster/stall-timeout': '1h' } },
  });
  expect(reportOf(watched).notes.join()).not.toMatch(/stall-timeout|Unknown/);
  expect(reportOf(watched, finished('b', 1, { running: 1, unknown: 1 })).notes.join()).toMatch(
    /In 1 job without one.*Unknown is time from before/,
  );
});

test('rounding never shows a loss as none, or a part as all', () => {
  expect([0, 1, 1800, 9e7].map(formatHours)).toEqual(['0', '<0.01', '0.50', '25000']);
  expect([0, 0.001, 0.999, 1].map(formatShare)).toEqual(['0%', '<1%', '>99%', '100%']);
});
