import { expect, test } from '@jest/globals';
import { jobOf } from '../objects.fixture.ts';
import { rankNodes } from './ranking.ts';

function incident(node: string, reason = 'Error', more = {}) {
  const first = { pod: 'p', type: 'Worker', index: 0, node };
  return {
    attempt: 1,
    at: '2026-03-01T10:00:00Z',
    action: 'Restart',
    scope: 'job',
    reason,
    summary: '',
    first,
    ...more,
  };
}

function rank(...records: object[]) {
  const workloads = records.map((record, at) => {
    const job = jobOf(1, 'Running', record);
    return { ...job, object: { ...job.object, metadata: { ...job.object.metadata, name: `j${at}` } } };
  });
  return rankNodes({ workloads, pods: [], states: new Map() });
}
const counts = (...records: object[]) =>
  rank(...records).map(({ name, failedJobs, reasons }) => [name, failedJobs.length, reasons]);

test('two jobs that failed once say more about a node than one that failed often', () => {
  const later = { at: '2026-03-02T10:00:00Z' };
  const records = [
    { history: [incident('a'), incident('a'), incident('a'), incident('b')] },
    { history: [incident('b', 'NodeLost', later)] },
  ];
  expect(counts(...records)).toEqual([
    ['b', 2, { Error: 1, NodeLost: 1 }],
    ['a', 1, { Error: 3 }],
  ]);
  expect(rank(...records)[0]).toMatchObject({ lastFailureAt: later.at, status: 'Gone' });
});

test.each([
  ['Preempted', {}, 0],
  ['Deleted', {}, 0],
  ['OOMKilled', {}, 0],
  ['StorageLimitExceeded', {}, 0],
  ['Error', { blamesNoNode: true }, 0],
  ['Evicted', { summary: 'pod p was deleted while it ran (EvictionByEvictionAPI)' }, 0],
  ['Evicted', { summary: 'pod p failed (Evicted: The node was low on resource: memory)' }, 1],
])('%s with %j counts %d times against the node', (reason, more, failures) => {
  expect(rank({ history: [incident('a', reason, more)] })).toMatchObject([
    { failures, incidents: [{ reason }] },
  ]);
});

test('an incident began where its error was printed', () => {
  const error = { kind: 'Exception', text: 'ECC', pod: 'q', node: 'b' };
  expect(counts({ history: [incident('a', 'Error', { error })] })).toEqual([['b', 1, { Error: 1 }]]);
});

test('failures that have left the history count, unless none that remain do', () => {
  const nodes = [{ name: 'a', failures: 4 }];
  expect(counts({ nodes, history: [incident('a'), incident('a', 'Preempted')] })).toEqual([
    ['a', 1, { Unknown: 2, Error: 1 }],
  ]);
  expect(counts({ nodes, history: [incident('a', 'Preempted')] })).toEqual([['a', 0, {}]]);
});
