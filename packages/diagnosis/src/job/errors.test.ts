import { describe, expect, test } from '@jest/globals';
import { diagnoseCase, evidenceOf, textOf } from '../diagnose.fixture.ts';
import {
  awaitingMaster,
  condition,
  container,
  crashLooping,
  exited,
  IMPORT_ERROR,
  job,
  NOW,
  pod,
  repeat,
  RUNNING,
  secondsAgo,
  waiting,
  withWorker,
} from '../objects.fixture.ts';
import { jobProgressOf } from './progress.ts';

const failed = (message = 'It failed.') => job({ conditions: [condition('Failed', message)] });
const PEER_ERROR = {
  kind: 'PeerFailure',
  text: 'RuntimeError: Connection closed by peer',
  pod: 'j-worker-1',
};
const BANNER_END = 'ValueError: no data\n=====\n';

describe('the error', () => {
  test("replaces the end of a banner in an older operator's record and message", () => {
    const summary = 'pod j-worker-1 on node gpu-7 failed with exit code 1: =====';
    const first = { ...repeat(1).first, message: BANNER_END };
    const found = diagnoseCase({
      object: failed(`It failed because it has reached its backoff limit of 1: ${summary}.`),
      pods: [],
      record: {
        history: [1, 2].map((attempt) =>
          repeat(attempt, {
            action: 'Fail',
            summary,
            first,
            error: undefined,
            signature: undefined,
            repeats: undefined,
          }),
        ),
      },
    });
    expect(found.summary).toContain('exit code 1: ValueError: no data');
    expect(found.error).toMatchObject({ text: 'ValueError: no data', pod: 'j-worker-1' });
    expect(textOf(found)).not.toMatch(/==|higher runPolicy.backoffLimit/);
  });

  test("comes from a pod's termination message if there is no record", () => {
    const found = diagnoseCase({ pods: withWorker(crashLooping({ exitCode: 1, message: BANNER_END })) });
    expect(found.summary).toBe(
      'j-worker-1: container pytorch keeps exiting with code 1: ValueError: no data.',
    );
    expect(textOf(found)).not.toContain('==');
  });

  test("is a rank's own, even if a peer that lost it exited first", () => {
    const pods = [pod('worker-0', exited(1, secondsAgo(5))), pod('worker-1', exited(1, secondsAgo(9)))];
    const own = { ...IMPORT_ERROR, pod: 'j-worker-0' };
    expect(diagnoseCase({ object: failed(), pods, loggedErrors: [PEER_ERROR, own] }).error).toEqual(own);
  });

  test.each([
    [PEER_ERROR, 'That error is usually a consequence'],
    [
      { ...IMPORT_ERROR, pod: 'j-master-0' },
      'in the log of j-master-0. j-worker-1 exited first, as a consequence',
    ],
  ])('is told from its consequences: %j', (error, says) => {
    const record = { history: [repeat(1, { action: 'Fail', error })] };
    expect(textOf(diagnoseCase({ object: failed(), pods: [], record }))).toContain(says);
  });

  test('is never that of a pod which the operator stopped', () => {
    const stopped = { ...exited(137), reason: 'DeadlineExceeded' };
    const record = { history: [repeat(1, { action: 'Fail', stopsPods: true })] };
    // The record is written before the Failed condition.
    const pods = [pod('master-0', stopped), pod('worker-0', stopped), pod('worker-1', exited(1))];
    expect(diagnoseCase({ pods, record }).summary).toMatch(/^j-worker-1: /);
    expect(textOf(diagnoseCase({ pods, record }))).not.toContain('137');
  });
});

describe('a crash loop in two pods', () => {
  const pods = [
    pod('master-0', crashLooping({ exitCode: 1, finishedAt: secondsAgo(9) })),
    pod('worker-0', RUNNING),
    pod('worker-1', crashLooping({ exitCode: 1, finishedAt: secondsAgo(5) })),
  ];
  const inPlace = (attempt, more = {}) =>
    repeat(attempt, { scope: 'pod', inPlace: true, at: secondsAgo(4), others: undefined, ...more });

  test.each([2, 4])('has one first pod after %i crashes', (attempt) => {
    const earliest = inPlace(1, {
      summary: 'pod j-master-0 failed',
      first: { pod: 'j-master-0', type: 'Master', index: 0 },
    });
    const found = diagnoseCase({ pods, record: { history: [earliest, inPlace(attempt)] } });
    expect(found).toMatchObject({ cause: 'CrashLoop', outlook: 'stuck', error: IMPORT_ERROR });
    expect(textOf(found).match(/.*first.*/gi)).toEqual([expect.stringMatching(/^First to fail: j-worker-1/)]);
    expect(textOf(found)).not.toContain('j-master-0');
    expect(found.summary.includes('4 times in a row')).toBe(attempt === 4);
  });

  test('has no first pod without a record, since only the latest exits are known', () => {
    expect(textOf(diagnoseCase({ pods }))).not.toMatch(/first/i);
  });

  test.each([
    [30, 'CrashLoop'],
    [200, 'Healthy'],
  ])('whose container has run for %i s again is %s', (seconds, cause) => {
    const containerStatuses = [
      container({ running: { startedAt: secondsAgo(seconds) } }, { restartCount: 2 }),
    ];
    const history = [1, 2, 3].map((attempt) =>
      inPlace(attempt, { at: secondsAgo(seconds + 40 - 10 * attempt) }),
    );
    const situation = { pods: withWorker({ phase: 'Running', containerStatuses }), record: { history } };
    expect(diagnoseCase(situation).cause).toBe(cause);
    expect(jobProgressOf(evidenceOf(situation), Date.parse(NOW)).crashLooping).toEqual(
      cause === 'CrashLoop' ? ['j-worker-1'] : [],
    );
  });
});

describe('the same error in every attempt', () => {
  /** Attempts that each ran for `seconds`. The one after them has been up for `up` seconds, if it is up. */
  const attempts = (count, seconds, up = undefined) =>
    Array.from({ length: count }, (_, n) => {
      const recovered = (up ?? 0) + (count - 1 - n) * (seconds + 5);
      const isUp = n < count - 1 || up !== undefined;
      return repeat(n + 1, {
        at: secondsAgo(recovered + 5),
        recoveredAt: isUp ? secondsAgo(recovered) : undefined,
        blamesNoNode: n > 0 || undefined,
      });
    });

  test.each([
    ['between attempts', [], { restarting: true, notBefore: secondsAgo(-8), history: attempts(4, 6) }],
    ['while the next starts', awaitingMaster(waiting('ContainerCreating')), { history: attempts(4, 6) }],
    ['while the next is young', withWorker(RUNNING), { history: attempts(4, 6, 10) }],
    [
      'while the next is younger than the others became',
      withWorker(RUNNING),
      { history: attempts(4, 3600, 3000) },
    ],
    ['when pods cannot be read', undefined, { history: attempts(4, 6) }],
  ])('is stuck %s, and blames no node', (_, pods, record) => {
    const found = diagnoseCase({ pods, record });
    expect(found).toMatchObject({ cause: 'RepeatedFailure', outlook: 'stuck', error: IMPORT_ERROR });
    expect(found.summary).toContain('4 times in a row');
    expect(found.next.join()).toMatch(/train\.py:3.*muster restart/);
    expect(textOf(found)).not.toMatch(/gpu-7|DNS/);
  });

  test.each([
    ['Restarting', 'after only two', [], { restarting: true, history: attempts(2, 6) }],
    [
      'Healthy',
      'once an attempt has outlived the others',
      withWorker(RUNNING),
      { history: attempts(4, 6, 100) },
    ],
    [
      'ImagePull',
      'if the next cannot start',
      withWorker(waiting('ErrImagePull')),
      { history: attempts(4, 6) },
    ],
  ])('gives way to %s %s', (cause, _, pods, record) => {
    expect(diagnoseCase({ pods, record }).cause).toBe(cause);
  });
});

test.each([
  ['CUDA error: uncorrectable ECC error encountered', undefined, true],
  ['CUDA error: uncorrectable ECC error encountered', true, false],
  ['no data', undefined, false],
])('whether a node may be broken when "%s" repeats, and blamesNoNode is %s', (text, blamesNoNode, wanted) => {
  const error = { ...IMPORT_ERROR, text: `RuntimeError: ${text}` };
  const history = [1, 2, 3].map((attempt) => repeat(attempt, { error, blamesNoNode }));
  const found = diagnoseCase({ pods: [], record: { history, restarting: true } });
  expect([found.cause, textOf(found).includes('only on node gpu-7')]).toEqual(['RepeatedFailure', wanted]);
});

test('a job that was resumed after its repeated failures is no longer stuck', () => {
  const history = [1, 2, 3].map((attempt) =>
    repeat(attempt, { scope: 'pod', inPlace: true, at: secondsAgo(100 - attempt) }),
  );
  const causeIfStartedAt = (startTime) => {
    const object = job();
    return diagnoseCase({
      object: { ...object, status: { ...object.status, startTime } },
      pods: [pod('master-0', RUNNING), pod('worker-0', RUNNING)].concat(pod('worker-2', RUNNING)),
      record: { history },
    }).cause;
  };
  expect([secondsAgo(9000), secondsAgo(0)].map(causeIfStartedAt)).toEqual(['CrashLoop', 'Healthy']);
});

test.each([
  [
    'a misspelt command',
    {
      first: { ...repeat(1).first, message: 'OCI runtime create failed: exec: "pyhton": not found' },
      error: undefined,
    },
    /^Check the container's command/,
  ],
  [
    'a segmentation fault',
    { error: { kind: 'Signal', text: 'SIGSEGV (segmentation fault)', pod: 'j-worker-1' } },
    /PYTHONFAULTHANDLER=1/,
  ],
])('the advice after %s', (_, incident, advice) => {
  const record = { history: [repeat(1, { action: 'Fail', ...incident })] };
  expect(diagnoseCase({ object: failed(), pods: [], record }).next).toContainEqual(
    expect.stringMatching(advice),
  );
});

test('a failed job says that it has left pods running', () => {
  const found = diagnoseCase({ object: failed(), pods: withWorker(exited(1, secondsAgo(5))) });
  expect(found.next).toContainEqual(expect.stringMatching(/left 2 pods running.*muster delete/));
});
