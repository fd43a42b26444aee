import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { jax } from '../frameworks/all.ts';
import { running } from '../test-env.fixture.ts';

const retrying = (replicas = 2, runPolicy = {}) =>
  running(jax, { Worker: { replicas, restartPolicy: 'ExitCode' } }, { runPolicy });
const fail = (env, index = 0) => env.setPod(`worker-${index}`, 'Failed', { code: 137 });

test("a healthy job's record is written twice: when it starts, and when it runs", () => {
  expect(retrying().record).toEqual({
    version: 1,
    uid: 'job-uid',
    revision: 2,
    defaults: {},
    time: { phase: 'running', since: '2030-01-01T00:00:00Z' },
  });
});

test('a failure is recorded by the same plan that deletes its pod, which writes the record first', () => {
  const env = fail(retrying());
  const { patch, actions } = env.plan();
  expect(JSON.parse(patch.value.metadata.annotations['muster/record'])).toEqual({
    version: 1,
    uid: 'job-uid',
    revision: 3,
    defaults: {},
    time: { phase: 'recovering', since: '2030-01-01T00:00:00Z' },
    replacements: 1,
    replacing: { Worker: '0' },
    newestGoing: '2030-01-01T00:00:00Z',
    incidents: 1,
    history: [
      {
        attempt: 1,
        at: '2030-01-01T00:00:00Z',
        action: 'Restart',
        scope: 'pod',
        reason: 'Error',
        summary: 'pod j-worker-0 failed with exit code 137',
        first: { pod: 'j-worker-0', type: 'Worker', index: 0, container: 'jax', exitCode: 137 },
      },
    ],
  });
  expect(actions).toMatchObject([
    { verb: 'delete', target: { name: 'j-worker-0', uid: env.pod('worker-0').metadata.uid } },
  ]);
});

test.each([
  ['erased', () => undefined],
  ['set back', (earlier) => earlier],
  ['garbled', () => '{"version":'],
])('a record that is %s is restored from memory, with a warning', (_, replacement) => {
  const env = fail(retrying()).settle();
  const earlier = env.job.metadata.annotations['muster/record'];
  fail(env).settle().job.metadata.annotations['muster/record'] = replacement(earlier);
  expect([env.settle().record.replacements, env.events('RecordRestored').length]).toEqual([2, 1]);
});

test('a record copied from another job is ignored', () => {
  const env = retrying(2, { backoffLimit: 1 });
  env.job.metadata.annotations = {
    'muster/record': '{"version":1,"uid":"other","revision":9,"replacements":9,"removing":{"Worker":"1"}}',
  };
  const pods = env.all('pods');
  expect(env.restartOperator().settle().all('pods')).toEqual(pods);
  expect(fail(env).settle().record).toMatchObject({ uid: 'job-uid', replacements: 1 });
});

test('a damaged record is reported, and the job keeps running', () => {
  const env = retrying();
  env.job.metadata.annotations = {
    'muster/record': '{"version":1,"uid":"job-uid","revision":1,"succeeded":{"Worker":"0-2000000000"}}',
  };
  env.restartOperator();
  expect([env.settle().conditions, env.events('RecordDamaged').length]).toEqual(['Created Running', 1]);
});

test('a recorded deletion does not apply to a pod that another operator has created since', () => {
  const env = fail(retrying());
  env.reconcile();
  env.now += 5000;
  env
    .clone('pods', 'j-worker-1', {
      name: 'j-worker-0',
      labels: { 'training.kubeflow.org/replica-index': '0' },
    })
    .restartOperator();
  const { uid } = env.pod('worker-0').metadata;
  expect([env.settle().pod('worker-0').metadata.uid, env.record.replacing]).toEqual([uid, undefined]);
});

test.each(['Pending', 'Running', 'Succeeded'])(
  'a recorded deletion does not apply to a %s replacement that was created in the same second as the failed pod',
  (phase) => {
    const env = fail(retrying());
    const failed = env.pod('worker-0').metadata;
    env.reconcile();
    env.clone('pods', 'j-worker-1', { name: failed.name, labels: failed.labels });
    const { uid, creationTimestamp } = env.setPod('worker-0', phase).pod('worker-0').metadata;
    expect([creationTimestamp, env.record.replacing]).toEqual([failed.creationTimestamp, { Worker: '0' }]);

    env.restartOperator().settle();
    expect(env.pod('worker-0').metadata.uid).toBe(uid);
    expect([env.record.replacing, env.record.replacements]).toEqual([undefined, 1]);
  },
);

test('every failure counts once and no success is run again, wherever the operator crashes', () => {
  const step = fc.record({
    change: fc.constantFrom('fail', 'succeed', 'finishDeletions', 'none'),
    index: fc.integer({ min: 1, max: 3 }),
    crashAfter: fc.option(fc.nat(3), { nil: undefined }),
  });
  const history = fc.property(fc.array(step, { maxLength: 25 }), (steps) => {
    const env = retrying(4);
    const succeeded = new Map();
    let failures = 0;
    env.holdsDeletedPods = true;
    for (const { change, index, crashAfter } of steps) {
      const name = `worker-${index}`;
      const pod = env.pod(name);
      const isLive = pod && !['Failed', 'Succeeded'].includes(pod.status?.phase);
      if (change === 'finishDeletions') env.finishDeletions();
      if (change === 'fail' && isLive) {
        fail(env, index);
        failures += 1;
      }
      if (change === 'succeed' && isLive)
        succeeded.set(name, env.setPod(name, 'Succeeded', { code: 0 }).pod(name).metadata.uid);
      env.reconcile(crashAfter);
      if (crashAfter !== undefined) env.restartOperator();
    }
    env.settle().finishDeletions().settle();
    expect([
      env.record.replacements ?? 0,
      env.counted('jobs_restarted'),
      env.counted('created_pods'),
    ]).toEqual([failures, failures, 4 + failures]);
    for (const [name, uid] of succeeded) expect(env.pod(name).metadata.uid).toBe(uid);
    expect(env.conditions).toBe('Created Running');
  });
  fc.assert(history, { seed: 7, numRuns: 150 });
});

const withRecord = (env, record) => {
  env.job.metadata.annotations = {
    'muster/record': JSON.stringify({ uid: 'job-uid', revision: 1, ...record }),
  };
  return env;
};

test('fields that a later release added to the record are kept through a restart and a suspension', () => {
  const incident = {
    attempt: 1,
    at: '2029-01-01T00:00:00Z',
    action: 'Restart',
    scope: 'pod',
    reason: 'Error',
    summary: 's',
  };
  const env = withRecord(retrying(), {
    version: 1,
    later: { a: 1 },
    incidents: 1,
    history: [{ ...incident, log: 'x' }],
  });
  env.job.metadata.annotations['muster/restart-requested'] = 'now';
  fail(env.restartOperator().settle().runAll()).settle();
  for (const suspend of [true, false]) {
    env.job.spec.runPolicy.suspend = suspend;
    env.settle();
  }
  expect(env.record).toMatchObject({ later: { a: 1 }, incidents: 3, history: [{ log: 'x' }, {}, {}] });
});

test('a job whose record has a newer version is left alone, with a warning', () => {
  const env = fail(withRecord(retrying(), { version: 2 }));
  expect([env.reconcile(), env.record.version, env.events('RecordVersionUnsupported').length]).toEqual([
    0, 2, 1,
  ]);
});
