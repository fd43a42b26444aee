import { flag, type FlagValues, type Setup, type SetupContext } from '@muster/controller-runtime';
import { validateRuntime, validateTrainJob } from '@muster/crd-schema';
import {
  engineFlags,
  engineSettings,
  namespaceDefaultsController,
  workersOf,
} from '@muster/training-job-controller/engine';
import { trainJobController } from './controller.ts';
import { runtimeControllers } from './runtimes/controllers.ts';

export const trainJobFlags = {
  ...engineFlags,
  'leader-election-id': flag.string({
    help: 'The name of the Lease for --leader-elect.',
    placeholder: 'name',
    default: 'trainjob-operator.muster',
  }),
};

export type TrainJobFlags = FlagValues<typeof trainJobFlags>;

/** What to run, from the flags and the environment. */
export function setUpTrainJobs(flags: TrainJobFlags, context: SetupContext): Setup {
  const settings = engineSettings(flags);
  const election = {
    name: flags['leader-election-id'],
    namespace: context.ownNamespace || 'kubeflow-system',
  };
  // A kind's schema is built on first use. Using it here spares the first job that delay.
  validateTrainJob({}, { stored: true });
  validateRuntime({}, { stored: true });
  return {
    controllers: [
      trainJobController(settings),
      ...runtimeControllers(flags.namespace),
      ...(settings.readsNamespaceDefaults ? [namespaceDefaultsController()] : []),
    ],
    namespace: flags.namespace || undefined,
    workers: workersOf(flags, context),
    election: flags['leader-elect'] ? election : undefined,
  };
}
