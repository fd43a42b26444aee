import { expect, test } from '@jest/globals';
import { diagnoseCase, textOf } from '../diagnose.fixture.ts';
import { condition, incident, job, repeat, RUNNING, tails, withWorker } from '../objects.fixture.ts';

const DEADLINE = 'PyTorchJob j has failed because it was active longer than specified deadline';
const BACKOFF = 'PyTorchJob j has failed because it has reached the specified backoff limit';
const failedJob = (message, more = {}) => job({ conditions: [condition('Failed', message)], ...more });

test.each([
  [
    DEADLINE,
    'namespace',
    'muster/active-deadline',
    '2h',
    'an annotation on namespace n',
    'activeDeadlineSeconds',
  ],
  [BACKOFF, 'installation', 'muster/backoff-limit', '3', "the operator's --job-default", 'backoffLimit'],
])('for "%s", names the default of the %s', (message, source, key, value, where, field) => {
  const record = { defaults: { [source]: { [key]: value } } };
  const text = textOf(diagnoseCase({ object: failedJob(message), record, pods: [] }));
  expect(text).toContain(`the default ${key}: ${value}, which it had from ${where}`);
  expect(text).toContain(`To override that default, set spec.runPolicy.${field}`);

  const object = failedJob(message, { runPolicy: { [field]: 5 } });
  expect(textOf(diagnoseCase({ object, record, pods: [] }))).not.toContain('default');
});

test('names a default stall timeout that ended the job', () => {
  const record = {
    history: [incident('Stalled')],
    defaults: { namespace: { 'muster/stall-timeout': '10m' } },
  };
  expect(textOf(diagnoseCase({ object: failedJob('It stalled'), record, pods: [] }))).toContain(
    'annotate the job with its own muster/stall-timeout',
  );
});

test.each([
  ['muster/stall-timeout', '2h', { pods: withWorker(RUNNING), logTails: tails([[600, 'a']], []) }, {}],
  [
    'muster/identical-failure-limit',
    '9',
    { pods: [] },
    { restarting: true, history: [1, 2, 3].map((n) => repeat(n)) },
  ],
])('does not recommend %s if a default gives it', (key, value, situation, record) => {
  const advice = (defaults) => diagnoseCase({ ...situation, record: { ...record, defaults } }).next.join();
  expect(advice(undefined)).toContain(key);
  expect(advice({ installation: { [key]: value } })).not.toContain(key);
});

test('says that a default restart scope does not override restartPolicy: Never', () => {
  const record = {
    history: [incident('Evicted')],
    defaults: { namespace: { 'muster/restart-scope': 'job' } },
  };
  const object = failedJob('It was evicted', { restartPolicy: 'Never' });
  expect(textOf(diagnoseCase({ object, record, pods: [] }))).toMatch(
    /would have saved the job[^]*only its own annotation/,
  );
});
