import { expect, test } from '@jest/globals';
import { diagnoseCase, textOf } from '../diagnose.fixture.ts';
import { hang, job, RUNNING, secondsAgo, withWorker } from '../objects.fixture.ts';

const diagnosisOf = (history, object = job()) =>
  diagnoseCase({ object, pods: withWorker(RUNNING), record: { history, replacements: 3 } });
const lately = (more = {}) => [hang(1, 300, more), hang(2, 200, more), hang(3, 100, more)];

test('a job that runs between its hangs is stuck, and is told how many retries it has used', () => {
  const diagnosis = diagnosisOf(lately(), job({ runPolicy: { backoffLimit: 10 } }));
  expect(diagnosis).toMatchObject({ cause: 'KeepsFailing', outlook: 'stuck' });
  expect(textOf(diagnosis)).toContain('It has used 3 of its 10 retries.');
});

test('a drain between the failures does not hide them', () => {
  const drain = hang(4, 50, { reason: 'Evicted', action: 'RestartFree' });
  expect(diagnosisOf([...lately(), drain]).cause).toBe('KeepsFailing');
});

test('a container that the kubelet keeps restarting is in a crash loop while it runs, too', () => {
  expect(diagnosisOf(lately({ reason: 'Error', scope: 'pod', inPlace: true })).cause).toBe('CrashLoop');
});

const resumed = { ...job(), status: { ...job().status, startTime: secondsAgo(50) } };
test.each(
  [
    ['has failed only twice', lately().slice(1)],
    ['was only preempted', lately({ reason: 'Preempted', action: 'RestartFree' })],
    ['fails once a day', [hang(1, 180_000), hang(2, 90_000), hang(3, 100)]],
    ['has outlasted the failed attempts', [hang(1, 1300), hang(2, 1200), hang(3, 1100)]],
    [
      'has since been asked to restart',
      [...lately(), hang(4, 50, { reason: 'Requested', action: 'RestartFree' })],
    ],
    ['has since been resumed', lately(), resumed],
  ].map(([when, history, object]) => ({ when, history, object })),
)('a job that $when is healthy', ({ history, object }) => {
  expect(diagnosisOf(history, object).cause).toBe('Healthy');
});
