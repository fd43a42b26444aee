import type { KubeObject } from '@muster/kube-client';
import { type Rendering, renderManifests } from '@muster/manifests';
import {
  defaultSettings,
  parseJobDefaults,
  type Settings,
  trainingFlags,
} from '@muster/training-job-controller';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Context } from '../context.ts';
import { ExitCode } from '../exit.ts';
import { checkFiles, filenameOption, lenientOption, problemLine } from '../manifest-files.ts';
import { examples, outputOption, repeated } from '../options.ts';
import { type DataFormat, formatData } from '../terminal/data.ts';

const EXAMPLES = examples(
  ['render -f job.yaml', 'See the pods and Services that a job would get'],
  ['render -f trainjob.yaml -f runtime.yaml', "See a TrainJob's, which come from its runtime"],
  [
    'render -f job.yaml --gang-scheduler-name volcano',
    'See them as an operator with that flag would make them',
  ],
);

interface RenderFlags {
  readonly filename: string[];
  readonly lenient?: boolean;
  readonly output: DataFormat;
  readonly gangSchedulerName?: string;
  readonly gangScheduling?: string;
  readonly jobDefault?: string[];
  readonly pytorchInitContainerImage: string;
  readonly pytorchInitContainerMaxTries: number;
  readonly mpiKubectlDeliveryImage: string;
  readonly restartWrapperImage: string;
  readonly initContainerUser: number;
  readonly initContainerInheritsResources?: boolean;
  readonly clusterDomain?: string;
}

export function addRenderCommand(program: Command, context: Context): void {
  program
    .command('render')
    .description('print the objects that the operator would create; needs no cluster')
    .addOption(filenameOption())
    .addOption(lenientOption())
    .addOption(outputOption().default('yaml'))
    .addOption(operatorOption('gang-scheduler-name'))
    .addOption(operatorOption('gang-scheduling'))
    .addOption(operatorOption('job-default').argParser(repeated))
    .addOption(operatorOption('pytorch-init-container-image').default(defaultSettings.pytorchInitImage))
    .addOption(
      operatorOption('pytorch-init-container-max-tries')
        .argParser(integerOf('pytorch-init-container-max-tries'))
        .default(defaultSettings.pytorchInitMaxTries),
    )
    .addOption(operatorOption('mpi-kubectl-delivery-image').default(defaultSettings.kubectlDeliveryImage))
    .addOption(operatorOption('restart-wrapper-image').default(defaultSettings.restartWrapperImage))
    .addOption(
      operatorOption('init-container-user')
        .argParser(integerOf('init-container-user'))
        .default(defaultSettings.initContainerUser),
    )
    .option('--init-container-inherits-resources', trainingFlags['init-container-inherits-resources'].help)
    .option('--cluster-domain <domain>', "The operator's CUSTOM_CLUSTER_DOMAIN or --cluster-domain.")
    .addHelpText('after', EXAMPLES)
    .action(async (flags: RenderFlags) => {
      const settings = settingsOf(flags);
      const { manifests, problems } = await checkFiles(context, flags.filename, {
        lenient: flags.lenient,
        settings,
        moreRuntimes: () => ({ absentRuntime: 'needed' }),
      });
      if (context.exitCode !== ExitCode.ok) return context.output.note(...problems.map(problemLine));
      // Not `context.namespace`, which would read the kubeconfig.
      const renderings = renderManifests(manifests, {
        namespace: context.options.namespace || undefined,
        settings,
        mpiSettings: { gangScheduler: flags.gangScheduling ?? settings.gangScheduler },
        lenient: flags.lenient,
      });
      const objects = objectsOf(context, renderings);
      if (typeof flags.output === 'object')
        return context.output.data({ apiVersion: 'v1', kind: 'List', items: [...objects] }, flags.output);
      for (const text of flags.output === 'json' ? asList(objects) : asDocuments(objects)) {
        if (context.signal.aborted) return;
        await context.output.stream([text]);
      }
    });
}

function operatorOption(name: keyof typeof trainingFlags): Option {
  const { placeholder, help } = trainingFlags[name];
  return new Option(`--${name} <${placeholder}>`, help);
}

function integerOf(name: 'pytorch-init-container-max-tries' | 'init-container-user') {
  const flag = trainingFlags[name];
  return (text: string): number => {
    const value = flag.read(text, undefined);
    if (value === undefined) throw new InvalidArgumentError(`It must be ${flag.allowed}.`);
    return value;
  };
}

function settingsOf(flags: RenderFlags): Settings {
  return {
    clusterDomain: flags.clusterDomain ?? '',
    gangScheduler: flags.gangSchedulerName ?? '',
    jobDefaults: parseJobDefaults(flags.jobDefault),
    pytorchInitImage: flags.pytorchInitContainerImage,
    pytorchInitMaxTries: flags.pytorchInitContainerMaxTries,
    kubectlDeliveryImage: flags.mpiKubectlDeliveryImage,
    restartWrapperImage: flags.restartWrapperImage,
    initContainerUser: flags.initContainerUser,
    initContainerInheritsResources: flags.initContainerInheritsResources,
  };
}

function* objectsOf(context: Context, renderings: Iterable<Rendering>): Generator<KubeObject> {
  for (const { objects, problems } of renderings) {
    if (problems.length > 0) context.output.note(...problems.map(problemLine));
    if (problems.some(({ severity }) => severity === 'error')) context.exitCode = ExitCode.error;
    yield* objects;
  }
}

function* asDocuments(objects: Iterable<KubeObject>): Generator<string> {
  // `stream` adds a newline, so one is dropped here. Any newlines before it belong to a block scalar.
  for (const object of objects) yield `---\n${formatData(object, 'yaml').slice(0, -1)}`;
}

/** Prints a `List` one item at a time, so that a large job is never held in memory as one string. */
function* asList(objects: Iterable<KubeObject>): Generator<string> {
  let pending = '{\n  "apiVersion": "v1",\n  "kind": "List",\n  "items": [';
  let comma = '';
  for (const object of objects) {
    yield pending + comma;
    pending = `    ${formatData(object, 'json').trimEnd().replaceAll('\n', '\n    ')}`;
    comma = ',';
  }
  yield `${pending}\n  ]\n}`;
}
