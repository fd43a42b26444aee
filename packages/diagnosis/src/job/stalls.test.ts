import { describe, expect, test } from '@jest/globals';
import { diagnoseCase, textOf } from '../diagnose.fixture.ts';
import {
  condition,
  exited,
  job,
  pod,
  RUNNING,
  secondsAgo,
  series,
  tails,
  withWorker,
} from '../objects.fixture.ts';

const TIMEOUT = { 'muster/stall-timeout': '20s' };
const steps = (seconds) => series(seconds, (n) => `step ${n}`);
const HEARTBEATS = series(1, (n) => `12:00:0${n} wandb: network heartbeat`);
const running = (logTails, annotations = TIMEOUT) =>
  diagnoseCase({ object: job({ metadata: { annotations } }), pods: withWorker(RUNNING), logTails });

describe('when only one rank writes', () => {
  test('a heartbeat does not hide that the others have stopped counting steps', () => {
    const found = running(tails([...steps(25), ...HEARTBEATS], steps(25)));
    expect(found).toMatchObject({ cause: 'NoProgress', outlook: 'stuck' });
    expect(found.summary).toContain('j-worker-0, j-worker-1 last reported progress 25s ago');
    expect(found.next.join()).toContain("muster/progress-text='step'");
    expect(found.next[0]).toContain('muster exec -n n pytorchjob/j --type worker --index 0 --');
  });

  test.each([
    ['the others never wrote', tails(steps(1), [])],
    [
      'the others counted shards, and it counts steps',
      tails(
        steps(1),
        series(900, (n) => `shard ${n}`),
      ),
    ],
    ['the next step is not yet due', tails([...steps(16), ...HEARTBEATS], steps(16))],
  ])('the job is healthy if %s', (_, logTails) => {
    expect(running(logTails)).toMatchObject({
      cause: 'Healthy',
      summary: expect.stringContaining('healthy'),
      next: [],
    });
  });

  test.each([
    ['the others only said hello', tails(HEARTBEATS, [[900, 'rank 1 of 3']])],
    [
      'the others printed a burst at their start',
      tails(
        HEARTBEATS,
        [1, 2, 3].map((n) => [900, `GPU ${n} is ready`]),
      ),
    ],
    [
      'steps have always been slow',
      tails(
        HEARTBEATS,
        [1, 2, 3].map((n) => [1000 - 300 * n, `epoch ${n}`]),
      ),
    ],
  ])('beside a heartbeat, the silent ranks are named but no hang is claimed if %s', (_, logTails) => {
    expect(running(logTails)).toMatchObject({
      cause: 'Healthy',
      summary:
        'Its replicas run, but j-master-0 only repeats itself, and nothing has come from j-worker-0, j-worker-1 for over 20s.',
      next: expect.arrayContaining([expect.stringContaining('muster/progress-text')]),
    });
  });

  test('with no stall timeout, a pause of a few minutes is no hang', () => {
    const after = (seconds) => running(tails(HEARTBEATS, steps(seconds)), {}).cause;
    expect([after(300), after(700)]).toEqual(['Healthy', 'NoProgress']);
  });

  test('a line with the progress text is progress, even if it never changes', () => {
    expect(running(tails(HEARTBEATS, steps(60)), { ...TIMEOUT, 'muster/progress-text': 'wandb' }).cause).toBe(
      'Healthy',
    );
  });

  test("the suggested command takes only plain words from a log's text", () => {
    const { next } = running(
      tails(
        HEARTBEATS,
        series(60, (n) => `it's $(odd) loss=${n}`),
      ),
    );
    expect(next.at(-1)).toMatch(/ muster\/progress-text='loss='$/);
  });
});

test('silence in a running job may be a bar or buffered output, and is not called healthy or stuck', () => {
  const found = running(tails([[700, 'start']], [[700, 'start']]), {});
  expect(found).toMatchObject({
    outlook: 'fine',
    summary: 'Its replicas run, but none has written a line for 11m.',
  });
  expect(found.next.join()).toMatch(/progress bar.*PYTHONUNBUFFERED.*stall-timeout/);
});

describe('after a stall has ended the job', () => {
  const STOPPED = { ...exited(137), reason: 'DeadlineExceeded' };
  const stall = {
    attempt: 1,
    at: secondsAgo(10),
    action: 'Fail',
    scope: 'job',
    reason: 'Stalled',
    summary: 'no replica has written to its log for 20 s',
    stopsPods: true,
  };
  const START = [[31, 'start']];
  const stalled = (logTails, status = STOPPED, more = {}) =>
    textOf(
      diagnoseCase({
        object: job({ conditions: [condition('Failed')] }),
        pods: ['master-0', 'worker-0', 'worker-1'].map((name) => pod(name, status)),
        record: { history: [stall] },
        logTails,
        ...more,
      }),
    );

  test('a held-back line shows that it was a progress bar', () => {
    const text = stalled(tails([...START, [8, '22/70 |####| 1.0it/s', true]], START));
    expect(text).toContain('j-master-0 was drawing a progress bar, so the job may have been healthy: 22/70');
    expect(text).toMatch(
      /invisible[^]*print a whole line now and then, raise muster\/stall-timeout, or set muster\/stall-action: report/,
    );
    expect(text).not.toContain('collective');
  });

  test.each([
    ['there is none', START],
    ['the only bar ended before the silence', [[31, 'download 100%', true]]],
  ])('bars are ruled out if %s', (_, log) => {
    expect(stalled(tails(log, START))).toContain('No replica was drawing a progress bar');
    expect(stalled(tails(log, START))).not.toContain('invisible');
  });

  test.each([
    ['still run', () => stalled(tails(START, START), RUNNING)],
    ['are gone', () => stalled(undefined, STOPPED, { pods: [] })],
    [
      'cannot all be read',
      () => stalled(tails(START, START), STOPPED, { unseen: [{ what: 'the log of j-worker-1', why: 'no' }] }),
    ],
  ])('a bar stays possible if the pods %s', (_, text) => {
    expect(text()).toContain('invisible');
  });
});

describe('a replica whose log ends with an error, and that still runs', () => {
  const error = {
    kind: 'Exception',
    text: 'ValueError: no data',
    pod: 'j-master-0',
    file: '/app/train.py',
    line: 7,
  };
  function raised(seconds, workerLines) {
    const { total, read } = tails([[seconds, error.text]], workerLines);
    return running({ total, read: read.with(0, { ...read[0], error }) }, {});
  }

  test('is the cause once the whole job has been silent since', () => {
    expect(raised(60, [[58, 'step 3']])).toMatchObject({
      cause: 'NoProgress',
      summary: expect.stringContaining('ValueError: no data (/app/train.py:7)'),
      error,
    });
  });

  test.each([
    ['it may be about to exit', 5, []],
    ['the others go on', 60, [[1, 'step 9']]],
  ])('is no cause while %s', (_, seconds, workerLines) => {
    expect(raised(seconds, workerLines)).toMatchObject({
      cause: 'Healthy',
      evidence: [expect.stringContaining('ends with an error')],
    });
  });
});

test('a generous stall timeout and a progress text do not hide a hang', () => {
  const annotations = { 'muster/stall-timeout': '30m', 'muster/progress-text': 'step' };
  expect(running(tails(HEARTBEATS, steps(700)), annotations).cause).toBe('NoProgress');
  expect(running(tails(HEARTBEATS, steps(200)), annotations).summary).toContain('only repeats itself');
});
