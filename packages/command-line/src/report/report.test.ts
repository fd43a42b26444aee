import { expect, it } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { replicaOf } from '../cluster/replica.ts';
import { type ShuffleWorkload, workloadOf } from '../cluster/workload.ts';
import { jobOf, podOf } from '../objects.fixture.ts';
import { type Line, renderLine } from '../terminal/line.ts';
import { jobLines, reportJob } from './job.ts';
import { reportShuffle, shuffleLines } from './shuffle.ts';

const settings = { now: Date.parse('2026-03-01T10:30:00Z'), width: 100 };
const plain = (lines: Line[]) => lines.map((line) => renderLine(line));

const incident = {
  attempt: 1,
  at: '2026-03-01T10:10:00Z',
  action: 'Restart',
  scope: 'job',
  reason: 'OOMKilled',
  summary: 'worker 7 ran out of memory',
  first: {
    pod: 'mnist-worker-7',
    type: 'Worker',
    index: 7,
    node: 'gpu-3',
    container: 'pytorch',
    exitCode: 137,
    message: 'Traceback:\n\x1b[31mout of memory\x07',
    at: '2026-03-01T10:09:58Z',
  },
  error: {
    kind: 'Exception',
    text: '\x1b[31mMemoryError\x07',
    pod: 'mnist-worker-7',
    rank: 8,
    file: 'a.py',
    line: 3,
  },
  others: { count: 999, pods: ['mnist-master-0', 'mnist-worker-0'] },
  recoveredAt: '2026-03-01T10:10:42Z',
};

it('fits 1,000 replicas and their history on one screen', () => {
  const crashing = { waiting: { reason: 'CrashLoopBackOff' } };
  const workers = Array.from({ length: 999 }, (_, at) =>
    podOf('worker', at, at % 100 === 7 ? crashing : undefined),
  );
  const job = jobOf(1000, 'Running', { incidents: 1, history: [incident] });
  expect(plain(jobLines(reportJob(job, [podOf('master', 0), ...workers].map(replicaOf)), settings))).toEqual([
    'PyTorchJob lab/mnist is Running',
    'Started    2026-03-01T10:00:00Z (30m ago)',
    'Restarts   1',
    '',
    'TYPE     READY      STATE              COUNT   INDEXES                                 RESTARTS   NODES',
    'Master   1/1        Running            1       0                                       0          node-0',
    'Worker   989/1000   Running            989     0-6,8-106,108-206,208-306,...,908-998   0          125 nodes',
    '                    CrashLoopBackOff   10      7,107,207,307,...,907                   0          10 nodes',
    '                    NoPod              1       999                                     0',
    '',
    'Attempt 1 ended 2026-03-01T10:10:00Z (20m ago): OOMKilled',
    '  First      mnist-worker-7 on node gpu-3, container pytorch, exit code 137',
    '  At         2026-03-01T10:09:58Z',
    '  Error      MemoryError (rank 8, a.py:3)',
    '  Took down  mnist-master-0, mnist-worker-0 and 997 more',
    '  Outcome    the whole job restarted; all running again after 44s',
    '',
    'Attempt 2: Running',
  ]);
});

it("quotes Kubernetes' explanation of an eviction", () => {
  const history = [{ ...incident, reason: 'Evicted', error: undefined }];
  const lines = plain(jobLines(reportJob(jobOf(1, 'Running', { incidents: 1, history }), []), settings));
  expect(lines).toEqual(
    expect.arrayContaining(['  Message    | Traceback:', '             | out of memory']),
  );
});

it.each(['2026-03-01T11:10:00Z', '2026-03-01T09:10:00Z'])(
  "times a recovery from the record if the node's clock puts the failure at %s",
  (at) => {
    const history = [{ ...incident, first: { ...incident.first, at } }];
    const lines = plain(jobLines(reportJob(jobOf(1, 'Running', { incidents: 1, history }), []), settings));
    expect(lines).toContain('  Outcome    the whole job restarted; all running again after 42s');
  },
);

it('notes attempts that the record has dropped, and counts a final failure as no restart', () => {
  const stall = {
    ...incident,
    attempt: 12,
    action: 'Fail',
    reason: 'Stalled',
    first: undefined,
    summary: 'all fell silent',
  };
  const report = reportJob(jobOf(1, 'Failed', { incidents: 12, history: [incident, stall] }), []);
  const lines = plain(jobLines(report, settings));
  expect(report).toMatchObject({ restarts: 11, attempt: 12 });
  expect(lines).toEqual(
    expect.arrayContaining(['(10 attempts no longer on record)', '  Because    all fell silent']),
  );
  expect(lines.at(-1)).toBe('  Outcome    the job failed');
});

it.each([
  ['pod', 'the pod is being replaced'],
  ['job', 'the whole job is restarting'],
])('does not call the restart of a %s done while it is under way', (scope, outcome) => {
  const history = [{ ...incident, scope, recoveredAt: undefined }];
  const report = reportJob(jobOf(1, 'Restarting', { incidents: 1, history }), []);
  expect(plain(jobLines(report, settings))).toContain(`  Outcome    ${outcome}`);
});

it('reports a damaged record, and claims no count of restarts', () => {
  expect(reportJob(jobOf(1, 'Running', '{oops'), [])).toMatchObject({
    damage: expect.stringContaining('not JSON'),
    restarts: undefined,
    history: [],
  });
});

it("takes a drain's progress from the record and the reason where the CRD prunes the rest", () => {
  const drain = {
    pod: 's-1',
    uid: 'p',
    key: 'k',
    cause: 'Upgrade',
    step: 'Emptying',
    ids: [],
    toNewest: true,
  };
  const record = {
    version: 1,
    uid: 'u',
    revision: 1,
    drains: [{ ...drain, startedAt: settings.now - 300_000 }],
  };
  const object = {
    metadata: {
      name: 's',
      uid: 'u',
      resourceVersion: '1',
      annotations: { 'muster/record': JSON.stringify(record) },
    },
    status: {
      phase: 'Upgrading',
      reason: 'The drain of s-1 waits for 2 applications on 10.0.0.1. 3 more to drain.',
    },
  };
  const report = reportShuffle(workloadOf(RemoteShuffleService, object) as ShuffleWorkload, undefined);
  expect(plain(shuffleLines(report, settings)).slice(-4)).toEqual([
    'Drain of s-1: Emptying (step 3 of 6)',
    '  Cause      Upgrade',
    '  Since      2026-03-01T10:25:00Z (5m ago)',
    '  Waits for  2 applications on 10.0.0.1',
  ]);
});

it('shows who holds a drain, the progress of the upgrade, and how to deliver a pending change', () => {
  const role = { image: 'uniffle', xmxSize: '1g', configDir: '/conf' };
  const holders = [
    { id: 'app_1\x1b[2J\nx', user: 'etl', startedAt: '2026-03-01T07:30:00Z' },
    { id: 'app_2' },
  ];
  const drain = {
    pod: 's-1',
    cause: 'Upgrade',
    step: 'Emptying',
    since: '2026-03-01T10:25:00Z',
    waitingFor: '3 applications to finish',
  };
  const object = {
    metadata: { name: 'demo', namespace: 'lab', uid: 'u' },
    spec: {
      configMapName: 'conf',
      coordinator: role,
      shuffleServer: { ...role, upgradeStrategy: { type: 'FullUpgrade' } },
    },
    status: {
      phase: 'Upgrading',
      upgrade: { type: 'FullUpgrade', total: 9, done: 4 },
      pendingChange: 'Template',
      drains: [{ ...drain, applications: 3, holders }],
    },
  };
  const report = reportShuffle(workloadOf(RemoteShuffleService, object) as ShuffleWorkload, undefined);
  const lines = plain(shuffleLines(report, settings));
  expect(lines).toContain('Upgrade    FullUpgrade, 4 of 9 shuffle servers done');
  expect(lines).toContain('  To deliver Set spec.shuffleServer.sync to true, with the strategy FullUpgrade.');
  expect(lines.slice(-5)).toEqual([
    '  Apps left  3',
    '  Held by    app_1 x, user etl, started 3h ago',
    '             app_2',
    '             and 1 more',
    '  Waits for  3 applications to finish',
  ]);
});
