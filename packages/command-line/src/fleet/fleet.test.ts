import { expect, test } from '@jest/globals';
import { PyTorchJob } from '@muster/crd-schema';
import { CAUSES, type Cause } from '@muster/diagnosis';
import { serve } from '../api-server.fixture.ts';
import { workloadOf } from '../cluster/workload.ts';
import { fleetLines } from '../report/fleet.ts';
import { renderLine } from '../terminal/line.ts';
import { fleetReport } from './fleet-report.ts';

const NOW = Date.parse('2030-01-10T00:00:00Z');
const minutesAgo = (minutes: number): string => new Date(NOW - minutes * 60_000).toISOString();

function entry(name: string, cause: Cause, held: number, { minutes = 1, phase = 'starting' } = {}) {
  const since = minutesAgo(minutes);
  const record = JSON.stringify({ version: 1, uid: name, revision: 1, time: { phase, since } });
  const metadata = {
    name,
    namespace: 'lab',
    uid: name,
    resourceVersion: '1',
    annotations: { 'muster/record': record },
  };
  const verdict = { cause, outlook: CAUSES[cause] };
  return {
    workload: workloadOf(PyTorchJob, { metadata, status: { completionTime: since } }),
    summary: { name, namespace: 'lab', kind: 'PyTorchJob', accelerators: 8, ...verdict },
    diagnosis: {
      ...verdict,
      summary: 'Because.',
      unseen: [],
      ...(cause === 'Healthy' && { silentSince: since }),
    },
    heldAccelerators: held,
  };
}

const reportOf = (...entries) => fleetReport({ namespace: 'lab', entries, unseen: [] }, NOW);

test('puts the stuck first, the costliest first among them, and old failures last', () => {
  const { items } = reportOf(
    entry('old', 'Failed', 0, { minutes: 3000 }),
    entry('this-morning', 'Failed', 0, { minutes: 300 }),
    entry('just-now', 'Failed', 0),
    entry('old-but-holding', 'Failed', 8, { minutes: 3000 }),
    entry('slow', 'Starting', 8, { minutes: 31 }),
    entry('quiet', 'Healthy', 8, { minutes: 31 }),
    entry('a-small', 'CrashLoop', 1),
    entry('b-large', 'CrashLoop', 8),
  );
  expect(items.map(({ name, attention }) => `${name} ${attention}`)).toEqual([
    'b-large stuck',
    'a-small stuck',
    'quiet silent',
    'slow waiting',
    'old-but-holding failed',
    'just-now failed',
    'this-morning failed',
    'old failed-earlier',
  ]);
});

test.each([
  ['a short wait', entry('j', 'Starting', 8, { minutes: 29 })],
  ['a long wait that holds nothing', entry('j', 'Queued', 0, { minutes: 3000 })],
  ['a wait that has just ended a long run', entry('j', 'Restarting', 8, { minutes: 3000, phase: 'running' })],
  ['a short silence', entry('j', 'Healthy', 8, { minutes: 29 })],
])('%s needs no attention', (_, given) => {
  expect(reportOf(given).items[0]).not.toHaveProperty('attention');
});

test('lists only the newest of many old failures, unless asked for all', () => {
  const report = reportOf(
    ...Array.from({ length: 8 }, (_, n) => entry(`j${n}`, 'Failed', 0, { minutes: 3000 + n })),
  );
  const text = (showsAll: boolean) =>
    fleetLines(report, showsAll, NOW)
      .map((line) => renderLine(line, false))
      .join('\n');
  expect(text(false)).toMatch(/j4: Failed.*\n {2}and 3 more, which --all lists$/);
  expect(text(true)).toContain('j7: Failed');
});

test('a job that cannot be diagnosed is listed as such, beside the others', async () => {
  const job = (name: string, rest: object) => ({
    metadata: { name, namespace: 'lab', uid: name, resourceVersion: '1' },
    spec: { runPolicy: { suspend: true }, pytorchReplicaSpecs: {} },
    ...rest,
  });
  const pytorchjobs = [job('wild', { status: { conditions: 7 } }), job('paused', {})];
  const server = await serve({ pytorchjobs, pods: [], events: [] });
  expect((await server.muster('get', '--no-headers').ended).out).toMatch(
    /^paused .* Suspended +0\nwild .* Unknown +0\n$/,
  );
  expect((await server.muster('get', '-o', 'name').ended).out).toContain('/wild');
  expect((await server.muster('why').ended).out).toMatch(/wild: Unknown\n +It could not be diagnosed: /);
});
