import { describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { NEVER, replicatedJob, running, trainer, withInitializer } from '../test-env.fixture.ts';

const KILLED = 137;
const RANKS = ['node-0-0', 'node-0-1'];
const INITIALIZER = 'dataset-initializer-0-0';

/** Fails a pod, waits out the longest delay, and runs whatever has been created. */
const fail = (env, name, code = KILLED) => env.exit(code, name).wait().wait(300).run();
const attemptOf = (env, name) => env.pod(name).metadata.labels['jobset.sigs.k8s.io/restart-attempt'];

describe("by a Job's own limits", () => {
  test('only the failed pod is replaced, until more have failed than backoffLimit', () => {
    const env = running({ runtime: { replicatedJobs: [trainer({ ...NEVER, job: { backoffLimit: 2 } })] } });
    const [first, second] = env.uids(...RANKS);
    fail(fail(env, 'node-0-1'), 'node-0-1');
    expect([env.conditions, attemptOf(env, 'node-0-1')]).toEqual([[], '0']);
    expect(env.uids(...RANKS).map((uid) => [first, second].includes(uid))).toEqual([true, false]);

    env.exit(KILLED, 'node-0-0');
    expect([env.conditions, env.pods]).toEqual([['Failed=True FailedJobs'], ['node-0-0']]);
    expect(env.message).toBe(
      'TrainJob n/j failed because j-node-0 has reached its backoff limit of 2: pod j-node-0-0 on node node-a failed with exit code 137.',
    );
  });

  test('each Job has its own count, which outlasts a suspension and the operator', () => {
    const servers = replicatedJob('server', { ...NEVER, replicas: 2, job: { backoffLimit: 1 } });
    const env = running({ runtime: { replicatedJobs: [servers, trainer()] } });
    fail(fail(env, 'server-0-0'), 'server-1-0');
    expect([env.conditions, env.record.failedPods]).toEqual([[], { 1: { server: '0-1' } }]);
    env
      .edit({ spec: { suspend: true } })
      .wait()
      .edit({ spec: { suspend: false } })
      .run()
      .sandbox.restart();
    expect(env.exit(KILLED, 'server-1-0').message).toContain('j-server-1 has reached its backoff limit of 1');
    expect(env.wait().counts).toEqual({ server: { failed: 1 }, node: {} });
  });

  test('under OnFailure, the restarts of its containers add up to 6 by default', () => {
    const env = running().crash('node-0-0', 3).crash('node-0-1', 2);
    expect(env.conditions).toEqual([]);
    expect(env.crash('node-0-1', 3).wait(5).conditions).toEqual(['Failed=True FailedJobs']);
    expect(env.message).toContain('limit of 6, with containers restarted 6 times in all');
  });

  test('a crash that a rule restarts for free does not count', () => {
    const env = running({
      annotations: { 'muster/failure-rules': '[{action: RestartFree, exitCodes: [1]}]' },
      runtime: { replicatedJobs: [trainer({ job: { backoffLimit: 1 } })] },
    });
    expect([env.crash('node-0-0', 1).wait(5).wait(5).conditions, env.pods]).toEqual([[], RANKS]);
  });

  const limit = (value) => ({ 'muster/backoff-limit': value });
  test.each([
    ["the job's muster/backoff-limit replaces the Job's", { annotations: limit('3') }, undefined, 1, 3],
    ['it replaces maxRestarts if there is one', { annotations: limit('3') }, { maxRestarts: 1 }, 0, 3],
    ['it can lower that too', { annotations: limit('1') }, { maxRestarts: 5 }, 0, 1],
    [
      "the installation's does not raise the Job's",
      { options: { jobDefaults: limit('3') } },
      undefined,
      1,
      1,
    ],
    ["the installation's lowers it", { options: { jobDefaults: limit('1') } }, undefined, 3, 1],
  ])('%s', (_, setup, failurePolicy, backoffLimit, retries) => {
    const env = running({
      ...setup,
      runtime: { failurePolicy, replicatedJobs: [trainer({ ...NEVER, job: { backoffLimit } })] },
    });
    for (let round = 0; round < retries; round += 1) fail(env, 'node-0-0');
    expect(env.conditions).toEqual([]);
    expect(env.exit(KILLED, 'node-0-0').conditions).toEqual([expect.stringMatching(/^Failed=True/)]);
  });

  test('a pod that someone deletes counts', () => {
    const env = running({ runtime: { replicatedJobs: [trainer({ job: { backoffLimit: 0 } })] } });
    env.sandbox.delete(Pods, 'j-node-0-1');
    expect(env.settle().conditions).toEqual(['Failed=True FailedJobs']);
  });

  test('its activeDeadlineSeconds counts from its own first pod', () => {
    const env = running({
      runtime: { replicatedJobs: withInitializer({ job: { activeDeadlineSeconds: 60 } }) },
    });
    env.wait(600).exit(0, INITIALIZER).run();
    expect(env.wait(55).conditions).toEqual([]);
    expect(env.wait(5).conditions).toEqual(['Failed=True FailedJobs']);
    expect(env.message).toContain('j-node-0 has passed its activeDeadlineSeconds');
  });

  test('a failure that is seen together with the success wins', () => {
    const servers = replicatedJob('server', { ...NEVER, job: { backoffLimit: 0 } });
    const env = running({
      runtime: { replicatedJobs: [servers, trainer()], successPolicy: { operator: 'Any' } },
    });
    env.setStatus('server-0-0', { phase: 'Failed', reason: 'Evicted' }).exit(0, ...RANKS);
    expect(env.conditions).toEqual(['Failed=True FailedJobs']);
  });
});

describe('podFailurePolicy', () => {
  const rules = [
    { action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] },
    { action: 'FailJob', onExitCodes: { operator: 'In', values: [142] } },
  ];
  const setUp = (annotations = {}) =>
    running({
      annotations,
      runtime: {
        replicatedJobs: [trainer({ ...NEVER, job: { backoffLimit: 1, podFailurePolicy: { rules } } })],
      },
    });

  test('Ignore uses no retry', () => {
    const env = setUp();
    for (let round = 0; round < 3; round += 1) {
      const conditions = [{ type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet' }];
      env.setStatus('node-0-0', { phase: 'Failed', conditions }).settle().wait().wait(300).run();
    }
    expect([env.conditions, env.pods, env.record.incidents, env.record.failedPods]).toEqual([
      [],
      RANKS,
      3,
      undefined,
    ]);
  });

  test.each([[{}], [{ 'muster/restart-scope': 'job' }]])(
    'FailJob ends the job at once, with %j',
    (annotations) => {
      const env = setUp(annotations).exit(142, 'node-0-1');
      expect(env.conditions).toEqual(['Failed=True FailedJobs']);
      expect(env.message).toContain('j-node-0 matched rule 1 of its podFailurePolicy');
    },
  );

  test("the job's muster/failure-rules come first", () => {
    const env = setUp({
      'muster/failure-rules': '[{action: RestartFree, exitCodes: [142], replicaTypes: [node]}]',
    });
    expect([fail(env, 'node-0-1', 142).conditions, env.pods]).toEqual([[], RANKS]);
  });
});

describe('failurePolicy', () => {
  const podFailurePolicy = {
    rules: [{ action: 'FailJob', onExitCodes: { operator: 'In', values: [142, 143] } }],
  };
  const setUp = (failurePolicy, backoffLimit = 0) => {
    const replicatedJobs = withInitializer({ ...NEVER, job: { backoffLimit, podFailurePolicy } });
    return running({ runtime: { replicatedJobs, failurePolicy } }).exit(0, INITIALIZER).run();
  };

  test('a restart runs every Job again, the initializer too, up to maxRestarts', () => {
    const env = fail(setUp({ maxRestarts: 1 }), 'node-0-1');
    expect([env.conditions, env.pods, attemptOf(env, INITIALIZER)]).toEqual([[], [INITIALIZER], '1']);
    env.exit(0, INITIALIZER).run().exit(KILLED, 'node-0-0');
    expect(env.conditions).toEqual(['Failed=True ReachedMaxRestarts']);
  });

  test('a rank that was deleted while no operator ran restarts the others too, and is not replaced alone', () => {
    const env = setUp({ maxRestarts: 1 });
    const [peer] = env.uids('node-0-0');
    env.sandbox.remove(Pods, 'j-node-0-1');
    env.sandbox.restart();
    expect(env.settle().wait().wait(5).pods).toEqual([INITIALIZER, ...RANKS]);
    expect(env.uids('node-0-0')).not.toEqual([peer]);
  });

  test('replaced pods use no restart, and a restart gives each Job its retries again', () => {
    const env = setUp({ maxRestarts: 1 }, 1);
    fail(fail(env, 'node-0-1'), 'node-0-1').exit(0, INITIALIZER).run();
    expect([fail(env, 'node-0-1').conditions, env.pods]).toEqual([[], [INITIALIZER, ...RANKS]]);
    expect(env.exit(KILLED, 'node-0-1').conditions).toEqual(['Failed=True ReachedMaxRestarts']);
  });

  const rules = [
    { name: 'other', action: 'FailJobSet', targetReplicatedJobs: ['dataset-initializer'] },
    {
      name: 'free',
      action: 'RestartJobSetAndIgnoreMaxRestarts',
      onJobFailureMessagePatterns: ['exit code 143 matching FailJob'],
    },
    { name: 'fatal', action: 'FailJobSet', onJobFailureReasons: ['PodFailurePolicy'] },
  ];
  test.each([
    [143, []],
    [142, ['Failed=True FailJobSetFailurePolicyAction']],
    [KILLED, ['Failed=True ReachedMaxRestarts']],
  ])('the first rule that matches decides: exit code %i leads to %j', (code, conditions) => {
    expect(fail(setUp({ maxRestarts: 0, rules }), 'node-0-0', code).conditions).toEqual(conditions);
  });

  test('the reason is the same if the operator stops between the record and the status', () => {
    const env = setUp({ rules });
    const terminated = { exitCode: 142 };
    env.setStatus('node-0-0', {
      phase: 'Failed',
      containerStatuses: [{ name: 'node', state: { terminated } }],
    });
    env.sandbox.execute(env.sandbox.plan(), { maxWrites: 1 });
    expect([env.conditions, env.record.history.at(-1).action]).toEqual([[], 'Fail']);
    env.sandbox.restart();
    expect(env.settle().conditions).toEqual(['Failed=True FailJobSetFailurePolicyAction']);
  });
});

describe('muster/restart-scope: job', () => {
  const annotations = { 'muster/restart-scope': 'job' };

  test('restarts all ranks for one failure, and keeps the finished initializer and its pod', () => {
    const env = running({ annotations, runtime: { replicatedJobs: withInitializer() } })
      .exit(0, INITIALIZER)
      .run();
    const before = env.uids(INITIALIZER, ...RANKS);
    fail(env, 'node-0-1');
    expect(env.uids(INITIALIZER, ...RANKS).map((uid) => before.includes(uid))).toEqual([true, false, false]);
    expect([env.conditions, attemptOf(env, 'node-0-0')]).toEqual([[], '1']);
    expect(env.counts).toEqual({ 'dataset-initializer': { succeeded: 1 }, node: { active: 1, ready: 1 } });
    expect(env.exit(0, ...RANKS).conditions).toEqual(['Complete=True AllJobsCompleted']);
  });

  test.each([
    ["the trainer's backoffLimit", {}, {}, 2],
    ['maxRestarts', { failurePolicy: { maxRestarts: 1 } }, {}, 1],
    ['muster/backoff-limit', { failurePolicy: { maxRestarts: 1 } }, { 'muster/backoff-limit': '3' }, 3],
    [
      "the runtime's muster/backoff-limit",
      { metadata: { annotations: { 'muster/backoff-limit': '4' } } },
      {},
      4,
    ],
  ])('is limited by %s', (_, runtime, own, restarts) => {
    const replicatedJobs = [trainer({ job: { backoffLimit: 2 } })];
    const env = running({ annotations: { ...annotations, ...own }, runtime: { replicatedJobs, ...runtime } });
    for (let round = 0; round < restarts; round += 1) fail(env, 'node-0-0');
    expect(env.conditions).toEqual([]);
    expect(env.exit(KILLED, 'node-0-0').conditions).toEqual(['Failed=True ReachedMaxRestarts']);
  });

  test('stops the other ranks at the last failure, so that the SDK can still read their logs', () => {
    const env = running({ annotations: { ...annotations, 'muster/backoff-limit': '0' } }).exit(
      KILLED,
      'node-0-1',
    );
    expect([env.pods, env.pod('node-0-0').spec.activeDeadlineSeconds]).toEqual([RANKS, 1]);
  });

  test.each([[0], [2]])(
    "follows the runtime's rules once a backoffLimit of %i is used up",
    (backoffLimit) => {
      const withRule = (action) =>
        running({
          annotations,
          runtime: {
            replicatedJobs: [trainer({ job: { backoffLimit } })],
            failurePolicy: { rules: [{ name: 'a', action }] },
          },
        });
      const [endless, fatal] = [withRule('RestartJobSetAndIgnoreMaxRestarts'), withRule('FailJobSet')];
      for (let round = 0; round < 4; round += 1) fail(endless, 'node-0-0');
      for (let round = 0; round < backoffLimit; round += 1) fail(fatal, 'node-0-0');
      expect([endless.conditions, endless.pods, fatal.conditions]).toEqual([[], RANKS, []]);
      expect(fatal.exit(KILLED, 'node-0-0').conditions).toEqual([
        'Failed=True FailJobSetFailurePolicyAction',
      ]);
    },
  );

  test.each([
    ['the runtime sets it', {}, false],
    ['the job sets it back', { 'muster/restart-scope': 'pod' }, true],
  ])(
    "a runtime's annotation is a default, which comes before the installation's: %s",
    (_, own, keepsPeer) => {
      const env = running({
        annotations: own,
        runtime: { metadata: { annotations }, replicatedJobs: [trainer(NEVER)] },
        options: { jobDefaults: { 'muster/restart-scope': 'pod' } },
      });
      const [peer] = env.uids('node-0-0');
      expect(fail(env, 'node-0-1').uids('node-0-0')[0] === peer).toBe(keepsPeer);
    },
  );
});

describe('muster/restart-strategy: in-place', () => {
  const annotations = { 'muster/restart-strategy': 'in-place' };
  const hasWrapper = (env, name) => env.pod(name).spec.initContainers?.length === 1;

  /** Answers for each wrapper that it has stopped. */
  function passBarrier(env) {
    const [{ key, target }] = env.sandbox.polls;
    env.sandbox.setPollResult(key, new Map(target.pods.map(({ uid }) => [uid, { event: 'Stopped' }])));
    return env.settle().wait(5);
  }

  test('keeps the ranks and the initializer, which needs no command', () => {
    const env = running({ annotations, runtime: { replicatedJobs: withInitializer() } })
      .exit(0, INITIALIZER)
      .run();
    expect([INITIALIZER, ...RANKS].map((name) => hasWrapper(env, name))).toEqual([false, true, true]);
    const before = env.uids(INITIALIZER, ...RANKS);
    passBarrier(env.crash('node-0-1', 1).wait(5));
    expect(env.uids(INITIALIZER, ...RANKS)).toEqual(before);
    expect(RANKS.map((name) => env.pod(name).metadata.annotations['muster/attempt'])).toEqual(['2', '2']);
  });

  test('replaces a launcher, but only once its nodes run the next attempt', () => {
    const replicatedJobs = [
      replicatedJob('node', { container: { command: ['sshd'] } }),
      replicatedJob('launcher', { step: 'trainer', dependsOn: [{ name: 'node', status: 'Ready' }] }),
    ];
    const env = running({ annotations, runtime: { mlPolicy: { mpi: {} }, replicatedJobs } }).run();
    const nodes = env.uids(...RANKS);
    env.exit(KILLED, 'launcher-0-0').wait(5);
    expect(env.pods).toEqual(RANKS);
    expect(passBarrier(env).pods).toEqual(['launcher-0-0', ...RANKS]);
    expect(env.uids(...RANKS)).toEqual(nodes);
  });

  test('a failed initializer is run again in a new pod', () => {
    const env = running({ annotations, runtime: { replicatedJobs: withInitializer() } });
    expect(fail(env, INITIALIZER).pods).toEqual([INITIALIZER]);
    expect(env.record.history).toMatchObject([{ recreatedBecause: 'only its initializers have started' }]);
  });
});
