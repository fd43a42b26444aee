import { readFileSync } from 'node:fs';
import { flag, type FlagValues, type Setup, type SetupContext, UsageError } from '@muster/controller-runtime';
import { decodeText } from '@muster/kube-client';
import { validateJob } from '@muster/crd-schema';
import { trainingJobControllers } from './controller.ts';
import { namespaceDefaultsController } from './defaults/namespaces.ts';
import { engineFlags, engineSettings, workersOf } from './engine-flags.ts';
import { frameworks, frameworkVersions, mpiV2beta1 } from './frameworks/all.ts';
import { InitTemplateError, parseInitTemplate } from './frameworks/pytorch/init-template.ts';
import { withMpiStartChecks } from './mpi-start-checks.ts';
import { defaultSettings, type Settings } from './settings.ts';

const DEFAULT_TEMPLATE_FILE = '/etc/config/initContainer.yaml';
const LARGEST_TEMPLATE_BYTES = 1 << 20;

/** It includes every flag of Kubeflow's operator, so that the arguments in that operator's Deployment work unchanged. */
export const trainingFlags = {
  ...engineFlags,
  'enable-scheme': flag.list({
    help: 'Run only this kind. By default every kind whose CRD is installed is run.',
    placeholder: 'kind',
    choices: frameworks.map(({ kind }) => kind.kind),
  }),
  'leader-election-id': flag.string({
    help: 'The name of the Lease for --leader-elect.',
    placeholder: 'name',
    default: '1ca428e5.training-operator.kubeflow.org',
  }),
  'gang-scheduler-name': flag.string({
    help: 'Schedule every job as a gang: volcano, or the name of a scheduler-plugins scheduler.',
    placeholder: 'name',
  }),
  'pytorch-init-container-image': flag.string({
    help: 'The image in which PyTorch workers wait for their master.',
    placeholder: 'image',
    default: defaultSettings.pytorchInitImage,
  }),
  'pytorch-init-container-template-file': flag.string({
    help: 'A YAML list of containers that replaces that init container, if the file can be read.',
    placeholder: 'file',
    default: DEFAULT_TEMPLATE_FILE,
  }),
  'pytorch-init-container-max-tries': flag.integer({
    help: 'How often a worker looks for its master, 2 s apart.',
    min: 1,
    default: defaultSettings.pytorchInitMaxTries,
  }),
  'mpi-kubectl-delivery-image': flag.string({
    help: 'The image that gives MPI launchers kubectl. It needs sh, and kubectl on its PATH.',
    placeholder: 'image',
    default: defaultSettings.kubectlDeliveryImage,
  }),
  'mpi-job-version': flag.choice({
    help: 'Run MPIJobs only if the cluster serves this version. By default it is whichever is installed, unless mpi-operator runs.',
    placeholder: 'version',
    choices: ['v1', 'v2beta1'],
  }),
  'gang-scheduling': flag.string({
    help: 'Replaces --gang-scheduler-name for MPIJob v2beta1. Empty turns gang scheduling off for it.',
    placeholder: 'name',
  }),
  'cluster-domain': flag.string({
    help: "The cluster's DNS domain, for the hostfile of an MPIJob v2beta1. By default it is CUSTOM_CLUSTER_DOMAIN.",
    placeholder: 'domain',
  }),
  'webhook-server-port': flag.ignored(),
  'webhook-service-name': flag.ignored(),
  'webhook-secret-name': flag.ignored(),
};

export type TrainingFlags = FlagValues<typeof trainingFlags>;

/** What to run, from the flags and the environment. */
export function setUpTraining(flags: TrainingFlags, context: SetupContext): Setup {
  const { env, ownNamespace } = context;
  const enabled = flags['enable-scheme'];
  const settings: Settings = {
    clusterDomain: env.CUSTOM_CLUSTER_DOMAIN ?? '',
    gangScheduler: flags['gang-scheduler-name'] ?? '',
    pytorchInitImage: flags['pytorch-init-container-image'],
    pytorchInitMaxTries: flags['pytorch-init-container-max-tries'],
    kubectlDeliveryImage: flags['mpi-kubectl-delivery-image'],
    ...engineSettings(flags),
  };
  const pytorchInitContainers = readInitTemplate(
    flags['pytorch-init-container-template-file'],
    settings,
    context,
  );
  const election = {
    name: flags['leader-election-id'],
    namespace: env.MY_POD_NAMESPACE || ownNamespace || 'kubeflow',
  };

  const mpiVersion = flags['mpi-job-version'];
  const chosen = frameworkVersions
    .filter(({ kind }) => enabled?.includes(kind.kind) ?? true)
    .filter(
      ({ kind }) => kind.kind !== 'MPIJob' || !mpiVersion || kind.apiVersion.endsWith(`/${mpiVersion}`),
    );
  const options = { ...settings, pytorchInitContainers, optional: enabled === undefined };
  const jobControllers = [
    ...trainingJobControllers(
      chosen.filter((each) => each !== mpiV2beta1),
      options,
    ),
    // These jobs come from another operator, which had settings of its own.
    ...trainingJobControllers(
      chosen.filter((each) => each === mpiV2beta1),
      {
        ...options,
        gangScheduler: flags['gang-scheduling'] ?? settings.gangScheduler,
        clusterDomain: flags['cluster-domain'] ?? settings.clusterDomain,
      },
    ),
  ];
  // A kind's schema is built on first use. Using it here spares the first job that delay.
  for (const { kind } of chosen) validateJob(kind, {}, { stored: true });

  return {
    controllers: [
      ...jobControllers.map((each) => withMpiStartChecks(each, mpiVersion !== undefined)),
      ...(settings.readsNamespaceDefaults ? [namespaceDefaultsController()] : []),
    ],
    namespace: watchedNamespace(flags, env),
    workers: workersOf(flags, context),
    election: flags['leader-elect'] ? election : undefined,
  };
}

/** The one namespace that an operator with these flags and this environment serves, if it does not serve all. */
export function watchedNamespace(
  flags: Pick<TrainingFlags, 'namespace'>,
  env: SetupContext['env'],
): string | undefined {
  return (flags.namespace ?? env.KUBEFLOW_NAMESPACE) || undefined;
}

function readInitTemplate(
  file: string,
  settings: Settings,
  { log }: SetupContext,
): Settings['pytorchInitContainers'] {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (err) {
    const isExpected = file === '' || file === DEFAULT_TEMPLATE_FILE;
    if (!isExpected)
      log.warn({ file, err }, 'Cannot read the init container template, so the built-in container is used');
    return undefined;
  }
  try {
    if (bytes.length > LARGEST_TEMPLATE_BYTES) throw new InitTemplateError('it is larger than 1 MiB');
    return parseInitTemplate(decodeText(bytes), settings);
  } catch (error) {
    if (!(error instanceof InitTemplateError)) throw error;
    throw new UsageError(`--pytorch-init-container-template-file ${file}: ${error.message}`);
  }
}
