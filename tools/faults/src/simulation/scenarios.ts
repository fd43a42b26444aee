import { Nodes } from '@muster/kube-client';
import { shuffleController } from '@muster/rss-controller';
import { frameworks, trainingJobControllers } from '@muster/training-job-controller';
import { NODE } from '../env/env.ts';
import { ShuffleServices } from '../shuffle/service.ts';
import { ShuffleWorkload } from '../shuffle/workload.ts';
import { JOB_KINDS } from '../training/jobs.ts';
import { TrainingWorkload } from '../training/workload.ts';
import type { Scenario } from './simulate.ts';
import { runWorkloadControllers } from './workload-controllers.ts';

const NAMESPACE = 'work';

const training: Scenario = (env) => {
  const jobKind = env.random.pick(JOB_KINDS);
  const chosen = frameworks.filter(({ kind }) => kind === jobKind.kind);
  // A small limit spreads the writes over several reconciles, as happens with a large job.
  const writesPerReconcile = env.random.pick([1, 2, 500, 500]);
  return {
    workload: new TrainingWorkload(env, jobKind, NAMESPACE),
    controllers: () => trainingJobControllers(chosen, { writesPerReconcile }),
    watched: ['pods', 'pods', 'pods', jobKind.resource.plural, jobKind.resource.plural, 'services'],
  };
};

const shuffle: Scenario = (env, api) => {
  const system = api.client('system:kube-controller-manager');
  api.cluster.create(Nodes, { metadata: { name: NODE } });
  api.guardShuffleServers();
  runWorkloadControllers(env, system, NAMESPACE);
  const { plural } = ShuffleServices;
  return {
    workload: new ShuffleWorkload(env, NAMESPACE),
    controllers: () => [shuffleController()],
    watched: ['pods', 'pods', plural, plural, 'statefulsets', 'configmaps', 'deployments', 'services'],
  };
};

export const SCENARIOS = { training, shuffle };
