import { ClusterTrainingRuntime, isSameKind, MPIJobV2beta1, TrainingRuntime } from '@muster/crd-schema';
import {
  isRuntime,
  isWorkload,
  type Manifest,
  type Problem,
  setsJobDefaults,
  titleOf,
  workloadKinds,
} from '@muster/manifests';
import { parseJobDefaults, trainingFlags } from '@muster/training-job-controller';
import type { Command } from 'commander';
import { servedRuntimes } from '../cluster/served-runtimes.ts';
import { servedKinds, whyUnserved } from '../cluster/unserved.ts';
import type { Context } from '../context.ts';
import { ExitCode } from '../exit.ts';
import { checkFiles, filenameOption, lenientOption, problemLine } from '../manifest-files.ts';
import { examples, outputOption, repeated } from '../options.ts';
import type { DataFormat } from '../terminal/data.ts';
import { oneLine, plural, someOf } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['validate -f job.yaml', 'List what is wrong, by line and column'],
  ['validate -f job.yaml --served', 'Also check that the cluster serves its kind and version'],
  ['validate -f trainjob.yaml -f runtime.yaml', 'Check a TrainJob against its runtime'],
  ['validate -f jobs/ -o json', "Check a folder's manifests, for a program"],
);

interface ValidateFlags {
  readonly filename: string[];
  readonly lenient?: boolean;
  readonly jobDefault?: string[];
  readonly served?: boolean;
  readonly output?: DataFormat;
}

const isChecked = (manifest: Manifest): boolean =>
  isWorkload(manifest) || isRuntime(manifest) || setsJobDefaults(manifest);

export function addValidateCommand(program: Command, context: Context): void {
  program
    .command('validate')
    .description("check jobs, runtimes, shuffle services and namespaces' defaults in files; needs no cluster")
    .addOption(filenameOption())
    .addOption(lenientOption())
    .option('--job-default <key=value>', trainingFlags['job-default'].help, repeated)
    .option(
      '--served',
      "also ask the cluster whether it serves each manifest's kind and version, and for TrainJobs' runtimes",
    )
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async ({ filename, lenient, jobDefault, served, output: format }: ValidateFlags) => {
      const settings = { jobDefaults: parseJobDefaults(jobDefault) };
      const moreRuntimes = (all: readonly Manifest[]) => (served ? servedRuntimes(context, all) : {});
      const {
        manifests,
        problems: inFiles,
        skippedFiles,
      } = await checkFiles(context, filename, { lenient, settings, moreRuntimes }, isChecked);
      const problems = [...inFiles, ...(served ? await unservedErrors(context, manifests) : [])];
      const checked = manifests.filter(isChecked).length;
      const skipped = manifests.length - checked;
      const errors = problems.filter(({ severity }) => severity === 'error').length;
      if (format)
        return context.output.data({ valid: errors === 0, checked, skipped, skippedFiles, problems }, format);

      const verdict = `${plural(errors, 'error')}, ${plural(problems.length - errors, 'warning')}`;
      const others = skipped > 0 ? ` Skipped ${skipped} of other kinds.` : '';
      const notManifests =
        skippedFiles.length > 0 ? ` Skipped what is no manifest: ${oneLine(someOf(skippedFiles, 3))}.` : '';
      context.output.print([
        ...problems.map(problemLine),
        `Checked ${plural(checked, 'object')}: ${verdict}.${others}${notManifests}`,
      ]);
      if (!served && errors === 0 && manifests.some(({ object }) => isSameKind(object, MPIJobV2beta1)))
        context.output.note(
          'A cluster serves one version of MPIJob, v1 by default. To ask whether yours serves v2beta1, add --served.',
        );
    });
}

/** An error for each workload whose kind and version the cluster does not serve. It sets the exit code. */
async function unservedErrors(context: Context, manifests: readonly Manifest[]): Promise<Problem[]> {
  const kinds = [...workloadKinds, TrainingRuntime, ClusterTrainingRuntime];
  const served = await servedKinds(context.client, kinds);
  const errors = manifests.flatMap((manifest): Problem[] => {
    const kind = kinds.find((each) => isSameKind(manifest.object, each));
    if (!kind || served.includes(kind)) return [];
    const [path, message] = ['apiVersion', whyUnserved([kind], served)];
    return [{ ...manifest.locate(path), severity: 'error', object: titleOf(manifest), path, message }];
  });
  if (errors.length > 0 && context.exitCode === ExitCode.ok) context.exitCode = ExitCode.failed;
  return errors;
}
