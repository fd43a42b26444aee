import { shuffleController } from '@muster/rss-controller';
import { frameworks, trainingJobControllers } from '@muster/training-job-controller';
import { guardServers } from '../memory/admission.ts';
import { memoryClient } from '../memory/client.ts';
import { runWorkloadControllers } from '../memory/workload-controllers.ts';
import { ShuffleServices } from '../shuffle/service.ts';
import { ShuffleWorkload } from '../shuffle/workload.ts';
import { NODE, Nodes } from '../stage/stage.ts';
import { SHAPES } from '../training/jobs.ts';
import { TrainingWorkload } from '../training/workload.ts';
import type { Subject } from './simulate.ts';

const NAMESPACE = 'work';

const training: Subject = (stage) => {
  const shape = stage.dice.pick(SHAPES);
  const chosen = frameworks.filter(({ kind }) => kind === shape.kind);
  // A small limit splits the work into passes, as the size of a large job does.
  const writesPerPass = stage.dice.pick([1, 2, 500, 500]);
  return {
    workload: new TrainingWorkload(stage, shape, NAMESPACE),
    controllers: () => trainingJobControllers(chosen, { writesPerPass }),
    watched: ['pods', 'pods', 'pods', shape.resource.plural, shape.resource.plural, 'services'],
  };
};

const shuffle: Subject = (stage, api) => {
  const system = memoryClient(api, 'system:kube-controller-manager');
  api.create(Nodes, { metadata: { name: NODE } });
  guardServers(stage, api);
  runWorkloadControllers(stage, system, NAMESPACE);
  const { plural } = ShuffleServices;
  return {
    workload: new ShuffleWorkload(stage, NAMESPACE),
    controllers: () => [shuffleController()],
    watched: ['pods', 'pods', plural, plural, 'statefulsets', 'configmaps', 'deployments', 'services'],
  };
};

export const SUBJECTS = { training, shuffle };
