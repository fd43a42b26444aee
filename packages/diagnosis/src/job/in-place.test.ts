import { expect, test } from '@jest/globals';
import { diagnoseCase, evidenceOf, textOf } from '../diagnose.fixture.ts';
import { gatherJobLogs } from '../gather/job.ts';
import { diagnose } from '../diagnose.ts';
import {
  atBarrier,
  condition,
  container,
  hang,
  IN_PLACE,
  incident,
  inPlaceJob,
  job,
  LONG_AGO,
  NOW,
  repeat,
  RUNNING,
  secondsAgo,
  waiting,
  withWorker,
  wrappedPods,
} from '../objects.fixture.ts';
import { jobProgressOf } from './progress.ts';

/** A container that has crashed this often, and that the kubelet has just started again. */
const restarted = (restartCount, state = { running: { startedAt: secondsAgo(1) } }, reason = 'Error') => ({
  phase: 'Running',
  containerStatuses: [container(state, { restartCount, lastState: { terminated: { exitCode: 1, reason } } })],
});
const BACK_OFF = { waiting: { reason: 'CrashLoopBackOff' } };

test.each([
  ['runs after crashes of earlier attempts', restarted(3), 3, 'Healthy'],
  ['is not back yet from a crash of an earlier attempt', restarted(2, BACK_OFF), 3, 'Starting'],
  ['waits after a new crash', restarted(1), 0, 'ReplicaFailed'],
  ['is down after a new crash', restarted(3, BACK_OFF), 3, 'ReplicaFailed'],
  ['waits after running out of memory', restarted(1, undefined, 'OOMKilled'), 0, 'OutOfMemory'],
])('a wrapped container that %s is in no crash loop', (_, status, earlier, cause) => {
  const situation = { object: inPlaceJob(), pods: wrappedPods({ attempt: 4 }, status, earlier) };
  expect(diagnoseCase(situation).cause).toBe(cause);
  expect(jobProgressOf(evidenceOf(situation), Date.parse(NOW)).crashLooping).toEqual([]);
});

test('pods that still wait for the next attempt are not healthy', () => {
  const { cause, summary } = diagnoseCase({ ...atBarrier(), record: undefined });
  expect([cause, summary]).toEqual(['Starting', 'It is starting, with 0 of 3 replicas running.']);
});

test('pods that wait at the barrier with no operator need one', () => {
  const lease = { holderIdentity: 'a', renewTime: LONG_AGO, leaseDurationSeconds: 15 };
  expect(textOf(diagnoseCase({ ...atBarrier(), lease }))).toContain('start the next attempt in 3 pods');
});

test("a short wait at the barrier names the crash, and that attempt's log", () => {
  const found = diagnoseCase(atBarrier(undefined, restarted(1)));
  expect(found.cause).toBe('Restarting');
  expect(textOf(found)).toMatch(
    /restarting in place[^]*ModuleNotFoundError[^]*j-worker-1 -c pytorch --attempt 1$/,
  );
});

test.each([
  [
    'pod j-worker-0 on node good has not stopped attempt 1',
    /killed 30 s later[^]*delete pod -n n j-worker-0$/,
  ],
  ['the log of pod j-worker-0, which says when it has stopped, cannot be read', /pods\/log[^]*j-worker-0$/],
  ['pod j-worker-0 has not started', /kubectl describe pod -n n j-worker-0$/],
  ['pod j-worker-7 has not been created', /kubectl muster describe/],
])('says what to do when the next attempt waits because %s', (because, advice) => {
  const { cause, summary, next } = diagnoseCase(atBarrier(because));
  expect([cause, summary]).toEqual(['WaitingAtBarrier', expect.stringContaining(because)]);
  expect(next.join('\n')).toMatch(advice);
});

test('names a pod that has missed the instruction to start', () => {
  const message = 'It runs. Waiting: The pod j-worker-0 on node good has not started attempt 2.';
  const found = diagnoseCase({
    object: inPlaceJob([condition('Running', message)]),
    pods: wrappedPods({ attempt: 2 }),
  });
  expect(found).toMatchObject({
    cause: 'WaitingAtBarrier',
    next: [expect.stringMatching(/-n n j-worker-0$/)],
  });
});

test('a replacement that cannot start is the cause of a wait at the barrier', () => {
  const found = diagnoseCase(
    atBarrier('pod j-worker-1 has not started', waiting('ErrImagePull', 'not found')),
  );
  expect(found).toMatchObject({ cause: 'ImagePull', outlook: 'stuck' });
  expect(textOf(found)).toContain('Its restart in place waits for that');
});

test('a wrapper that was stopped while it waited is not why the job failed', () => {
  const stopped = { phase: 'Failed', containerStatuses: [container({ terminated: { exitCode: 143 } })] };
  const pods = wrappedPods({ attempt: 1, stop: true }, stopped).slice(-1);
  pods[0].spec.activeDeadlineSeconds = 1;
  const object = inPlaceJob([condition('Failed', 'It was active longer than its deadline.')]);
  expect(textOf(diagnoseCase({ object, pods }))).not.toContain('143');
});

test.each([
  [{ keepsPods: true }, 'restarted in place, and kept its healthy pods'],
  [{ recreatedBecause: 'none can be kept' }, 'not restarted in place, because none can be kept.'],
])('a job that has recovered says what became of its pods (%j)', (fields, words) => {
  const record = { history: [repeat(1, { recoveredAt: LONG_AGO, ...fields })] };
  expect(textOf(diagnoseCase({ object: inPlaceJob(), pods: wrappedPods({ attempt: 2 }), record }))).toContain(
    words,
  );
});

const NO_IMAGE = [['CannotRestartInPlace', "because the operator's --restart-wrapper-image is empty."]];

test.each([
  [{ object: job({ metadata: { annotations: IN_PLACE } }) }, 'Master template has no command'],
  [{ record: { defaults: { namespace: IN_PLACE } } }, 'Master template has no command'],
  [{ object: inPlaceJob() }, 'created without the wrapper'],
  [{ object: inPlaceJob(), events: NO_IMAGE }, 'trainingOperator.restartWrapper.enabled'],
  [{ object: job({ metadata: { annotations: { 'muster/checkpoint-signal': 'USR1' } } }) }, 'has no effect'],
])('a healthy job is told that its next restart will not be as asked (%#)', (situation, words) => {
  const { cause, evidence } = diagnoseCase({ ...situation, pods: withWorker(RUNNING) });
  expect([cause, evidence]).toEqual(['Healthy', [expect.stringContaining(words)]]);
});

test("a startup deadline that the wrapper's image caused is not blamed on the job's", () => {
  const message = 'ImagePullBackOff: Back-off pulling image "localhost/muster/restart-wrapper:0.1.0"';
  const history = [
    incident('StartupDeadline', 'Fail', { first: { pod: 'j-worker-1', type: 'Worker', index: 1, message } }),
  ];
  const { next } = diagnoseCase({ object: inPlaceJob([condition('Failed')]), pods: [], record: { history } });
  expect(next[0]).toContain('--restart-wrapper-image');
});

test('a stall is not put down to a progress bar where the wrapper shows those', () => {
  const stalled = (instruction) =>
    textOf(
      diagnoseCase({
        object: inPlaceJob(),
        pods: wrappedPods({ attempt: 1, ...instruction }),
        record: { restarting: true, history: [hang(1, 5)] },
      }),
    );
  expect(stalled({})).toContain('progress bar');
  expect(stalled({ endLinesAfterSeconds: 60 })).not.toContain('progress bar');
});

const OLD_ATTEMPT = [
  [900, 'Traceback (most recent call last):'],
  [900, '  File "/a.py", line 1, in <module>'],
  [900, 'KeyError: 1'],
  [600, 'muster: attempt 1 has stopped; waiting for the next'],
];

async function diagnoseWithLog(situation, lines) {
  const client = {
    get: async () => undefined,
    logs: async function* () {
      yield Buffer.from(lines.map(([seconds, text]) => `${secondsAgo(seconds)} ${text}\n`).join(''));
    },
  };
  return diagnose(await gatherJobLogs(client, evidenceOf(situation)), Date.parse(NOW));
}

test.each([
  [5, 'It is healthy, with 3 of 3 replicas running.'],
  [300, 'Its replicas run, but none has written a line for 5m.'],
])(
  "an attempt that began %i s ago has neither the last one's error nor its silence",
  async (seconds, summary) => {
    const old = { phase: 'Running', containerStatuses: [container({ running: { startedAt: LONG_AGO } })] };
    const situation = { object: inPlaceJob(), pods: wrappedPods({ attempt: 2 }, old) };
    const found = await diagnoseWithLog(situation, [...OLD_ATTEMPT, [seconds, 'muster: attempt 2 starts']]);
    expect(found).toMatchObject({ cause: 'Healthy', summary, evidence: [] });
    expect(found.lastOutput.replicas[0].text).toBeUndefined();
  },
);

test('the last output of a pod at the barrier is that it waits', async () => {
  const { lastOutput } = await diagnoseWithLog(atBarrier(), OLD_ATTEMPT);
  expect(lastOutput.replicas[0].text).toContain('has stopped');
});
