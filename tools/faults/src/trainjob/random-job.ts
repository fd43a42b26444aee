import {
  type JobSetSpec,
  type ReplicatedJobSpec,
  type RuntimeObject,
  STEP_LABEL,
  TRAINER_V1ALPHA1,
  type TrainJobObject,
} from '@muster/crd-schema';
import { nodeOf } from '../env/env.ts';
import type { Random } from '../env/random.ts';
import type { SchedulerName } from '../training/gang-scheduler.ts';
import { JOB } from '../training/jobs.ts';
import { SWITCHED_ANNOTATIONS } from '../training/random-job.ts';

export const RUNTIME = 'runtime';
export const FATAL_EXIT_CODE = 1;

const POD_FAILURE_POLICY = {
  rules: [
    { action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] },
    { action: 'FailJob', onExitCodes: { operator: 'In', values: [FATAL_EXIT_CODE] } },
  ],
};

/** Each has an effect only on a job that restarts as a whole, which it then does for all of its life. */
const OF_WHOLE_JOB = [...SWITCHED_ANNOTATIONS, ['muster/backoff-limit', '2', 0.3]] as const;
const OF_ANY_JOB = [
  ['muster/clean-pod-policy', 'All', 0.15],
  ['muster/ttl-after-finished', '3s', 0.1],
] as const;

/** What a job may have, with the share of jobs that have it. The run counts each under this name. */
const FEATURES = {
  'a dataset initializer': 0.5,
  'a model initializer': 0.2,
  'replicas above 1': 0.3,
  'a step after the trainer': 0.15,
  MPI: 0.15,
  'a claim': 0.2,
  'a successPolicy': 0.4,
  'a failurePolicy': 0.5,
  'a podFailurePolicy': 0.3,
  "a replicated job's deadline": 0.08,
  "the runtime's time to live": 0.15,
  'a deadline': 0.15,
  'whole-job restarts': 0.45,
  "the runtime's defaults": 0.3,
  'a start in suspension': 0.15,
};
type Feature = keyof typeof FEATURES;

export interface JobSetup {
  readonly namespace: string;
  readonly scheduler?: SchedulerName | undefined;
  /** The key of an annotation that the job always has, if it is one that these jobs can have. */
  readonly annotation?: string | undefined;
}

/** No more than five of the job's pods run at once. */
export function randomTrainJob(
  random: Random,
  setup: JobSetup,
): { job: TrainJobObject; runtime: RuntimeObject; features: string[] } {
  const { namespace, scheduler, annotation } = setup;
  const features = new Set(
    Object.entries(FEATURES).flatMap(([name, share]) => (random.chance(share) ? [name as Feature] : [])),
  );
  if (OF_WHOLE_JOB.some(([key]) => key === annotation)) features.add('whole-job restarts');
  // The trainer would be outside the gang, since it is awaited as Complete.
  if (scheduler || features.has('MPI')) features.delete('a step after the trainer');
  if (features.has('MPI')) features.delete('replicas above 1');

  const isWhole = features.has('whole-job restarts');
  const annotations = Object.fromEntries(
    [...OF_ANY_JOB, ...(isWhole ? OF_WHOLE_JOB : [])].flatMap(([key, value, share]) =>
      random.chance(share) || key === annotation ? [[key, value]] : [],
    ),
  );
  const scope: Record<string, string> = isWhole ? { 'muster/restart-scope': 'job' } : {};
  const isDefault = features.has("the runtime's defaults");
  const numNodes = random.between(1, 3);
  return {
    features: [...features, ...Object.keys(annotations)],
    runtime: {
      apiVersion: TRAINER_V1ALPHA1,
      kind: 'TrainingRuntime',
      metadata: { namespace, name: RUNTIME, annotations: isDefault ? scope : {} },
      spec: {
        mlPolicy: features.has('MPI') ? { mpi: {} } : { torch: {} },
        ...(scheduler && {
          podGroupPolicy: scheduler === 'volcano' ? { volcano: {} } : { coscheduling: {} },
        }),
        template: {
          spec: {
            replicatedJobs: replicatedJobs(random, features, setup, numNodes),
            ...policies(random, features),
          },
        },
      },
    },
    job: {
      apiVersion: TRAINER_V1ALPHA1,
      kind: 'TrainJob',
      metadata: { namespace, name: JOB, annotations: { ...annotations, ...(!isDefault && scope) } },
      spec: {
        runtimeRef: { kind: 'TrainingRuntime', name: RUNTIME },
        trainer: { numNodes },
        suspend: features.has('a start in suspension'),
        ...(features.has('a deadline') && { activeDeadlineSeconds: random.pick([10, 30]) }),
      },
    },
  };
}

function replicatedJobs(
  random: Random,
  features: ReadonlySet<Feature>,
  { namespace, scheduler }: JobSetup,
  numNodes: number,
): ReplicatedJobSpec[] {
  const hasPodFailurePolicy = features.has('a podFailurePolicy');
  const restartPolicy = hasPodFailurePolicy ? 'Never' : random.pick(['Never', 'OnFailure']);
  const command = random.chance(0.9) ? ['train'] : undefined;
  const build = (
    name: string,
    step: string | undefined,
    fields: Partial<ReplicatedJobSpec> = {},
    job: object = {},
  ): ReplicatedJobSpec => {
    const isInitializer = name.endsWith('-initializer');
    const volumeMounts = features.has('a claim') ? [{ name: 'data', mountPath: '/data' }] : undefined;
    const containers = [{ name: isInitializer ? name : 'node', image: 'version:0', command, volumeMounts }];
    // The pods of a gang are placed by its scheduler. All others name their node, so that they are deleted gracefully.
    const placement =
      scheduler && !isInitializer ? { schedulerName: scheduler } : { nodeName: nodeOf(namespace) };
    return {
      name,
      ...fields,
      template: {
        ...(step && { metadata: { labels: { [STEP_LABEL]: step } } }),
        spec: {
          ...job,
          ...(random.chance(0.6) && { backoffLimit: random.between(0, 2) }),
          ...(hasPodFailurePolicy && { podFailurePolicy: POD_FAILURE_POLICY }),
          template: { spec: { ...placement, restartPolicy, containers } },
        },
      },
    };
  };

  const initializers = (['dataset', 'model'] as const)
    .filter((each) => features.has(`a ${each} initializer`))
    .map((each) => `${each}-initializer`);
  const prepared = initializers.map((name) => ({ name, status: 'Complete' }) as const);
  const after = (...dependsOn: NonNullable<ReplicatedJobSpec['dependsOn']>) =>
    dependsOn.length > 0 ? { dependsOn } : {};
  const deadline = features.has("a replicated job's deadline") ? { activeDeadlineSeconds: 20 } : {};
  const first = initializers.map((name) => build(name, name));
  if (features.has('MPI'))
    return [
      ...first,
      build('node', undefined, after(...prepared)),
      build('launcher', 'trainer', after({ name: 'node', status: 'Ready' }), deadline),
    ];

  const hasServers = features.has('replicas above 1');
  const served = hasServers && random.chance(0.6) ? [{ name: 'server', status: 'Ready' } as const] : [];
  return [
    ...first,
    ...(hasServers
      ? [
          build(
            'server',
            undefined,
            { replicas: 2, ...after(...prepared) },
            { parallelism: numNodes === 1 ? 2 : 1 },
          ),
        ]
      : []),
    build('node', 'trainer', after(...prepared, ...served), deadline),
    ...(features.has('a step after the trainer')
      ? [build('evaluate', undefined, after({ name: 'node', status: 'Complete' }))]
      : []),
  ];
}

function policies(random: Random, features: ReadonlySet<Feature>): JobSetSpec {
  const targets = features.has('MPI')
    ? ['launcher']
    : features.has('replicas above 1') && random.chance(0.5)
      ? ['server']
      : ['node'];
  const rules: NonNullable<JobSetSpec['failurePolicy']>['rules'] = [
    { name: 'fatal', action: 'FailJobSet', onJobFailureMessagePatterns: [`exit code ${FATAL_EXIT_CODE}\\b`] },
    // Not for a deadline, or the job would rightly restart for ever.
    {
      name: 'free',
      action: 'RestartJobSetAndIgnoreMaxRestarts',
      onJobFailureReasons: ['BackoffLimitExceeded'],
    },
  ];
  return {
    ...((features.has('a successPolicy') || features.has('MPI')) && {
      successPolicy: { operator: random.pick(['All', 'Any'] as const), targetReplicatedJobs: targets },
    }),
    ...(features.has('a failurePolicy') && {
      failurePolicy: { maxRestarts: random.between(0, 2), rules: rules.filter(() => random.chance(0.3)) },
    }),
    ...(features.has('a claim') && {
      volumeClaimPolicies: [{ templates: [{ metadata: { name: 'data' }, spec: {} }] }],
    }),
    ...(features.has("the runtime's time to live") && { ttlSecondsAfterFinished: random.between(0, 5) }),
  };
}
