import { expect, test } from '@jest/globals';
import { diagnose } from '../diagnose.ts';
import { service } from '../objects.fixture.ts';

const NOW = Date.parse('2030-01-01T00:00:00Z');

function why(status, { strategy, record, pods = [], asks = {} } = {}) {
  const object = service(status);
  const annotations = record && {
    'muster/record': JSON.stringify({ version: 1, uid: 'j', revision: 1, ...record }),
  };
  Object.assign(object.metadata, { namespace: 'n', uid: 'j', annotations: { ...annotations, ...asks } });
  Object.assign(object.spec.shuffleServer.upgradeStrategy, strategy);
  const found = diagnose({ service: object, pods, events: [] }, NOW);
  return { ...found, advice: found.next.join('\n') };
}

const drain = (more) => ({
  pod: 's-1',
  cause: 'Upgrade',
  step: 'Emptying',
  since: '2029-12-31T23:00:00Z',
  ...more,
});

test('names the applications that hold a drain, and the progress of the upgrade', () => {
  const holders = [{ id: 'app_1', user: 'etl', startedAt: '2029-12-31T21:00:00Z' }, { id: 'app_2' }];
  const { evidence, advice } = why({
    reason: 'The drain of s-1 waits for 3 applications to finish. 4 more to drain.',
    upgrade: { type: 'FullUpgrade', total: 9, done: 4 },
    drains: [
      drain({ waitingFor: '3 applications to finish', applications: 3, holders }),
      drain({ pod: 's-0', step: 'Queued', waitingFor: 'its turn' }),
    ],
  });
  expect(evidence).toEqual([
    's-1 holds app_1, of user etl, started 3h ago',
    's-1 holds app_2',
    's-1 holds 1 more application',
    's-1: Emptying, for Upgrade, begun 60m ago',
    's-0: Queued, for Upgrade',
    'FullUpgrade: 4 of 9 shuffle servers done.',
  ]);
  expect(advice).toContain('muster/drain-order=emptiest-first');
});

test("with Uniffle's CRD, takes all of that from the reason and the record", () => {
  const reason =
    'FullUpgrade: 4 of 9 shuffle servers done. The drain of s-1 waits for 1 application to finish: app_1 (user etl). 4 more to drain.';
  const drains = [
    {
      pod: 's-1',
      uid: 'u',
      key: '',
      cause: 'Upgrade',
      step: 'Emptying',
      startedAt: NOW,
      ids: [],
      toNewest: true,
    },
  ];
  const { cause, summary, evidence, advice } = why(
    { reason },
    { record: { drains, pendingChange: 'Template' } },
  );
  expect([cause, summary]).toEqual([
    'DrainBlocked',
    'The drain of s-1 waits for 1 application to finish: app_1 (user etl).',
  ]);
  expect(evidence).toContain('FullUpgrade: 4 of 9 shuffle servers done.');
  expect(advice).toMatch(/emptiest-first[^]*sync to true/);
});

test('a busy shuffle server whose exclusion has only just begun is not blocked, and nothing is advised', () => {
  const waitingFor = 'coordinator c-0 to load the exclude file';
  const drains = [drain({ step: 'Excluding', since: '2029-12-31T23:59:55Z', applications: 1, waitingFor })];
  expect(why({ drains })).toMatchObject({ cause: 'Draining', next: [] });
});

test('another order is not advised for an eviction, which is never postponed', () => {
  const drains = [drain({ cause: 'Eviction', waitingFor: '1 application to finish' })];
  const { cause, advice } = why({ drains, reason: 'It waits. 4 more to drain.' });
  expect([cause, advice.includes('emptiest-first')]).toEqual(['DrainBlocked', false]);
});

test.each([
  ['Emptying', '1 application to finish', /Let its applications finish[^]*force-delete/, /sync/],
  [
    'Emptying',
    "the server's metrics: it refuses connections",
    /describe pod -n n s-1[^]*force-delete/,
    /applications finish/,
  ],
  ['Excluding', 'coordinator c-0: it refuses connections', /delete pod -n n c-0\n/, /applications finish/],
  [
    'Replacing',
    'its replacement to register with coordinator c-0',
    /sync to true, with the strategy FullUpgrade/,
    /force-delete/,
  ],
  ['Readmitting', 'coordinator c-0 to load the exclude file', /delete pod -n n c-0\n/, /force-delete/],
])('in %s, the advice fits a wait for %s', (step, waitingFor, says, doesNotSay) => {
  const { advice } = why({ drains: [drain({ step, waitingFor })] });
  expect(advice).toMatch(says);
  expect(advice).not.toMatch(doesNotSay);
});

test.each([
  ['Template', { type: 'FullUpgrade' }, 'FullUpgrade', undefined],
  ['Template', { type: 'FullRestart' }, 'FullUpgrade', 'the template that it already has'],
  ['OutdatedServers', { type: 'PartitionUpgrade', partition: 2 }, 'FullUpgrade', 'from ordinal 2 up'],
  ['ServerConf', { type: 'FullUpgrade' }, 'FullRestart', 'whose template is outdated'],
  ['Replicas', { type: 'PartitionUpgrade', partition: 2 }, 'PartitionUpgrade', undefined],
  ['Replicas', { type: 'FullRestart' }, 'FullUpgrade', 'restarts every shuffle server'],
  ['Replicas', { type: 'SpecificUpgrade' }, 'FullUpgrade', 'To keep those, use PartitionUpgrade'],
])('a pending %s with the strategy %j is delivered by %s', (pendingChange, strategy, delivers, shortfall) => {
  const { cause, summary, next } = why({ pendingChange }, { strategy });
  expect([cause, summary]).toEqual([
    'Healthy',
    'It is healthy, but a change has not reached its shuffle servers.',
  ]);
  expect(next).toEqual([
    shortfall
      ? expect.stringContaining(shortfall)
      : `Set spec.shuffleServer.sync to true, with the strategy ${delivers}.`,
    `kubectl patch rss -n n j --type merge -p '{"spec":{"shuffleServer":{"sync":true,"upgradeStrategy":{"type":"${delivers}"}}}}'`,
  ]);
});

test.each([
  ['a shuffle server', { 'uniffle.apache.org/shuffle-server': 'true' }, true],
  ['a coordinator', {}, false],
])('for the bad image of %s, whether a sync is advised fits the role', (_, labels, needsSync) => {
  const state = { waiting: { reason: 'ImagePullBackOff' } };
  const pod = {
    metadata: {
      name: 'p',
      namespace: 'n',
      uid: 'p',
      labels,
      annotations: { 'uniffle.apache.org/rss-name': 'j' },
    },
    spec: { containers: [{ name: 'c', image: 'typo' }] },
    status: { phase: 'Pending', containerStatuses: [{ name: 'c', image: 'typo', restartCount: 0, state }] },
  };
  const { cause, advice } = why({}, { pods: [pod] });
  expect([cause, advice.includes('sync to true'), advice.includes('restart the workload')]).toEqual([
    'ImagePull',
    needsSync,
    false,
  ]);
});

test('suggests a drain deadline only if there is none', () => {
  const status = { drains: [drain({ waitingFor: '3 applications to finish' })] };
  const { advice } = why(status, { asks: { 'muster/drain-deadline': '2h' } });
  expect(why(status).advice).toContain('muster/drain-deadline');
  expect(advice).not.toContain('muster/drain-deadline');
  expect(advice).toContain('its drain deadline of 2h');
});

test("gives no training job's advice for a shuffle server", () => {
  const adviceFor = (status) =>
    why({}, { pods: [{ metadata: { name: 's-0' }, spec: { containers: [] }, status }] }).advice;
  const preempted = adviceFor({ phase: 'Running', reason: 'Preempting' });
  const killed = adviceFor({
    containerStatuses: [{ state: { terminated: { exitCode: 137, reason: 'OOMKilled' } } }],
  });
  expect([preempted, killed]).toEqual([
    expect.stringContaining('priority'),
    expect.stringContaining('xmxSize'),
  ]);
  expect(preempted + killed).not.toMatch(/backoffLimit|muster\/|batch/);
});
