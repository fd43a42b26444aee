import { describe, expect, test } from '@jest/globals';
import { timestamp } from '@muster/controller-runtime';
import { jax, mpiV2beta1 } from '../frameworks/all.ts';
import { annotated } from '../recovery/recovery.fixture.ts';

const WHOLE = { 'restart-scope': 'job' };
const jobOf = (Worker, annotations = WHOLE, spec = {}) =>
  annotated(jax, { Worker: { restartPolicy: 'OnFailure', ...Worker } }, annotations, spec).runAll();

/** Reports the pod's containers. Each has ended with its exit code, or is running if that is `undefined`. */
function report(env, codes, { phase = 'Running', ...status } = {}) {
  const finishedAt = timestamp(env.now - 10_000);
  const containerStatuses = Object.entries(codes).map(([name, exitCode]) => ({
    name,
    restartCount: 0,
    state: exitCode === undefined ? { running: {} } : { terminated: { exitCode, finishedAt } },
  }));
  return env.setPod('worker-0', phase, { containerStatuses, ...status }).settle();
}

describe('a pod under OnFailure', () => {
  const policyOf = (...args) => jobOf(...args).pod('worker-0').spec.restartPolicy;
  const probe = { exec: { command: ['true'] } };

  test('is created with Never if the job restarts as a whole, and only then', () => {
    expect([policyOf({}), policyOf({}, {}), policyOf({ restartPolicy: 'Always' })]).toEqual([
      'Never',
      'OnFailure',
      'Always',
    ]);
  });

  test.each([
    ['a sidecar', { pod: { containers: ['jax', 'proxy'].map((name) => ({ name, image: 'x' })) } }],
    ['a liveness probe', { container: { livenessProbe: probe } }],
    ['a startup probe', { container: { startupProbe: probe } }],
    [
      'a resize that restarts',
      { container: { resizePolicy: [{ resourceName: 'memory', restartPolicy: 'RestartContainer' }] } },
    ],
  ])('keeps its policy if it has %s', (_, Worker) => {
    expect(policyOf(Worker)).toBe('OnFailure');
  });

  test("keeps its policy if it is a batch Job's", () => {
    const replica = { restartPolicy: 'OnFailure', container: { name: 'mpi' } };
    const env = annotated(mpiV2beta1, { Launcher: replica, Worker: replica }, WHOLE);
    env.setPod('worker-0', 'Running', { conditions: [{ type: 'Ready', status: 'True' }] }).settle();
    expect(env.pod('worker-0').spec.restartPolicy).toBe('Never');
    expect(env.all('jobs')).toMatchObject([{ spec: { template: { spec: { restartPolicy: 'OnFailure' } } } }]);
  });
});

describe('while the pod is still Running', () => {
  test.each([
    ['Never', { jax: 3 }],
    ['OnFailure', { jax: 3 }],
    ['OnFailure', { jax: 3, injected: undefined }],
  ])('under %s, the exits %j restart the job', (restartPolicy, codes) => {
    expect(report(jobOf({ restartPolicy }), codes).record).toMatchObject({
      replacements: 1,
      history: [{ scope: 'job', action: 'Restart', first: { exitCode: 3 } }],
    });
  });

  test('a job that does not restart as a whole waits for the phase', () => {
    expect(report(jobOf({ restartPolicy: 'Never' }, {}), { jax: 3 }).record.history).toBeUndefined();
  });

  test('an exit that an eviction caused is not taken for an error', () => {
    const conditions = [{ type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet' }];
    const env = report(jobOf({}), { jax: 137 }, { conditions });
    expect(env.record.history).toBeUndefined();
    report(env, { jax: 137 }, { conditions, phase: 'Failed', reason: 'Evicted' });
    expect(env.record.history).toMatchObject([{ reason: 'Evicted' }]);
  });

  test('an exit that ends the job leaves the pod, and its log, under cleanPodPolicy Running', () => {
    const env = jobOf({ restartPolicy: 'Never' }, WHOLE, {
      runPolicy: { backoffLimit: 0, cleanPodPolicy: 'Running' },
    });
    expect([report(env, { jax: 3 }).state.type, env.names()]).toEqual(['Failed', ['j-worker-0']]);
  });
});

describe('an injected sidecar that fails', () => {
  test('restarts the job if we have kept the kubelet from restarting it', () => {
    const codes = { jax: undefined, injected: 1 };
    expect(report(jobOf({}), codes).record.history).toMatchObject([{ action: 'Restart' }]);
    expect(report(jobOf({ restartPolicy: 'Never' }), codes).record.history).toBeUndefined();
  });

  test('does not undo the work of a rank that has succeeded', () => {
    expect(report(jobOf({}), { jax: 0, injected: 1 }, { phase: 'Failed' }).state.type).toBe('Succeeded');
  });
});
