import { expect, it } from '@jest/globals';
import { validateRuntime, validateTrainJob } from '../index.ts';
import { corruptions, jobOf, JOBS, mpiRuntime, replicated, runtimeOf, trainer } from './trainjobs.fixture.ts';

const SET = 'spec.template.spec';
const JOB = `${JOBS}[0].template.spec`;
const POD = `${JOB}.template.spec`;
const RULE = `${SET}.failurePolicy.rules[0]`;
const POD_RULE = `${JOB}.podFailurePolicy.rules[0]`;
const CLAIM = `${SET}.volumeClaimPolicies[0].templates`;

const withTrainer = (fields) => ({ jobs: [trainer(fields)] });
const withRule = (rule) => ({
  jobSet: { failurePolicy: { rules: [{ name: 'a', action: 'FailJobSet', ...rule }] } },
});
const withPatterns = (...onJobFailureMessagePatterns) => withRule({ onJobFailureMessagePatterns });
const exits = (more = {}) => ({ action: 'FailJob', onExitCodes: { operator: 'In', values: [1], ...more } });
const withPodRule = (rule, restartPolicy = 'Never') =>
  withTrainer({ job: { podFailurePolicy: { rules: [rule] } }, pod: { restartPolicy } });
const claimSpec = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };
const withClaims = (...names) => ({
  jobSet: {
    volumeClaimPolicies: [{ templates: names.map((name) => ({ metadata: { name }, spec: claimSpec })) }],
  },
});
const inject = (jobName, name) => ({
  mlPolicy: { torch: { envInjection: { targets: [{ jobName, containerNames: [name] }] } } },
});
const after = (name) => ({ dependsOn: [{ name, status: 'Complete' }] });
const annotated = (annotations) => ({ metadata: { annotations } });
const found = (runtime, options = {}) =>
  validateRuntime(runtime, options).errors.map(({ type, path }) => [type, path]);

const complete = runtimeOf({
  ...inject('data', 'proxy'),
  ...annotated({
    'muster/backoff-limit': '3',
    'muster/failure-rules': '[{action: Fail, replicaTypes: [data]}]',
  }),
  podGroupPolicy: { volcano: {} },
  jobs: [
    replicated('data', { replicas: 2, pod: { initContainers: [{ name: 'proxy', image: 'a' }] } }),
    trainer({
      ...after('data'),
      job: {
        podFailurePolicy: {
          rules: [exits({ containerName: 'node' }), { action: 'Ignore', onPodConditions: [{ type: 'A' }] }],
        },
      },
      pod: { restartPolicy: 'Never' },
      container: { volumeMounts: [{ name: 'cache', mountPath: '/cache' }] },
    }),
  ],
  jobSet: {
    ...withClaims('cache').jobSet,
    ...withRule({
      onJobFailureMessagePatterns: ['(?i)exit code \\pN+'],
      onJobFailureReasons: ['PodFailurePolicy'],
    }).jobSet,
    successPolicy: { operator: 'Any', targetReplicatedJobs: ['node'] },
    coordinator: { replicatedJob: 'data', jobIndex: 1 },
    network: { subdomain: 'peers' },
  },
});

it('has nothing to say about a runtime that uses every supported feature', () =>
  expect(validateRuntime(complete)).toEqual({ errors: [], warnings: [] }));

const exclusive = { 'alpha.jobset.sigs.k8s.io/exclusive-topology': 'rack' };
it.each([
  [{ mlPolicy: { flux: {} } }, 'spec.mlPolicy.flux'],
  [{ template: annotated(exclusive) }, `spec.template.metadata.annotations[${Object.keys(exclusive)}]`],
  [{ jobSet: { managedBy: 'example.com/a' } }, `${SET}.managedBy`],
  [
    { jobSet: { failurePolicy: { restartStrategy: 'InPlaceRestart' } } },
    `${SET}.failurePolicy.restartStrategy`,
  ],
  [withRule({ action: 'RestartJob' }), `${RULE}.action`],
  [withRule({ action: 'RestartJobAndIgnoreMaxRestarts' }), `${RULE}.action`],
  [withTrainer({ job: { completionMode: 'NonIndexed' } }), `${JOB}.completionMode`],
  [withTrainer({ job: { successPolicy: { rules: [] } } }), `${JOB}.successPolicy`],
  [withTrainer({ job: { backoffLimitPerIndex: 0 } }), `${JOB}.backoffLimitPerIndex`],
  [withTrainer({ job: { maxFailedIndexes: 1 } }), `${JOB}.maxFailedIndexes`],
  [withTrainer({ job: { managedBy: 'example.com/a' } }), `${JOB}.managedBy`],
  [withPodRule({ ...exits(), action: 'FailIndex' }), `${POD_RULE}.action`],
])('refuses an unsupported feature by name (%#)', (fields, path) =>
  expect(found(runtimeOf(fields), { stored: true })).toEqual([['Forbidden', path]]),
);

it.each([
  ['no replicated job', { jobs: [] }, JOBS],
  ['101 replicated jobs', { jobs: Array.from({ length: 101 }, (_, at) => replicated(`r${at}`)) }, JOBS],
  ['a repeated name', { jobs: [trainer(), replicated('node')] }, `${JOBS}[1]`],
  ['a name that no pod can have', { jobs: [replicated('Node')] }, `${JOBS}[0].name`],
  ['a bad group name', withTrainer({ groupName: '1' }), `${JOBS}[0].groupName`],
  ['two replicas of a step', withTrainer({ replicas: 2 }), `${JOBS}[0].replicas`],
  ['a step without its container', withTrainer({ container: { name: 'main' } }), `${POD}.containers`],
  [
    'a container without an image',
    { jobs: [replicated('a', { container: { image: '' } })] },
    `${POD}.containers[0].image`,
  ],
  ['a dependency on itself', withTrainer(after('node')), `${JOBS}[0].dependsOn[0].name`],
  [
    'a dependency on a later job',
    { jobs: [trainer(after('a')), replicated('a')] },
    `${JOBS}[0].dependsOn[0].name`,
  ],
  ['no pods', { jobs: [replicated('a', { job: { parallelism: 0 } })] }, `${JOB}.parallelism`],
  ['too many pods', { jobs: [replicated('a', { replicas: 201, job: { parallelism: 100 } })] }, JOBS],
  ['a negative backoffLimit', withTrainer({ job: { backoffLimit: -1 } }), `${JOB}.backoffLimit`],
  ['restartPolicy Always', withTrainer({ pod: { restartPolicy: 'Always' } }), `${POD}.restartPolicy`],
  ['a podFailurePolicy without Never', withPodRule(exits(), ''), `${POD}.restartPolicy`],
  ['a pod rule with no requirement', withPodRule({ action: 'Count' }), POD_RULE],
  ['a pod rule with an unknown action', withPodRule({ ...exits(), action: 'Retry' }), `${POD_RULE}.action`],
  ['a pod rule on exit code 0', withPodRule(exits({ values: [0] })), `${POD_RULE}.onExitCodes.values`],
  [
    'a pod rule on an unknown container',
    withPodRule(exits({ containerName: 'a' })),
    `${POD_RULE}.onExitCodes.containerName`,
  ],
  ['a rule with a bad name', withRule({ name: 'a-b' }), `${RULE}.name`],
  [
    'a rule with an unknown target',
    withRule({ targetReplicatedJobs: ['a'] }),
    `${RULE}.targetReplicatedJobs[0]`,
  ],
  [
    'a rule with an unknown reason',
    withRule({ onJobFailureReasons: ['OOMKilled'] }),
    `${RULE}.onJobFailureReasons[0]`,
  ],
  [
    'a pattern that only JavaScript has',
    withPatterns('a', '(?=a)'),
    `${RULE}.onJobFailureMessagePatterns[1]`,
  ],
  [
    'a pattern that is too costly',
    withPatterns('.{1000}'.repeat(9)),
    `${RULE}.onJobFailureMessagePatterns[0]`,
  ],
  ['too many patterns', withPatterns(...'a'.repeat(33)), `${SET}.failurePolicy.rules`],
  [
    'an unknown success target',
    { jobSet: { successPolicy: { operator: 'All', targetReplicatedJobs: ['a'] } } },
    `${SET}.successPolicy.targetReplicatedJobs[0]`,
  ],
  [
    'an unknown coordinator',
    { jobSet: { coordinator: { replicatedJob: 'a' } } },
    `${SET}.coordinator.replicatedJob`,
  ],
  [
    'a coordinator past the replicas',
    { jobSet: { coordinator: { replicatedJob: 'node', jobIndex: 1 } } },
    `${SET}.coordinator.jobIndex`,
  ],
  ['a subdomain with a dot', { jobSet: { network: { subdomain: 'a.b' } } }, `${SET}.network.subdomain`],
  ['two claims of one name', withClaims('a', 'a'), `${CLAIM}[1].metadata.name`],
  ['a claim without a name', withClaims(undefined), `${CLAIM}[0].metadata.name`],
  [
    'a volume named as a claim',
    { ...withClaims('a'), ...withTrainer({ pod: { volumes: [{ name: 'a' }] } }) },
    `${POD}.volumes[0].name`,
  ],
  [
    'variables for an unknown job',
    inject('a', 'proxy'),
    'spec.mlPolicy.torch.envInjection.targets[0].jobName',
  ],
  [
    'variables for an unknown container',
    inject('node', 'proxy'),
    'spec.mlPolicy.torch.envInjection.targets[0].containerNames[0]',
  ],
  [
    'an empty Volcano queue',
    { podGroupPolicy: { volcano: {} }, template: annotated({ 'scheduling.volcano.sh/queue-name': '' }) },
    'spec.template.metadata.annotations[scheduling.volcano.sh/queue-name]',
  ],
  [
    'a bad default',
    annotated({ 'muster/backoff-limit': 'many' }),
    'metadata.annotations[muster/backoff-limit]',
  ],
  [
    'a restart request',
    annotated({ 'muster/restart-requested': '1' }),
    'metadata.annotations[muster/restart-requested]',
  ],
])('refuses %s, stored or not, and only when it is new', (_, fields, path) => {
  const runtime = runtimeOf(fields);
  for (const stored of [false, true])
    expect(found(runtime, { stored })).toEqual([[expect.not.stringMatching('Forbidden'), path]]);
  expect(found(runtime, { previous: runtime })).toEqual([]);
});

it("skips the rules for steps under Trainer's label", () => {
  const labels = { 'trainer.kubeflow.org/webhook-validation': 'disabled' };
  expect(found(runtimeOf({ ...withTrainer({ replicas: 2 }), metadata: { labels } }))).toEqual([]);
});

it('reports what would get a pod or a claim refused apart from errors, and knows the volumes that are added', () => {
  const volumeMounts = ['mpi-ssh-auth', 'cache', 'other'].map((name) => ({ name, mountPath: `/${name}` }));
  const jobSet = {
    volumeClaimPolicies: [
      { templates: [{ metadata: { name: 'cache' }, spec: { ...claimSpec, accessModes: [] } }] },
    ],
  };
  const { errors, podErrors } = validateRuntime(
    runtimeOf({ mlPolicy: { mpi: {} }, jobSet, ...withTrainer({ container: { volumeMounts } }) }),
  );
  expect(errors).toEqual([]);
  expect(podErrors.map(({ path }) => path)).toEqual([
    `${POD}.containers[0].volumeMounts[2].name`,
    `${CLAIM}[0].spec.accessModes`,
  ]);
});

it.each([
  [mpiRuntime({}, 2), 'number of launchers'],
  [runtimeOf({ metadata: { labels: { 'trainer.kubeflow.org/support': 'deprecated' } } }), 'deprecated'],
  [runtimeOf({ jobs: [replicated('node')] }), 'no replicated job is the trainer'],
  [runtimeOf({ jobSet: { network: { enableDNSHostnames: false } } }), 'do not resolve'],
  [runtimeOf({ podGroupPolicy: { volcano: {}, coscheduling: {} } }), 'beside coscheduling'],
  [runtimeOf({ template: annotated({ 'muster/restart-scope': 'job' }) }), "runtime's own metadata"],
  [runtimeOf(annotated({ 'muster/services': 'per-job' })), 'no effect on a TrainJob'],
])('warns (%#)', (runtime, words) =>
  expect(validateRuntime(runtime)).toEqual({ errors: [], warnings: [expect.stringContaining(words)] }),
);

it('never throws, whichever field of a runtime is missing or of another type', () => {
  const job = jobOf({ trainer: { command: ['tune', 'run'], numNodes: 2 }, initializer: { model: {} } });
  const all = [null, 7, ...corruptions(complete)];
  const refused = all.filter((runtime) => {
    validateTrainJob(job, { runtime });
    return validateRuntime(runtime).errors.length > 0;
  });
  expect(refused.length).toBeGreaterThan(all.length / 2);
});
