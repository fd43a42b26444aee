import { expect, test } from '@jest/globals';
import { normal } from '@muster/controller-runtime';
import { defaultPolicies, jax, type JobPolicy, trainingRules } from './index.ts';
import { annotated, fail, uids, wait } from './recovery/recovery.fixture.ts';
import { START, TestEnv } from './test-env.fixture.ts';

const MAX_AGE = 'example.com/max-pod-age-seconds';
const maxAgeMs = ({ job }) => Number(job.annotations[MAX_AGE] ?? Infinity) * 1000;
const expiryOf = (context, pod) => Date.parse(pod.metadata.creationTimestamp) + maxAgeMs(context);

/** Replaces a pod when it reaches an age that the job's own annotation gives. */
const maxPodAge: JobPolicy = {
  rbacRules: [{ apiGroups: ['example.com'], resources: ['leases'], verbs: ['get'] }],
  mutatePod: (_, pod) => ({ ...pod, spec: { ...pod.spec, priorityClassName: 'short-lived' } }),
  replicaFailure: (context, replica, pod) =>
    context.now >= expiryOf(context, pod)
      ? {
          kind: 'PodUnhealthy',
          replica,
          reasons: ['TooOld'],
          summary: `pod ${pod.metadata.name} was too old`,
        }
      : undefined,
  decide: (_, { reasons }) => (reasons[0] === 'TooOld' ? { action: 'RestartFree' } : undefined),
  updateRecord: ({ record }, replicas) => ({
    ...record,
    'example.com/running': replicas.inState('running').length,
  }),
  whileActive: (context) => ({
    events: [normal('PodAgeLimited', 'Pods are replaced as they age')],
    requeueAt: Math.min(...context.pods.owned.map((pod) => expiryOf(context, pod))),
  }),
};
const policies = [...defaultPolicies, maxPodAge];

function withPolicy(annotations = {}) {
  const env = new TestEnv(jax, { Worker: 1 }, { runPolicy: { backoffLimit: 0 } }, { policies });
  env.job.metadata.annotations = { [MAX_AGE]: '60', ...annotations };
  return env.settle().runAll();
}

test('a policy that is defined outside the engine changes pods, keeps state in the record and sends events', () => {
  const env = withPolicy();
  expect([
    env.pod('worker-0').spec.priorityClassName,
    env.record['example.com/running'],
    env.events('PodAgeLimited').length,
  ]).toEqual(['short-lived', 1, 1]);
  expect(env.restartOperator().reconcile()).toBe(0);
});

test('a failure that it finds is recorded, and recovered from as it decides', () => {
  const env = withPolicy();
  const before = uids(env);
  wait(env).runAll();
  expect([env.now - START, env.state.type, env.record.history]).toMatchObject([
    60_000,
    'Running',
    [{ reason: 'TooOld', action: 'RestartFree', scope: 'pod' }],
  ]);
  expect(uids(env)).not.toEqual(before);
});

test("its failure works with a job's restart scope and failure rules", () => {
  expect(wait(withPolicy({ 'muster/restart-scope': 'job' })).state.message).toContain(
    'is restarting as a whole, for attempt 2, because pod j-worker-0 was too old',
  );
  const rules = '[{ action: Fail, reasons: [Disrupted, Error] }]';
  expect(wait(withPolicy({ 'muster/failure-rules': rules })).record.history[0].action).toBe('RestartFree');
});

test('its RBAC rules are among those of the operator', () => {
  expect(trainingRules([jax], policies)).toContainEqual(maxPodAge.rbacRules[0]);
  expect(trainingRules([jax])).not.toContainEqual(maxPodAge.rbacRules[0]);
});

test('the built-in policies are values too: without them an annotation has no effect', () => {
  const stateAfterFailure = (options) => {
    const env = annotated(
      jax,
      { Worker: 1 },
      { 'failure-rules': [{ action: 'Restart', exitCodes: [1] }] },
      {},
      options,
    );
    return fail(env.runAll(), 'worker-0', { code: 1 }).settle().state.type;
  };
  expect([stateAfterFailure({}), stateAfterFailure({ policies: [] })]).toEqual(['Restarting', 'Failed']);
});
