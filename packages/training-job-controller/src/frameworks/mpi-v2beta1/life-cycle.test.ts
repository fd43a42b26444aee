import { describe, expect, test } from '@jest/globals';
import { MpiEnv, runningMpi, startedMpi } from './launcher.fixture.ts';

const WAITS = { launcherCreationPolicy: 'WaitForWorkersReady' };
const NEVER = { Launcher: { restartPolicy: 'Never' }, Worker: 2 };
const WHOLE_JOB = { 'muster/restart-scope': 'job' };
const rules = (...list) => ({ 'muster/failure-rules': JSON.stringify(list) });
const after = (env, seconds) => ((env.now += seconds * 1000), env.settle());
const suspend = (env, value = true) => {
  env.job.spec.runPolicy = { ...env.job.spec.runPolicy, suspend: value };
  return env.settle();
};

test('a job runs once the launcher and every worker do, and a settled one costs no write', () => {
  const env = startedMpi().setPod('worker-0', 'Running').runLauncher();
  expect(env.conditions).toBe('Created');
  expect(env.runWorkers().conditions).toBe('Created Running');
  expect(env.restartOperator().reconcile()).toBe(0);
});

describe('success', () => {
  test('keeps the launcher, whatever the policy, and counts the workers until they have gone', () => {
    const env = runningMpi(undefined, { runPolicy: { cleanPodPolicy: 'All' } });
    env.holdsDeletedPods = true;
    env.setPod('launcher-a', 'Succeeded', { code: 0 }).settle();
    expect(env.conditions).toBe('Created Running:False Succeeded');
    expect([env.counts('Launcher'), env.counts('Worker')]).toEqual([{ succeeded: 1 }, { active: 2 }]);
    expect(env.finishDeletions().settle().counts('Worker')).toEqual({});
    expect([env.names(), env.launcherJob.spec.suspend]).toEqual([['j-launcher-a'], undefined]);
    expect(env.counted('mpi_operator_jobs_successful_total')).toBe(1);
  });

  test('is read from the Job if its pod is gone', () => {
    const completionTime = '2030-01-01T00:00:01Z';
    const env = runningMpi()
      .remove('pods', 'j-launcher-a')
      .endLauncherJob('Complete', undefined, { completionTime });
    expect(env.restartOperator().settle().job.status).toMatchObject({ completionTime });
    expect([env.state.type, env.counts('Launcher')]).toEqual(['Succeeded', { succeeded: 1 }]);
  });

  test('is read from the pod if its Job is gone', () => {
    const env = runningMpi().setPod('launcher-a', 'Succeeded', { code: 0 }).remove('jobs', 'j-launcher');
    expect([env.restartOperator().settle().state.type, env.launcherJob]).toEqual(['Succeeded', undefined]);
  });

  test("is read from a Job that mpi-operator's time to live has just deleted", () => {
    const env = runningMpi()
      .remove('pods', 'j-launcher-a')
      .endLauncherJob('Complete')
      .remove('jobs', 'j-launcher');
    expect([env.settle().state.type, env.launcherJob]).toEqual(['Succeeded', undefined]);
  });

  test('is followed by the deletion of the MPIJob, and not of the Job, at its time to live', () => {
    const env = runningMpi(undefined, { runPolicy: { ttlSecondsAfterFinished: 60 } });
    expect(env.launcherJob.spec.ttlSecondsAfterFinished).toBeUndefined();
    env.setPod('launcher-a', 'Succeeded', { code: 0 }).settle();
    expect(after(env, 61).isDeleted).toBe(true);
  });

  test("of the main container stops the launcher's sidecars, and the Job does not run it again", () => {
    const env = runningMpi(undefined, { annotations: { 'muster/finish-on': 'main-container' } });
    expect(env.setPod('launcher-a', 'Running', { code: 0 }).settle().state.type).toBe('Succeeded');
    expect([env.pod('launcher-a').spec.activeDeadlineSeconds, env.launcherJob.spec.suspend]).toEqual([
      1,
      undefined,
    ]);
    env.setPod('launcher-a', 'Failed', { code: 0, reason: 'DeadlineExceeded' }).settle();
    expect(env.launcherJob.spec.suspend).toBe(true);
  });
});

describe('a launcher that has ended just before a suspension is seen is not run again', () => {
  test.each([
    ['Succeeded', (env) => env.setPod('launcher-a', 'Succeeded', { code: 0 })],
    ['Succeeded', (env) => env.remove('pods', 'j-launcher-a').endLauncherJob('Complete')],
    [
      'Failed',
      (env) =>
        env.setPod('launcher-a', 'Failed', { code: 1 }).endLauncherJob('Failed', 'BackoffLimitExceeded'),
    ],
  ])('and the job has %s (%#)', (type, end) => {
    const env = suspend(end(runningMpi(NEVER, { runPolicy: { backoffLimit: 0 } })));
    expect([env.state.type, env.names('jobs')]).toEqual([type, ['j-launcher']]);
  });
});

describe("the launcher's retries", () => {
  const withJobStatus = (env, status) => env.put('jobs', { ...env.launcherJob, status });
  const excusing = {
    runPolicy: { backoffLimit: 0 },
    annotations: rules({ action: 'RestartFree', exitCodes: [75] }),
  };

  test('count a deleted pod once, although its Job has already counted it', () => {
    const env = runningMpi(NEVER, { runPolicy: { backoffLimit: 1 } }).terminate('launcher-a');
    expect(withJobStatus(env, { failed: 1 }).settle().state.type).toBe('Running');
  });

  test.each([{}, excusing.annotations])(
    "leave a deleted pod's restarts out of its replacement's count (%#)",
    (annotations) => {
      const env = runningMpi(undefined, { runPolicy: { backoffLimit: 2 }, annotations });
      env.setPod('launcher-a', 'Running', { restarts: 1 }).settle().terminate('launcher-a').settle();
      expect(env.finishDeletions().runLauncher('b').state.type).toBe('Running');
    },
  );

  test('end with the crash that is already recorded, and not with a copy of it', () => {
    const env = runningMpi(undefined, { runPolicy: { backoffLimit: 1 } });
    const terminated = { exitCode: 1, finishedAt: '2029-01-01T00:00:00Z' };
    const report = (status) =>
      env.setPod('launcher-a', 'Running', { containerStatuses: [{ name: 'main', ...status }] });
    report({ restartCount: 0, state: { terminated } }).settle();
    after(env, 90);
    report({ restartCount: 1, state: { running: {} }, lastState: { terminated } }).settle();
    expect(env.record.history).toMatchObject([{ attempt: 1, action: 'Fail' }]);
    expect(env.state.message).toMatch(/backoff limit of 1: pod j-launcher-a .* exit code 1\.$/);
  });

  test("are not used up by a Job's count that is ahead of its pod's status", () => {
    const env = runningMpi(NEVER, excusing).edit('jobs', 'j-launcher', { spec: { backoffLimit: 0 } });
    withJobStatus(env, { failed: 1 }).settle().setPod('launcher-a', 'Failed', { code: 75 }).settle();
    expect(env.record.history).toMatchObject([{ action: 'RestartFree' }]);
  });

  test.each([
    ['failure rules', excusing],
    ['whole-job restarts', { ...excusing, annotations: WHOLE_JOB }],
  ])(
    'are counted by Muster under %s, and the Job has spare ones so that it does not act first',
    (_, spec) => {
      const env = runningMpi(NEVER, spec);
      expect(env.launcherJob.spec.backoffLimit).toBe(3);
      expect(env.setPod('launcher-a', 'Failed', { code: 1 }).settle().state.reason).toBe(
        'BackoffLimitExceeded/',
      );
      const crashing = runningMpi(undefined, spec).crashLauncher(1).settle();
      expect(crashing.state.reason).toBe('BackoffLimitExceeded');
    },
  );

  test("are not blamed when the Job deletes its pod at the Job's deadline", () => {
    const env = runningMpi(NEVER, { runPolicy: { backoffLimit: 0 } }).terminate('launcher-a');
    expect(env.endLauncherJob('FailureTarget', 'DeadlineExceeded').settle().state.reason).toBe(
      'DeadlineExceeded',
    );
    expect(env.launcherJob.spec.suspend).toBeUndefined();
    env.finishDeletions().endLauncherJob('Failed', 'DeadlineExceeded', { failed: 1 }).settle();
    expect(env.counts('Launcher')).toEqual({ failed: 1 });
  });
});

describe('the launcher', () => {
  test('is named if its Job does not replace a failed pod', () => {
    const env = runningMpi(NEVER).setPod('launcher-a', 'Failed', { code: 1 }).settle();
    expect(after(env, 600).state.message).not.toContain('Waiting');
    expect(after(env, 60).state.message).toContain('Job j-launcher has not created its pod');
  });

  test('is not started beside one that a deleted Job has orphaned', () => {
    const env = runningMpi().edit('pods', 'j-launcher-a', { metadata: { ownerReferences: null } });
    expect(env.remove('jobs', 'j-launcher').settle().launcherJob).toBeUndefined();
    expect(env.state.message).toContain('A pod of an earlier Job j-launcher still exists');
  });

  test.each([
    ['WaitForWorkersReady', WAITS],
    ['whole-job restarts', { annotations: WHOLE_JOB }],
    ['failure rules', { annotations: rules({ action: 'Fail', exitCodes: [1] }) }],
    ['an identical failure limit', { annotations: { 'muster/identical-failure-limit': '2' } }],
  ])('waits for ready workers under %s, and says so after a minute', (_, spec) => {
    const env = startedMpi(undefined, spec).runAll();
    expect([env.launcherJob, env.events('WaitingToStart')]).toEqual([undefined, []]);
    expect(after(env, 60).state.message).toContain('once every worker is ready');
    expect(env.runWorkers().launcherJob).toBeDefined();
  });

  test('is named if its Job creates no pod', () => {
    expect(after(startedMpi().runWorkers(), 60).state.message).toContain(
      'Job j-launcher has not created its pod',
    );
  });

  test('is left to its Job when its pod fails, and each failure is recorded once', () => {
    const env = runningMpi(NEVER, { runPolicy: { backoffLimit: 1 } });
    const { uid } = env.launcherJob.metadata;
    env.setPod('launcher-a', 'Failed', { code: 3 }).settle().restartOperator().settle();
    expect(env.record.history).toMatchObject([
      { action: 'Restart', first: { pod: 'j-launcher-a', exitCode: 3 } },
    ]);
    expect([env.conditions, env.counts('Launcher')]).toEqual(['Created Running', { failed: 1 }]);

    env.runLauncher('b').setPod('launcher-b', 'Failed', { code: 4 }).settle();
    expect(env.state).toMatchObject({ type: 'Failed', reason: 'BackoffLimitExceeded/' });
    expect(env.state.message).toContain(
      'backoff limit of 1: pod j-launcher-b on node node-1 failed with exit code 4',
    );
    expect(env.record.history.map(({ action }) => action)).toEqual(['Restart', 'Fail']);
    expect([env.launcherJob.metadata.uid, env.counts('Launcher')]).toEqual([uid, { failed: 2 }]);
    expect(env.names()).toEqual(expect.arrayContaining(['j-launcher-a', 'j-launcher-b']));
  });

  test('fails the job at once if it is deleted with no retry left', () => {
    const env = runningMpi(NEVER, { runPolicy: { backoffLimit: 0 } })
      .terminate('launcher-a')
      .settle();
    expect(env.state.message).toContain('backoff limit of 0: pod j-launcher-a on node node-1 was deleted');
    expect(env.record.history).toMatchObject([{ action: 'Fail' }]);
  });

  test('fails the job at six restarts by default, and restarts of workers do not count', () => {
    const env = runningMpi({ Launcher: 1, Worker: { restartPolicy: 'OnFailure' } });
    env.setPod('worker-0', 'Running', { restarts: 9 });
    expect(env.crashLauncher(5).settle().state.type).toBe('Running');
    expect(env.crashLauncher(6).settle().state).toMatchObject({
      type: 'Failed',
      reason: 'BackoffLimitExceeded',
    });
    expect(env.state.message).toContain('exit code 1');
  });

  test.each(['BackoffLimitExceeded', 'DeadlineExceeded'])(
    'passes on the reason %s of a Job whose pod is gone',
    (reason) => {
      const env = runningMpi().remove('pods', 'j-launcher-a').endLauncherJob('Failed', reason);
      expect(env.settle().state).toMatchObject({ type: 'Failed', reason });
      expect(env.events(reason)).toMatchObject([{ type: 'Warning' }]);
    },
  );

  test('gets a new Job, with no retry used, after a failure that a rule excuses', () => {
    const env = runningMpi(NEVER, {
      runPolicy: { backoffLimit: 0 },
      annotations: rules({ action: 'RestartFree', exitCodes: [75] }),
    });
    const { uid } = env.launcherJob.metadata;
    env
      .setPod('launcher-a', 'Failed', { code: 75 })
      .endLauncherJob('Failed', 'BackoffLimitExceeded')
      .settle();
    expect([env.launcherJob, env.names()]).toEqual([undefined, ['j-worker-0', 'j-worker-1']]);
    expect(after(env, 3).launcherJob.metadata.uid).not.toBe(uid);
    expect(env.runLauncher('b').state.type).toBe('Running');
  });

  test.each([
    ['deleted', (env) => env.remove('jobs', 'j-launcher')],
    ['suspended', (env) => env.edit('jobs', 'j-launcher', { spec: { suspend: true } })],
  ])('uses no retry when someone has %s its Job', (_, interfere) => {
    const env = interfere(runningMpi()).terminate('launcher-a').settle().finishDeletions().settle();
    expect(env.record.history).toMatchObject([{ action: 'RestartFree' }]);
    expect([env.launcherJob.spec.backoffLimit, env.launcherJob.spec.suspend]).toEqual([6, undefined]);
  });

  test("is not started beside an earlier job's launcher", () => {
    const earlier = runningMpi().pod('launcher-a');
    const env = new MpiEnv();
    env.now += 60_000;
    env.put('pods', { ...earlier, status: { phase: 'Succeeded' } }).settle();
    expect([env.conditions, env.launcherJob]).toEqual(['Created', undefined]);
    expect(env.remove('pods', 'j-launcher-a').settle().launcherJob).toBeDefined();
  });
});

describe('a worker', () => {
  test('that is deleted is created again at no cost, and the job stays Running', () => {
    const env = runningMpi(undefined, { runPolicy: { backoffLimit: 0 } })
      .terminate('worker-1')
      .settle();
    expect([env.conditions, env.counts('Worker')]).toEqual(['Created Running', { active: 2 }]);
    expect(env.finishDeletions().settle().pod('worker-1').status.phase).toBe('Pending');
    expect(env.record.history).toMatchObject([{ action: 'RestartFree', reason: 'Deleted' }]);
  });

  test('that fails is recorded once, and the launcher decides', () => {
    const env = runningMpi(undefined, { runPolicy: { backoffLimit: 0 } });
    env.setPod('worker-1', 'Failed', { code: 137 }).settle().restartOperator();
    expect(after(env, 120).record.history).toMatchObject([{ tolerated: true, first: { pod: 'j-worker-1' } }]);
    expect(env.record.history[0].others).toBeUndefined();
    expect([env.events('ReplicaFailed').length, env.events('MPIJobRestarting').length]).toEqual([1, 0]);
    expect(env.setPod('launcher-a', 'Succeeded', { code: 0 }).settle().state.type).toBe('Succeeded');
    expect(env.counted('failed_pods_total')).toBe(1);
  });

  test("is named as the cause of the launcher's failure that follows", () => {
    const env = runningMpi(NEVER, { runPolicy: { backoffLimit: 0 } })
      .setPod('worker-1', 'Failed', { code: 137 })
      .settle();
    env.setPod('launcher-a', 'Failed', { code: 1 }).settle();
    expect(env.state.message).toContain(
      'pod j-worker-1 failed with exit code 137; j-launcher-a failed after it',
    );
    expect(env.record.history[0].tolerated).toBeUndefined();
  });

  test("that is deleted is the cause of the launcher's exit with ssh's code", () => {
    const env = runningMpi(undefined, { runPolicy: { backoffLimit: 0 } })
      .terminate('worker-1')
      .settle();
    env.crashLauncher(0, 255).settle().crashLauncher(1, 255).settle();
    expect(env.record.history).toMatchObject([
      { action: 'Fail', reason: 'Deleted', others: { pods: ['j-launcher-a'] } },
    ]);
  });

  test('that fails before there is a launcher fails the job', () => {
    const env = startedMpi(undefined, WAITS).setPod('worker-1', 'Failed', { code: 127 }).settle();
    expect([env.conditions, env.state.reason]).toEqual(['Created Running:False Failed', 'MPIJobFailed']);
  });

  test('that is evicted fails the job for good, and the launcher is stopped with its log kept', () => {
    const env = runningMpi(undefined, { runPolicy: { cleanPodPolicy: 'Running' } });
    env.setPod('worker-1', 'Failed', { reason: 'Evicted' }).settle();
    expect([env.state.reason, typeof env.job.status.completionTime]).toEqual(['MPIJobEvicted', 'string']);
    expect(env.names()).toEqual(['j-launcher-a', 'j-worker-1']);
    expect(env.pod('launcher-a').spec.activeDeadlineSeconds).toBe(1);
    expect(env.setPod('launcher-a', 'Succeeded', { code: 0 }).settle().state.type).toBe('Failed');
  });
});

test("a message that ends in the launcher's own full stop gets no second one", () => {
  const state = { terminated: { exitCode: 255, message: 'Host key verification failed.' } };
  const env = runningMpi(NEVER, { runPolicy: { backoffLimit: 0 } });
  env.setPod('launcher-a', 'Failed', { containerStatuses: [{ name: 'main', state }] }).settle();
  expect(env.state.message).toMatch(/verification failed\.$/);
});

test('the deadline runs while the workers are awaited', () => {
  const env = startedMpi(undefined, { ...WAITS, runPolicy: { activeDeadlineSeconds: 30 } });
  expect(after(env, 30).state).toMatchObject({ type: 'Failed', reason: 'DeadlineExceeded' });
});

describe('suspension', () => {
  test('of a new job makes the Service, the files and the keys, and no Job', () => {
    const env = startedMpi(undefined, { ...WAITS, runPolicy: { suspend: true } });
    expect(env.conditions).toBe('Created Running:False Suspended');
    expect(
      ['services', 'configmaps', 'secrets', 'jobs', 'pods'].map((each) => env.names(each).length),
    ).toEqual([1, 1, 1, 0, 0]);
    expect(suspend(env, false).launcherJob).toBeUndefined();
  });

  test('counts pods as active until they have stopped', () => {
    const env = runningMpi();
    env.holdsDeletedPods = true;
    suspend(env);
    expect([env.counts('Launcher'), env.counts('Worker'), env.launcherJob]).toEqual([
      { active: 1 },
      { active: 2 },
      undefined,
    ]);
    env.finishDeletions().settle();
    expect([env.counts('Launcher'), env.counts('Worker'), env.record.history]).toEqual([{}, {}, undefined]);
  });

  test('is followed by a launcher from the edited template, with the retries that are left', () => {
    const env = runningMpi(NEVER, { runPolicy: { backoffLimit: 3 } });
    env
      .setPod('launcher-a', 'Failed', { code: 1 })
      .settle()
      .runLauncher('b')
      .setPod('worker-0', 'Failed', { code: 1 })
      .settle();
    expect(suspend(env).names()).toEqual([]);
    env.replicaSpecs.Launcher.template.spec.containers[0].image = 'mended';
    expect(suspend(env, false).launcherJob.spec).toMatchObject({
      backoffLimit: 2,
      template: { spec: { containers: [{ image: 'mended' }] } },
    });
  });

  test('keeps the retries that were used under another operator', () => {
    const env = runningMpi(NEVER);
    env.put('jobs', { ...env.launcherJob, status: { failed: 4 } });
    expect(suspend(suspend(env), false).launcherJob.spec.backoffLimit).toBe(2);
  });

  test('by mpi-operator leaves a suspended Job, which is replaced on resuming', () => {
    const env = startedMpi().edit('jobs', 'j-launcher', { spec: { suspend: true } });
    const { uid } = env.launcherJob.metadata;
    expect(suspend(env).launcherJob.metadata.uid).toBe(uid);
    expect(suspend(env, false).launcherJob.metadata.uid).not.toBe(uid);
    expect(env.launcherJob.spec.suspend).toBeUndefined();
  });
});

describe('a whole-job restart', () => {
  test.each([0, 1, 2, 3, 4])(
    'replaces the Job and every pod and counts once, with a crash after %i writes',
    (writes) => {
      const env = runningMpi(undefined, { annotations: WHOLE_JOB });
      const uids = () => [env.launcherJob, ...env.all('pods')].map(({ metadata }) => metadata.uid);
      const before = uids();
      env.setPod('worker-1', 'Failed', { reason: 'Evicted' }).reconcile(writes);
      expect([env.restartOperator().settle().state.type, env.names(), env.launcherJob]).toEqual([
        'Restarting',
        [],
        undefined,
      ]);

      expect(after(env, 3).runWorkers().runLauncher('b').conditions).toBe('Created Running');
      expect(uids().filter((uid) => before.includes(uid))).toEqual([]);
      expect([env.record.history.length, env.record.replacements]).toEqual([1, 1]);
      expect(env.variables('launcher-b')).toContain('MUSTER_ATTEMPT=2');
    },
  );

  test('follows a crash of the launcher, up to the limit', () => {
    const env = runningMpi(undefined, { annotations: WHOLE_JOB, runPolicy: { backoffLimit: 1 } });
    after(env.crashLauncher(0).settle(), 3).runWorkers().runLauncher();
    expect(env.crashLauncher(0).settle().state).toMatchObject({
      type: 'Failed',
      reason: 'BackoffLimitExceeded',
    });
    expect(env.record.history.map(({ action }) => action)).toEqual(['Restart', 'Fail']);
  });
});

test.each([
  ['kubeflow.org/mpi-operator', true],
  ['kueue.x-k8s.io/multikueue', false],
  ['kubeflow.org/training-operator', false],
])('with managedBy %s, running it here is %s', (managedBy, runsHere) => {
  expect(new MpiEnv(undefined, { runPolicy: { managedBy } }).reconcile() > 0).toBe(runsHere);
});

test('an invalid job fails with the field and the fix, and gets no child', () => {
  const env = startedMpi(undefined, { launcherCreationPolicy: 'WaitForWorkers' });
  expect(env.state.message).toMatch(/spec.launcherCreationPolicy.*WaitForWorkersReady/);
  expect([env.state.type, env.events('ValidationError').length, env.names('secrets')]).toEqual([
    'Failed',
    1,
    [],
  ]);
});
