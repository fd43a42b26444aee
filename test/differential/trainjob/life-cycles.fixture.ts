import type { Action } from './actions.fixture.ts';
import { replicated, trainerStep } from './manifests.fixture.ts';
import { scripted } from './scripted.fixture.ts';

const [run, suspend, resume, patch, finishDeletion, awaitEnd] = (
  ['run', 'suspend', 'resume', 'patch', 'finishDeletion', 'awaitEnd'] as const
).map((verb): Action => ({ verb })) as [Action, Action, Action, Action, Action, Action];
const on =
  (verb: 'runOnly' | 'succeed' | 'bind' | 'evict' | 'remove') =>
  (...names: string[]): Action => ({ verb, names });
const [runOnly, succeed, bind, evict, remove] = [
  on('runOnly'),
  on('succeed'),
  on('bind'),
  on('evict'),
  on('remove'),
];
const crash = (name: string, code = 1): Action => ({ verb: 'crash', names: [name], code });

const NEVER = { restartPolicy: 'Never' };
const TOLERANT = { ...NEVER, tolerations: [{ key: 'runtime', operator: 'Exists' }] };
const trainer = (job: object, pod: object = NEVER, more: object = {}) => trainerStep({ job, pod, ...more });
const only = (job: object, pod?: object) => ({ replicatedJobs: [trainer(job, pod)] });
const helper = (job: object = {}) =>
  replicated('helper', { replicas: 2, job: { parallelism: 2, ...job }, pod: NEVER });
const initializer = (job: object = {}) =>
  replicated('dataset-initializer', {
    step: 'dataset-initializer',
    container: { name: 'dataset-initializer' },
    job,
    pod: NEVER,
  });
const afterInitializer = (job: object = {}, pod: object = NEVER) =>
  trainer(job, pod, { dependsOn: [{ name: 'dataset-initializer', status: 'Complete' }] });
const onExit = (action: string, operator: string, ...values: number[]) => ({
  action,
  onExitCodes: { operator, values },
});
const ignoreDisruption = {
  action: 'Ignore',
  onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }],
};
const claim = (whenDeleted: string) => ({
  replicatedJobs: [trainerStep({ container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] } })],
  volumeClaimPolicies: [
    {
      templates: [
        {
          metadata: { name: 'data' },
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
        },
      ],
      retentionPolicy: { whenDeleted },
    },
  ],
});

const COMPLETE = 'AllJobsCompleted';
/** Long enough for the steps before it on a busy machine. */
const DEADLINE = 40;

export const lifeCycles = () =>
  scripted({
    'all-succeed': {
      jobSet: { replicatedJobs: [trainer({}), helper()] },
      actions: [
        runOnly('node-0-0', 'helper-1'),
        run,
        succeed('node-0-0', 'helper-0'),
        succeed('node'),
        succeed('helper'),
        suspend,
      ],
      outcome: COMPLETE,
    },
    'any-succeeds': {
      jobSet: { replicatedJobs: [trainer({}), helper()], successPolicy: { operator: 'Any' } },
      actions: [run, succeed('node-0-0', 'helper-0-1'), succeed('helper-1')],
      outcome: COMPLETE,
    },
    'target-succeeds': {
      jobSet: {
        replicatedJobs: [trainer({}), helper()],
        successPolicy: { operator: 'All', targetReplicatedJobs: ['node'] },
      },
      actions: [run, succeed('helper-0'), succeed('node')],
      outcome: COMPLETE,
    },
    'backoff-never': {
      jobSet: only({ backoffLimit: 2 }),
      actions: [run, crash('node-0-0'), run, crash('node-0-1'), run, crash('node-0-0'), suspend],
      outcome: 'FailedJobs',
    },
    'backoff-recovers': {
      jobSet: only({ backoffLimit: 1 }),
      actions: [run, succeed('node-0-1'), crash('node-0-0'), run, succeed('node')],
      outcome: COMPLETE,
    },
    'backoff-on-failure': {
      jobSet: only({ backoffLimit: 3 }, {}),
      actions: [run, crash('node-0-0'), crash('node-0-1'), crash('node-0-0')],
      outcome: 'FailedJobs',
    },
    'backoff-zero-on-failure': {
      jobSet: only({ backoffLimit: 0 }, {}),
      actions: [run, crash('node-0-0')],
      outcome: 'FailedJobs',
    },
    'backoff-per-job': {
      jobSet: { replicatedJobs: [trainer({}), helper({ backoffLimit: 1 })] },
      actions: [run, succeed('node'), crash('helper-0-0'), crash('helper-1-0'), run, crash('helper-1-1')],
      outcome: 'FailedJobs',
    },
    'eviction-counts': {
      jobSet: only({ backoffLimit: 1 }),
      actions: [run, evict('node-0-0'), run, evict('node-0-1')],
      outcome: 'FailedJobs',
    },
    'eviction-on-failure': {
      jobSet: only({ backoffLimit: 1 }, {}),
      actions: [run, evict('node-0-0'), run, evict('node-0-1')],
      outcome: 'FailedJobs',
    },
    'deletion-counts': {
      jobSet: only({ backoffLimit: 0 }),
      actions: [run, remove('node-0-0')],
      outcome: 'FailedJobs',
    },
    'pod-policy-fails': {
      jobSet: only({ podFailurePolicy: { rules: [onExit('FailJob', 'In', 42)] } }),
      actions: [run, crash('node-0-0'), run, crash('node-0-1', 42)],
      outcome: 'FailedJobs',
    },
    'pod-policy-ignores': {
      jobSet: only({
        backoffLimit: 0,
        podFailurePolicy: {
          rules: [ignoreDisruption, onExit('Count', 'In', 1), onExit('Ignore', 'NotIn', 2)],
        },
      }),
      actions: [run, evict('node-0-0'), run, crash('node-0-1', 3), run, crash('node-0-0', 1)],
      outcome: 'FailedJobs',
    },
    'max-restarts': {
      jobSet: { replicatedJobs: [trainer({ backoffLimit: 0 }), helper()], failurePolicy: { maxRestarts: 1 } },
      actions: [run, succeed('helper-0'), crash('node-0-0'), run, crash('node-0-1')],
      outcome: 'ReachedMaxRestarts',
    },
    'restart-resets-backoff': {
      jobSet: {
        ...only({ backoffLimit: 1 }),
        failurePolicy: { maxRestarts: 1, restartStrategy: 'BlockingRecreate' },
      },
      actions: [run, crash('node-0-0'), crash('node-0-1'), run, crash('node-0-0'), run, succeed('node')],
      outcome: COMPLETE,
    },
    'restart-on-failure': {
      jobSet: { ...only({ backoffLimit: 1 }, {}), failurePolicy: { maxRestarts: 1 } },
      actions: [run, crash('node-0-0'), run, crash('node-0-1')],
      outcome: 'ReachedMaxRestarts',
    },
    'restart-initializer': {
      jobSet: {
        replicatedJobs: [initializer(), afterInitializer({ backoffLimit: 0 })],
        failurePolicy: { maxRestarts: 1 },
      },
      actions: [
        succeed('dataset-initializer'),
        run,
        crash('node-0-0'),
        succeed('dataset-initializer'),
        succeed('node'),
      ],
      outcome: COMPLETE,
    },
    'rule-by-reason': {
      jobSet: {
        ...only({ backoffLimit: 0, podFailurePolicy: { rules: [onExit('FailJob', 'In', 42)] } }),
        failurePolicy: {
          maxRestarts: 5,
          rules: [{ name: 'fatal', action: 'FailJobSet', onJobFailureReasons: ['PodFailurePolicy'] }],
        },
      },
      actions: [run, crash('node-0-0'), run, crash('node-0-0', 42)],
      outcome: 'FailJobSetFailurePolicyAction',
    },
    'rule-by-message': {
      jobSet: {
        ...only({ podFailurePolicy: { rules: [onExit('FailJob', 'In', 42, 43)] } }),
        failurePolicy: {
          maxRestarts: 5,
          rules: [
            { name: 'fatal', action: 'FailJobSet', onJobFailureMessagePatterns: ['exit code 43 matching'] },
          ],
        },
      },
      actions: [run, crash('node-0-0', 42), run, crash('node-0-0', 43)],
      outcome: 'FailJobSetFailurePolicyAction',
    },
    'rule-by-target': {
      jobSet: {
        replicatedJobs: [trainer({ backoffLimit: 0 }), helper({ backoffLimit: 0 })],
        failurePolicy: {
          maxRestarts: 1,
          rules: [
            { name: 'free', action: 'RestartJobSetAndIgnoreMaxRestarts', targetReplicatedJobs: ['helper'] },
          ],
        },
      },
      actions: [run, crash('helper-1-0'), run, crash('node-0-0'), run, crash('node-0-0')],
      outcome: 'ReachedMaxRestarts',
    },
    'initializer-fails': {
      jobSet: { replicatedJobs: [initializer({ backoffLimit: 0 }), afterInitializer()] },
      actions: [run, crash('dataset-initializer')],
      outcome: 'FailedJobs',
    },
    'job-deadline': {
      jobSet: { replicatedJobs: [trainer({ activeDeadlineSeconds: DEADLINE }), helper()] },
      actions: [succeed('helper-0'), awaitEnd],
      outcome: 'FailedJobs',
    },
    'trainjob-deadline': {
      job: { activeDeadlineSeconds: DEADLINE },
      jobSet: claim('Delete'),
      actions: [succeed('node-0-0'), awaitEnd],
      outcome: 'DeadlineExceeded',
    },
    'suspended-deadline': {
      job: { activeDeadlineSeconds: 5, suspend: true },
      actions: [{ verb: 'wait', seconds: 6 }],
      outcome: 'no pods',
    },
    'admitted-twice': {
      job: { suspend: true },
      jobSet: only({}, TOLERANT),
      actions: [patch, resume, run, succeed('node-0-0'), suspend, patch, resume, run, succeed('node')],
      outcome: COMPLETE,
    },
    'admitted-with-steps': {
      job: { suspend: true },
      jobSet: { replicatedJobs: [initializer(), afterInitializer({}, TOLERANT)] },
      actions: [patch, resume, succeed('dataset-initializer'), succeed('node')],
      outcome: COMPLETE,
    },
    'patch-removed': {
      job: { suspend: true },
      actions: [patch, { verb: 'unpatch' }, resume],
      outcome: 'no pods',
    },
    'suspended-slowly': {
      actions: [bind('node'), run, suspend, finishDeletion, resume, run, succeed('node')],
      outcome: COMPLETE,
    },
    'suspended-after-initializer': {
      job: { suspend: true },
      jobSet: { replicatedJobs: [initializer(), afterInitializer({ backoffLimit: 0 })] },
      actions: [resume, succeed('dataset-initializer'), run, suspend, patch, resume, run, succeed('node')],
      outcome: COMPLETE,
    },
    'suspension-keeps-failures': {
      jobSet: only({ backoffLimit: 1 }),
      actions: [run, crash('node-0-0'), run, suspend, resume, run, crash('node-0-1')],
      outcome: 'FailedJobs',
    },
    'patched-while-running': { actions: [run, patch], outcome: 'refused patch' },
    'runtime-deleted': { actions: [run, { verb: 'deleteRuntime' }, suspend], outcome: 'refused suspend' },
    'ttl-after-success': {
      jobSet: { ...claim('Delete'), ttlSecondsAfterFinished: 0 },
      actions: [run, succeed('node'), { verb: 'wait', seconds: 2 }],
      outcome: COMPLETE,
    },
    'ttl-after-failure': {
      jobSet: { ...only({ backoffLimit: 0 }), ttlSecondsAfterFinished: 1 },
      actions: [run, crash('node-0-0'), { verb: 'wait', seconds: 2 }],
      outcome: 'pods',
    },
    'claim-suspended': {
      jobSet: {
        ...claim('Delete'),
        volumeClaimPolicies: claim('Delete').volumeClaimPolicies.map(({ templates }) => ({ templates })),
      },
      actions: [run, suspend],
      outcome: 'pods',
    },
    'claim-deleted': { jobSet: claim('Delete'), actions: [run, { verb: 'delete' }], outcome: 'gone' },
    'claim-retained': { jobSet: claim('Retain'), actions: [run, { verb: 'delete' }], outcome: 'gone' },
    'left-to-multikueue': { job: { managedBy: 'kueue.x-k8s.io/multikueue' }, outcome: 'no pods' },
  });

/** With these, Muster fails a job whose pods have not started after a second, and Trainer does not. */
export const INJECTED_FLAGS = ['--job-default=startup-deadline=1s', '--job-default=backoff-limit=0'];

export const injectedCases = () =>
  scripted({ injected: { actions: [{ verb: 'wait', seconds: 5 }], outcome: 'pods' } });
