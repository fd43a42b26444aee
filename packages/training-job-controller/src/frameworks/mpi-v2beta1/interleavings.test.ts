// The operator, the Job controller, the garbage collector, kubelets and a user take their steps in a random order.

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { MpiEnv } from './launcher.fixture.ts';

const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const hasEnded = ({ status }) => ['Succeeded', 'Failed'].includes(status.phase);
const shortName = ({ metadata }) => metadata.name.slice(2);
const launchers = (env) => env.all('pods').filter(({ metadata }) => metadata.name.includes('launcher'));
const isFinished = (env) => /Succeeded|Failed/.test(env.conditions);

function jobController(env) {
  const job = env.launcherJob;
  if (!job || job.status?.conditions) return;
  const pods = launchers(env).filter(({ metadata }) => metadata.ownerReferences[0].uid === job.metadata.uid);
  const failed = pods.filter(({ status }) => status.phase === 'Failed').length;
  if (pods.some(({ status }) => status.phase === 'Succeeded')) env.endLauncherJob('Complete');
  else if (failed > job.spec.backoffLimit) env.endLauncherJob('Failed', 'BackoffLimitExceeded', { failed });
  else if (job.spec.suspend)
    pods.filter((pod) => !hasEnded(pod)).forEach((pod) => env.terminate(shortName(pod)));
  else if (pods.every(hasEnded)) env.createLauncherPod(`n${(env.now / 1000).toString(36)}`);
}

function garbageCollector(env) {
  for (const pod of launchers(env))
    if (
      pod.metadata.ownerReferences[0].uid !== env.launcherJob?.metadata.uid &&
      !pod.metadata.deletionTimestamp
    )
      env.terminate(shortName(pod));
}

function kubelet(env) {
  for (const pod of env.all('pods').filter((each) => !hasEnded(each) && !each.metadata.deletionTimestamp)) {
    if (pod.spec.activeDeadlineSeconds) env.setPod(shortName(pod), 'Failed', { reason: 'DeadlineExceeded' });
    else env.setPod(shortName(pod), 'Running', READY);
  }
}

/** Acts on the first running pod of this role, if there is one. */
const toRunning = (role, act) => (env) => {
  const pod = env
    .all('pods')
    .find(
      ({ metadata, status }) =>
        metadata.name.includes(role) && status.phase === 'Running' && !metadata.deletionTimestamp,
    );
  if (pod) act(env, shortName(pod));
};

const ORDINARY = {
  reconcile: (env) => env.reconcile(),
  jobController,
  garbageCollector,
  kubelet,
  finishDeletions: (env) => env.finishDeletions(),
};
const FAULTS = {
  crashAfterOneWrite: (env) => (env.reconcile(1), env.restartOperator()),
  crashAfterTwoWrites: (env) => (env.reconcile(2), env.restartOperator()),
  launcherFails: toRunning('launcher', (env, name) => env.setPod(name, 'Failed', { code: 1 })),
  launcherIsExcused: toRunning('launcher', (env, name) => env.setPod(name, 'Failed', { code: 75 })),
  launcherIsDeleted: toRunning('launcher', (env, name) => env.terminate(name)),
  workerFails: toRunning('worker', (env, name) => env.setPod(name, 'Failed', { code: 137 })),
  workerIsDeleted: toRunning('worker', (env, name) => env.terminate(name)),
  jobIsDeleted: (env) => env.launcherJob && env.remove('jobs', 'j-launcher'),
  toggleSuspend: (env) => (env.job.spec.runPolicy.suspend = !env.job.spec.runPolicy.suspend),
  requestRestart: (env) => (env.job.metadata.annotations['muster/restart-requested'] = `${env.now}`),
};

function take(env, step) {
  env.now += 1000;
  step(env);
  expect(launchers(env).filter((pod) => !hasEnded(pod)).length).toBeLessThanOrEqual(1);
}

function runWithoutFaults(env) {
  for (let round = 0; round < 8; round += 1) {
    for (const step of Object.values(ORDINARY)) take(env, step);
    env.now += 300_000;
    env.settle();
  }
}

const jobs = fc.record({
  launcherCreationPolicy: fc.constantFrom('AtStartup', 'WaitForWorkersReady'),
  runPolicy: fc.record({
    backoffLimit: fc.constantFrom(0, 2, 6),
    cleanPodPolicy: fc.constantFrom('None', 'All'),
  }),
  annotations: fc.record(
    {
      'muster/restart-scope': fc.constant('job'),
      'muster/failure-rules': fc.constant('[{action: RestartFree, exitCodes: [75]}]'),
    },
    { requiredKeys: [] },
  ),
});
const steps = fc.array(
  fc.oneof(
    { weight: 4, arbitrary: fc.constantFrom('reconcile', 'reconcile', ...Object.keys(ORDINARY)) },
    { weight: 1, arbitrary: fc.constantFrom(...Object.keys(FAULTS)) },
  ),
  { minLength: 10, maxLength: 80, size: 'max' },
);

test('two launchers never run at once, and a job either runs to its success or fails with nothing left to start', () => {
  fc.assert(
    fc.property(jobs, steps, (spec, names) => {
      const env = new MpiEnv({ Launcher: { restartPolicy: 'Never' }, Worker: 2 }, structuredClone(spec));
      env.holdsDeletedPods = true;
      for (const name of names) take(env, ORDINARY[name] ?? FAULTS[name]);
      env.job.spec.runPolicy.suspend = false;
      runWithoutFaults(env);

      if (isFinished(env)) {
        expect(env.state.message).toMatch(/failed because .*(pod j-|backoff limit)/);
      } else {
        expect(env.counts('Launcher').active).toBe(1);
        toRunning('launcher', (_, name) => env.setPod(name, 'Succeeded', { code: 0 }))(env);
        runWithoutFaults(env);
        expect(env.state.type).toBe('Succeeded');
      }
      expect(launchers(env).filter((pod) => !hasEnded(pod))).toEqual([]);
      expect(env.record.replacements ?? 0).toBeLessThanOrEqual(spec.runPolicy.backoffLimit);
    }),
    { seed: 1, numRuns: 60 },
  );
}, 60_000);
