import { shuffleController } from '@muster/rss-controller';
import { frameworks, trainingJobControllers } from '@muster/training-job-controller';
import { runtimeControllers, trainJobController } from '@muster/trainjob-controller';
import { ShuffleServices } from '../shuffle/service.ts';
import { type ShuffleTimes, ShuffleWorkload } from '../shuffle/workload.ts';
import { JOB_KINDS, UNUSED_KIND } from '../training/jobs.ts';
import { TrainingWorkload } from '../training/workload.ts';
import { TrainJobWorkload } from '../trainjob/workload.ts';
import { OPERATOR } from './api-server.ts';
import type { Scenario } from './simulate.ts';
import { runWorkloadControllers } from './workload-controllers.ts';

const NAMESPACE = 'work';

const training: Scenario = (env, _, { annotation }) => {
  const { random } = env;
  const jobKind = random.pick(JOB_KINDS);
  const unused = random.chance(0.3) ? UNUSED_KIND : undefined;
  const scheduler = random.chance(0.3)
    ? random.pick(['volcano', 'volcano', 'scheduler-plugins'] as const)
    : undefined;
  const chosen = frameworks.filter(({ kind }) => kind === jobKind.kind || kind === unused?.kind);
  // A small limit spreads the writes over several reconciles, as happens with a large job.
  const writesPerReconcile = random.pick([1, 2, 500, 500]);
  const keepsFailureLogs = random.chance(0.8);
  const operator = { user: OPERATOR, unusedKind: unused?.resource };
  const { plural } = jobKind.resource;
  return {
    workload: new TrainingWorkload(env, { jobKind, namespace: NAMESPACE, operator, scheduler, annotation }),
    controllers: () =>
      trainingJobControllers(chosen, {
        writesPerReconcile,
        keepsFailureLogs,
        gangScheduler: scheduler ?? '',
        optional: true,
      }),
    watched: [
      'pods',
      'pods',
      'pods',
      plural,
      plural,
      jobKind.kind.hasServices ? 'services' : 'configmaps',
      ...(scheduler ? ['podgroups'] : []),
    ],
  };
};

const trainjob: Scenario = (env, _, { annotation }) => {
  const { random } = env;
  const scheduler = random.chance(0.2) ? random.pick(['volcano', 'scheduler-plugins'] as const) : undefined;
  const writesPerReconcile = random.pick([1, 2, 500, 500]);
  const keepsFailureLogs = random.chance(0.8);
  return {
    workload: new TrainJobWorkload(env, {
      namespace: NAMESPACE,
      operator: { user: OPERATOR },
      scheduler,
      annotation,
    }),
    controllers: () => [
      trainJobController({ writesPerReconcile, keepsFailureLogs }),
      ...runtimeControllers(),
    ],
    watched: [
      'pods',
      'pods',
      'pods',
      'trainjobs',
      'trainjobs',
      'configmaps',
      'services',
      'trainingruntimes',
      ...(scheduler ? ['podgroups'] : []),
    ],
  };
};

/** With an expiry above Uniffle's default of 60 s, and applications that outlast the default's quiet period. */
const LONG_TIMES: ShuffleTimes = { expiriesMs: [4000, 20_000, 120_000], longestApplicationMs: 90_000 };

const shuffle: Scenario = (env, api) => {
  api.guardShuffleServers();
  runWorkloadControllers(env, api.client('system:kube-controller-manager'), NAMESPACE);
  const { plural } = ShuffleServices;
  return {
    workload: new ShuffleWorkload(
      env,
      NAMESPACE,
      { user: OPERATOR },
      env.random.chance(0.5) ? LONG_TIMES : undefined,
    ),
    controllers: () => [shuffleController()],
    watched: ['pods', 'pods', plural, plural, 'statefulsets', 'configmaps', 'deployments', 'services'],
  };
};

export const SCENARIOS = { training, trainjob, shuffle };
