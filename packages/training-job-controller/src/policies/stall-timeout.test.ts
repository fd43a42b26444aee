import { describe, expect, test } from '@jest/globals';
import { timestamp } from '@muster/controller-runtime';
import { ApiError } from '@muster/kube-client';
import { BUG, LogsEnv } from '../failure-logs/logs.fixture.ts';

/** A log with one old line, and this text within the timeout. */
const logWith =
  (...recent) =>
  ({ sinceSeconds, timestamps }) => {
    const old = `${timestamps ? `${timestamp(0)} ` : ''}step 3\n`;
    return (sinceSeconds === undefined ? [old, ...recent] : recent).map((chunk) => Buffer.from(chunk));
  };
const stopped = (env) => env.pods.map(({ spec }) => spec.activeDeadlineSeconds === 1);

async function run(annotations, logOf, more = {}) {
  const env = new LogsEnv({ annotations: { 'stall-timeout': '20s', ...annotations }, ...more });
  env.logOf = logOf;
  await env.runAll();
  await env.after(60);
  return env;
}

describe('with a progress text', () => {
  test('a heartbeat does not hide a hang', async () => {
    const env = await run({ 'progress-text': 'step' }, { 0: logWith('heartbeat\n'), 1: logWith() });
    expect(env.state.message).toBe(
      'JAXJob n/j failed because no replica has written a line that contains "step" for 20 s.',
    );
  });

  test('one replica that prints it is enough, even if it arrives in two chunks', async () => {
    const env = await run({ 'progress-text': 'größe=' }, { 1: logWith('a\nb grö', 'ße=3\n') });
    expect(env.state.type).toBe('Running');
  });

  test('it is never a regular expression', async () => {
    const env = await run({ 'progress-text': 'st.p (\\d+' }, { 0: logWith('step 4\n') });
    expect(env.incident.reason).toBe('Stalled');
  });

  test('a log that is too large to search is not taken for a stall', async () => {
    const flood = () => Array.from({ length: 16 }).fill(Buffer.alloc(2 ** 20));
    const env = await run({ 'progress-text': 'step' }, { 0: flood });
    expect([env.state.type, env.warning('LogsUnreadable')]).toEqual([
      'Running',
      expect.stringContaining('16 MiB'),
    ]);
  });
});

test('a stall that is only reported is in the status while it lasts', async () => {
  const env = await run({ 'stall-action': 'report', 'restart-scope': 'job' }, { 0: logWith() });
  const message = 'It seems to be stalled: no replica has written to its log for 20 s.';
  expect(env.state).toMatchObject({ type: 'Running', message: expect.stringContaining(message) });
  expect([env.warning('Stalled'), env.incident, stopped(env)]).toEqual([message, undefined, [false, false]]);

  env.logOf = { 0: logWith('step 4\n') };
  await env.after(10);
  expect(env.state.message).toBe('JAXJob n/j is running.');
});

describe('a job that fails as stalled', () => {
  test('has its pods stopped and not deleted, under the default cleanPodPolicy', async () => {
    const env = await run({}, { 0: logWith() });
    expect([env.state.type, stopped(env), env.count(/patch Pod/)]).toEqual(['Failed', [true, true], 2]);
  });

  test('has them stopped although its record is refused', async () => {
    const env = await new LogsEnv({ annotations: { 'stall-timeout': '20s' } }).runAll();
    env.refuse(/patch JAXJob/, new ApiError(403, 'Forbidden', 'denied'));
    await env.after(120);
    expect([env.state.type, env.incident, stopped(env)]).toEqual(['Failed', undefined, [true, true]]);
  });

  test('names the exception of a replica that has not exited, and counts it as an identical failure', async () => {
    const raised = ({ sinceSeconds }) => (sinceSeconds ? [] : [Buffer.from(BUG)]);
    const env = await run({}, { 0: logWith(), 1: raised });
    expect(env.state.message).toContain('for 20 s, after pod j-worker-1 had printed: ValueError: no data');
    expect(env.incident.signature).toBeDefined();
  });

  test('has the logs of a few replicas kept if its pods are to be deleted', async () => {
    const env = await run({}, { 0: logWith() }, { replicas: 6, runPolicy: { cleanPodPolicy: 'All' } });
    expect(env.pods).toEqual([]);
    expect(Object.keys(env.kept)).toEqual([0, 1, 2, 3].map((index) => `attempt-1.worker-${index}.log`));
    expect(env.kept['attempt-1.worker-0.log']).toContain('step 3');
  });
});
