import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { createEngines } from './controller.ts';
import { jax } from './frameworks/all.ts';
import { evaluate } from './plan.ts';
import { annotate, annotated, fail, uids, wait } from './recovery/recovery.fixture.ts';
import { running, START, started, TestEnv } from './test-env.fixture.ts';

const wholeJob = (runPolicy = {}) =>
  annotated(jax, { Worker: 2 }, { 'restart-scope': 'job' }, { runPolicy }).runAll();

/** The job's state, and the step that the next reconcile takes. */
function position(env) {
  env.plan();
  const [pods, services] = env.controller.watches;
  const [engine] = createEngines([jax], {});
  const job = env.controller.owners.trim(env.job, undefined);
  const { state, step } = evaluate(
    { ...engine, sources: { pods, services } },
    job,
    env.sandbox.observe(),
    env.now,
  );
  return { state: state.kind, step: step.kind };
}

const suspend = (env, suspend) => Object.assign(env.job.spec.runPolicy, { suspend }) && env;

const reach = {
  Active: () => wholeJob({ activeDeadlineSeconds: 1, backoffLimit: 1 }),
  Stopping: () =>
    fail(Object.assign(reach.Active(), { holdsDeletedPods: true }), 'worker-0', { code: 1 }).settle(),
  BackingOff: () => reach.Stopping().finishDeletions().settle(),
  Suspended: () => suspend(reach.Active(), true).settle(),
  Failing() {
    const env = fail(running(jax, { Worker: 1 }, { runPolicy: {} }), 'worker-0', { code: 1 });
    // The record is stored, and the operator stops before the status is.
    env.reconcile(1);
    return env;
  },
  Finished: () => reach.Failing().settle(),
};

const passDeadline = (env) => (env.now += 1000);
const transitions = [
  ['Active', 'Run', 'Active', () => {}],
  ['Active', 'AwaitRootCause', 'Active', (env) => fail(env, 'worker-0', { code: 1, ago: 0 })],
  [
    'Active',
    'BeginRestart',
    'Stopping',
    (env) => (fail(env, 'worker-0', { code: 1 }).holdsDeletedPods = true),
  ],
  [
    'Active',
    'Succeed',
    'Finished',
    (env) => env.setPod('worker-0', 'Succeeded').setPod('worker-1', 'Succeeded'),
  ],
  ['Active', 'Fail', 'Finished', passDeadline],
  ['Active', 'Suspend', 'Suspended', (env) => suspend(env, true)],
  ['Stopping', 'ContinueRestart', 'Stopping', () => {}],
  ['Stopping', 'Fail', 'Finished', passDeadline],
  ['Stopping', 'Suspend', 'Suspended', (env) => suspend(env, true)],
  ['BackingOff', 'ContinueRestart', 'BackingOff', () => {}],
  ['BackingOff', 'EndRestart', 'Active', (env) => annotate(env, { 'restart-requested': 'now' })],
  ['BackingOff', 'Fail', 'Finished', passDeadline],
  ['BackingOff', 'Suspend', 'Suspended', (env) => suspend(env, true)],
  ['Failing', 'Fail', 'Finished', () => {}],
  ['Failing', 'Suspend', 'Suspended', (env) => suspend(env, true)],
  ['Suspended', 'Suspend', 'Suspended', () => {}],
  ['Suspended', 'Resume', 'Active', (env) => suspend(env, false)],
  ['Finished', 'CleanUp', 'Finished', (env) => suspend(env, true)],
];

describe('the state machine', () => {
  test.each(transitions)('from %s, %s leads to %s', (state, step, next, cause) => {
    const env = reach[state]();
    cause(env);
    expect(position(env)).toEqual({ state, step });
    env.reconcile();
    expect(position(env).state).toBe(next);
  });

  test('rejects an invalid job that has never started', () => {
    expect(position(new TestEnv(jax, { Worker: -1 }))).toEqual({ state: 'Active', step: 'Reject' });
  });

  test('goes on with a restart that a suspension interrupted', () => {
    const env = suspend(suspend(reach.Stopping(), true).settle(), false).settle();
    expect([position(env).state, position(env.finishDeletions().settle()).state]).toEqual([
      'Stopping',
      'Active',
    ]);
  });

  test('is drawn in the docs with every state and every step', () => {
    const page = readFileSync(new URL('../../../docs/architecture.md', import.meta.url), 'utf8');
    const [diagram] = /stateDiagram-v2[^`]*/.exec(page);
    const arrows = [...diagram.matchAll(/^ *(\w+) --> (\w+): (.*)$/gm)];
    const isDrawn = ([state, step, next]) =>
      arrows.some(([, from, to, label]) => from === state && to === next && label.includes(step));
    // The diagram leaves out the steps that keep the state, and draws Suspend from Active alone.
    const changes = transitions.filter(
      ([state, step, next]) => state !== next && (step !== 'Suspend' || state === 'Active'),
    );
    expect(changes.filter((each) => !isDrawn(each))).toEqual([]);
    expect(transitions.filter(([, step]) => !page.includes(`\`${step}\``))).toEqual([]);
  });
});

describe("a pod's attempt", () => {
  /** A job in its second attempt, and a pod manifest of its first. */
  function restarted() {
    const env = wholeJob({ backoffLimit: 1 });
    const { metadata, spec } = env.pod('worker-1');
    const { uid, creationTimestamp, ...rest } = metadata;
    fail(env, 'worker-0', { code: 1 }).settle().now += 2000;
    // Only the record is written, so the new pods do not exist yet.
    env.reconcile();
    return { env, oldPod: { metadata: rest, spec } };
  }
  const attempts = (env) => env.all('pods').map(({ metadata }) => metadata.annotations?.['muster/attempt']);

  test.each(['Pending', 'Running', 'Failed', 'Succeeded'])(
    'shows that a %s pod whose creation landed after the restart is old, so it is replaced and counts for nothing',
    (phase) => {
      const { env, oldPod } = restarted();
      env.holdsDeletedPods = true;
      env
        .put('pods', { ...oldPod, status: { phase } })
        .restartOperator()
        .settle();
      expect([env.names(), env.counts('Worker')]).toEqual([['j-worker-1'], {}]);
      env.finishDeletions().settle().runAll();
      expect([attempts(env), env.state.type, env.record.incidents]).toEqual([['2', '2'], 'Running', 1]);
    },
  );

  test.each([null, '', 'first', '0', '-1', '2', '99'])('of %j does not get a pod replaced', (attempt) => {
    const env = restarted().env.settle().runAll();
    const before = uids(env);
    env.edit('pods', 'j-worker-0', { metadata: { annotations: { 'muster/attempt': attempt } } });
    expect([env.restartOperator().reconcile(), uids(env)]).toEqual([0, before]);
  });

  test('is absent until a job first restarts as a whole, and then overrides one in the template', () => {
    expect(attempts(started(jax, { Worker: 1 }))).toEqual([undefined]);
    const env = running(jax, { Worker: { metadata: { annotations: { 'muster/attempt': '1' } } } });
    expect(attempts(annotate(env, { 'restart-requested': 'now' }).settle())).toEqual(['2']);
  });

  test('is not outdated by the restart of another single pod', () => {
    const env = annotate(wholeJob(), { 'restart-scope': 'pod' });
    env.replicaSpecs.Worker.restartPolicy = 'OnFailure';
    const { uid } = env.pod('worker-1').metadata;
    expect(fail(env, 'worker-0', { code: 1 }).settle().pod('worker-1').metadata.uid).toBe(uid);
  });

  test('cannot be made old for ever by an edited history', () => {
    const env = restarted().env.settle();
    const { history, ...record } = env.record;
    annotate(env, { record: { ...record, history: [{ ...history[0], attempt: 50 }] } });
    expect(env.restartOperator().reconcile()).toBe(0);
  });
});

test('a restart that an earlier release began is finished from its record alone', () => {
  const env = running(jax, { Worker: 2 });
  const at = '2030-01-01T00:00:00Z';
  const incident = { attempt: 1, at, action: 'Restart', scope: 'job', reason: 'Error', summary: 'it failed' };
  const record = {
    version: 1,
    uid: 'job-uid',
    revision: 1,
    replacements: 1,
    incidents: 1,
    history: [incident],
  };
  annotate(env, { record: { ...record, restarting: true, streak: 1, notBefore: '2030-01-01T00:00:02Z' } });
  env.restartOperator();
  expect([env.settle().names(), env.state.type]).toEqual([[], 'Restarting']);
  expect([wait(env).now - START, env.names().length, env.record.replacements]).toEqual([2000, 2, 1]);
});

test('the counts and the Running and Restarting conditions in the status never change a record or a pod', () => {
  const changes = {
    run: (env, name) => env.setPod(name, 'Running'),
    fail: (env, name) => fail(env, name, { code: 137 }),
    succeed: (env, name) => env.setPod(name, 'Succeeded', { code: 0 }),
    vanish: (env, name) => env.remove('pods', `j-${name}`).restartOperator(),
  };
  const step = fc.record({
    change: fc.constantFrom('run', 'run', 'run', ...Object.keys(changes)),
    index: fc.nat(1),
    forged: fc.record({ active: fc.nat(2), succeeded: fc.nat(2), failed: fc.nat(2) }),
    condition: fc.constantFrom('Running', 'Restarting', 'Created'),
  });
  const annotations = fc.record(
    { 'restart-scope': fc.constant('job'), 'startup-deadline': fc.constant('1m') },
    { requiredKeys: [] },
  );
  const property = fc.property(
    annotations,
    fc.array(step, { minLength: 5, maxLength: 15 }),
    (annotations, steps) => {
      const create = () =>
        annotated(jax, { Worker: { replicas: 2, restartPolicy: 'OnFailure' } }, annotations);
      const [honest, tampered] = [create(), create()];
      for (const { change, index, forged, condition } of steps) {
        if (honest.job.status.completionTime) break;
        tampered.job.status.replicaStatuses = { Worker: forged };
        tampered.job.status.conditions = [{ type: condition, status: 'True' }];
        for (const env of [honest, tampered]) {
          if (env.pod(`worker-${index}`)) changes[change](env, `worker-${index}`);
          env.now += 20_000;
          env.settle();
        }
        expect([tampered.record, uids(tampered)]).toEqual([honest.record, uids(honest)]);
      }
    },
  );
  fc.assert(property, { seed: 3, numRuns: 60 });
});
