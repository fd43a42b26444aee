import { describe, expect, test } from '@jest/globals';
import { BUG, LogsEnv, noAnswer, traceback } from '../failure-logs/logs.fixture.ts';

const wholeJob = { 'restart-scope': 'job' };
const limit = { 'identical-failure-limit': '3' };
const OTHER_BUG = traceback('KeyError: lr', 30);
const repeats = (env) => env.record.history.map(({ repeats = 1 }) => repeats);
const stopped = (env) =>
  env.pods.filter(({ spec }) => spec.activeDeadlineSeconds === 1).map(({ metadata }) => metadata.name);

test('the third identical failure ends the job, whichever rank it is in, and its other pods are stopped', async () => {
  const env = new LogsEnv({ annotations: { ...wholeJob, ...limit } });
  for (const index of [0, 1, 0]) await env.failAttempt({ [index]: BUG });
  expect(env.state.message).toMatch(
    /failed because 3 attempts in a row ended with the same error: .*ValueError: no data/,
  );
  expect(stopped(env)).toEqual(['j-worker-1']);
});

test('another error, or a disruption, starts the count again', async () => {
  const env = new LogsEnv({ annotations: { ...wholeJob, ...limit } });
  for (const log of [BUG, BUG, OTHER_BUG, BUG, BUG]) await env.failAttempt({ 0: log });
  await env.runAll();
  env.setPod('j-worker-0', 'Failed', { code: 137, reason: 'Evicted' });
  await env.after(1);
  await env.failAttempt({ 0: BUG });
  expect([repeats(env), env.state.type]).toEqual([[1, 2, 1, 1, 2, 1, 1], 'Restarting']);
});

test('an error that returns only after hours of work never ends the job', async () => {
  const env = new LogsEnv({ annotations: { ...wholeJob, ...limit } });
  for (const hours of [0, 2, 2, 0]) {
    await env.runAll();
    await env.after(hours * 3600);
    await env.failAttempt({ 0: BUG });
  }
  expect([repeats(env), env.state.type]).toEqual([[1, 1, 1, 2], 'Restarting']);
});

test('the count goes on beyond the incidents that the record keeps', async () => {
  const env = new LogsEnv({ annotations: { ...wholeJob, 'identical-failure-limit': '12' } });
  for (let attempt = 1; attempt <= 12; attempt += 1) await env.failAttempt({ 0: BUG });
  expect(env.state.message).toContain('12 attempts in a row');
});

test.each([
  ['logs that cannot be read', [noAnswer, noAnswer], {}, 1],
  ['a job that gets further each time', ['step 100', 'step 200'], { code: 137 }, 1],
  ['logs that are empty', ['', ''], {}, 2],
  [
    'running out of memory at different steps',
    ['step 100', 'step 200'],
    { code: 137, reason: 'OOMKilled' },
    2,
  ],
])('one exit code with %s', async (_, logs, exit, count) => {
  const env = new LogsEnv({ annotations: wholeJob });
  for (const log of logs) {
    await env.failAttempt({ 0: log }, exit);
    await env.after(1);
  }
  expect(repeats(env)).toEqual([1, count]);
});

test('crashes that the kubelet restarts count too', async () => {
  const env = await new LogsEnv({ restartPolicy: 'OnFailure', annotations: limit }).runAll();
  env.logOf = { 0: BUG };
  for (const restarts of [1, 2, 3]) await env.crash(0, restarts).after(20);
  expect([repeats(env), env.state.type, stopped(env)]).toEqual([
    [1, 2, 3],
    'Failed',
    ['j-worker-0', 'j-worker-1'],
  ]);
});

test('a rule that retries without end does not lift the limit', async () => {
  const rules = JSON.stringify([{ action: 'RestartFree' }]);
  const env = new LogsEnv({ annotations: { ...wholeJob, ...limit, 'failure-rules': rules } });
  for (const log of [BUG, BUG, BUG]) await env.failAttempt({ 0: log });
  expect(env.state.type).toBe('Failed');
});

describe('the nodes that are blamed', () => {
  async function blamed(...attempts) {
    const env = new LogsEnv({ annotations: { ...wholeJob, 'avoid-node-after': '1' } });
    env.nodeOf = (index) => `node-${index}`;
    for (const logs of attempts) await env.failAttempt(logs);
    await env.runAll();
    expect(env.pods[0].spec.affinity !== undefined).toBe(env.record.nodes !== undefined);
    return env.record.nodes?.map(({ name, failures }) => `${name}: ${failures}`) ?? [];
  }

  test('include one on which alone an error keeps occurring', async () => {
    expect(await blamed({ 0: BUG }, { 0: BUG })).toEqual(['node-0: 2']);
  });

  test('are none if one attempt has the same error on two', async () => {
    expect(await blamed({ 0: BUG, 1: BUG }, { 0: BUG })).toEqual([]);
  });

  test('lose the incidents of an error that then occurs elsewhere, and no others', async () => {
    expect(await blamed({ 0: OTHER_BUG }, { 0: BUG }, { 0: BUG }, { 1: BUG }, { 0: BUG })).toEqual([
      'node-0: 1',
    ]);
  });
});
