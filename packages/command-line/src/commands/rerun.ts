import type { TrainingJob } from '@muster/crd-schema';
import { ApiError, hasStatus, type KubeObject, mayHaveLanded } from '@muster/kube-client';
import { replicaName } from '@muster/labels';
import { type Manifest, validateFor, workloadKinds } from '@muster/manifests';
import { type Command, Option } from 'commander';
import { findJob } from '../cluster/find.ts';
import { listWorkloads } from '../cluster/list-workloads.ts';
import { replicaTypesOf } from '../cluster/replica-filter.ts';
import { argumentsOf, type JobWorkload, labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { explain } from '../explain.ts';
import { examples, NAME_ARGUMENT, outputOption, repeated } from '../options.ts';
import { outcomeOf, stateOf } from '../report/state.ts';
import { applyChanges, type Changes } from '../rerun/changes.ts';
import { copyOf, type Draft, manifestOf } from '../rerun/copy.ts';
import { restorePlacement } from '../rerun/kueue.ts';
import { rerunName } from '../rerun/name.ts';
import { draftTrainJob } from '../rerun/trainjob.ts';
import type { DataFormat } from '../terminal/data.ts';

const EXAMPLES = examples(
  ['rerun mnist --image train:v2', 'Run it again with a fixed image, as mnist-rerun-1'],
  [
    'rerun mnist --env LR=0.01 --env DEBUG- --replicas worker=8',
    'Set one variable, remove one, and use 8 workers',
  ],
  ['rerun mnist --name mnist-b --dry-run -o yaml', 'Print the new job, and create nothing'],
);

interface RerunFlags extends Changes {
  readonly name?: string;
  readonly dryRun?: string;
  readonly output?: DataFormat | 'name';
}

export function addRerunCommand(program: Command, context: Context): void {
  program
    .command('rerun')
    .description('create a new job from a stored one, which is left as it is')
    .argument(...NAME_ARGUMENT)
    .option('--image <image>', "the main containers' image, or CONTAINER=IMAGE; may be repeated", repeated)
    .option(
      '-e, --env <variable>',
      'KEY=VALUE to set it in the main containers, or KEY- to remove it; may be repeated',
      repeated,
    )
    .option('--replicas <count>', 'TYPE=N, such as worker=8 or node=8; may be repeated', repeated)
    .option('--name <name>', "the new job's name (default: the old one with -rerun-1, -rerun-2 and so on)")
    .addOption(
      new Option('--dry-run [where]', 'create nothing; with =server, the API server checks the job too')
        .choices(['client', 'server', 'none'])
        .preset('client'),
    )
    .addOption(outputOption(['json', 'yaml', 'name']))
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], flags: RerunFlags) => {
      const { output } = context;
      const { dryRun = 'none', output: format } = flags;
      const job = await findJob(context, words);
      const manifest = await prepare(context, job, flags);
      warnOfOldValues(context, job, manifest, flags);
      const result =
        dryRun === 'client' ? manifest : await create(context, job, manifest, dryRun === 'server');

      const label = `${job.kind.singular}/${manifest.metadata?.name}`;
      if (format === 'name') output.print([label]);
      else if (format) output.data(result, format);
      else output.print([`${label} created${dryRun === 'none' ? '' : ' (dry run)'}`]);
    });
}

async function draftOf(context: Context, job: JobWorkload, changes: Changes): Promise<Draft> {
  if (job.trainJob) return draftTrainJob(context, job.trainJob, changes);
  const copy = copyOf(job);
  applyChanges(job.kind, copy, changes);
  await restorePlacement(context, job, copy);
  const groups = Object.entries(copy.replicaSpecs).map(([type, { replicas = 1 }]) => ({ type, replicas }));
  return { groups, named: (name) => manifestOf(job, copy, name) };
}

async function prepare(context: Context, job: JobWorkload, flags: RerunFlags): Promise<KubeObject> {
  const { name: oldName, namespace } = job.object.metadata;
  const { groups, runtime, named } = await draftOf(context, job, flags);
  // Jobs of two kinds with one name would claim the same pod names, so the names of all kinds count as taken.
  const { workloads } = await listWorkloads(context.client, workloadKinds, { namespace });
  const taken = workloads.map(({ object }) => object.metadata.name);
  const name = flags.name ?? rerunName(oldName, groups, taken);
  if (taken.includes(name)) throw nameTaken(name);
  const manifest = named(name);

  // The stored job's pods may rely on a mutating webhook or a later Kubernetes, which is what `lenient` allows for.
  const problems = validateFor(
    { lenient: true, namespace, runtimes: runtime && [runtime] },
    { object: manifest as Manifest['object'], locate: () => ({ file: '' }) },
  );
  const error = problems.find(({ severity }) => severity === 'error');
  if (!error) return manifest;
  const { path = '', message } = error;
  const culprit =
    path === 'metadata.name' && flags.name !== undefined
      ? `--name '${flags.name}'`
      : flags.replicas &&
          path.startsWith(job.trainJob ? 'spec.trainer.numNodes' : `spec.${job.kind.replicaField}`) &&
          !path.includes('.template')
        ? `--replicas ${flags.replicas.join(', ')}`
        : undefined;
  throw new CommandError(
    culprit
      ? `${culprit}: ${path}: ${message}`
      : `cannot rerun ${labelOf(job)}: ${path}: ${message}; save it with 'kubectl muster get ${argumentsOf(job)} -o yaml' and correct that`,
  );
}

const nameTaken = (name: string): CommandError =>
  new CommandError(`the name '${name}' is taken; choose another with --name`);

/** Warns of what the copy still shares with the stored job, and that no flag changes. */
function warnOfOldValues(
  { output }: Context,
  job: JobWorkload,
  manifest: KubeObject,
  flags: RerunFlags,
): void {
  const { spec } = manifest as TrainingJob;
  const text = JSON.stringify(spec);
  const host = replicaTypesOf(job)
    .map((type) => replicaName(job.object.metadata.name, type, 0))
    .find((name) => text.includes(name));
  if (host) output.warn(`the new job's spec still names ${host}, which is a replica of the old job`);
  if (flags.replicas && spec?.runPolicy?.schedulingPolicy?.minResources)
    output.warn('schedulingPolicy.minResources is still that of the old replica counts');
  if (!outcomeOf(job) && !job.object.spec?.runPolicy?.suspend)
    output.warn(`${labelOf(job)} is still ${stateOf(job)}, so both jobs may write to the same files`);
}

async function create(
  { client }: Context,
  { kind }: JobWorkload,
  manifest: KubeObject,
  dryRun: boolean,
): Promise<KubeObject> {
  const { name = '', namespace } = manifest.metadata ?? {};
  try {
    const created = await client.create<KubeObject>(kind, manifest, { dryRun });
    return { ...created, metadata: { ...created.metadata, managedFields: undefined } };
  } catch (error) {
    if (hasStatus(error, 409)) throw nameTaken(name);
    if (hasStatus(error, 403) && error.message.includes('cannot create'))
      throw new CommandError(`you may not create ${kind.plural} in namespace ${namespace}`);
    if (!dryRun && mayHaveLanded(error))
      throw new CommandError(
        `${explain(error)}; run 'kubectl muster get -n ${namespace} ${name}' to see whether it was created`,
      );
    if (!(error instanceof ApiError) || error.status === 401) throw error;
    throw new CommandError(`the API server refused ${kind.singular}/${name}: ${error.answer}`);
  }
}
