import { isWorkload, type Manifest, setsJobDefaults } from '@muster/manifests';
import { parseJobDefaults, trainingFlags } from '@muster/training-job-controller';
import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { checkFiles, filenameOption, lenientOption, problemLine } from '../manifest-files.ts';
import { examples, outputOption, repeated } from '../options.ts';
import type { DataFormat } from '../terminal/data.ts';
import { oneLine, plural, someOf } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['validate -f job.yaml', 'List what is wrong, by line and column'],
  ['validate -f jobs/ -o json', "Check a folder's manifests, for a program"],
);

interface ValidateFlags {
  readonly filename: string[];
  readonly lenient?: boolean;
  readonly jobDefault?: string[];
  readonly output?: DataFormat;
}

const isChecked = (manifest: Manifest): boolean => isWorkload(manifest) || setsJobDefaults(manifest);

export function addValidateCommand(program: Command, context: Context): void {
  program
    .command('validate')
    .description("check jobs, shuffle services and namespaces' defaults in files; needs no cluster")
    .addOption(filenameOption())
    .addOption(lenientOption())
    .option('--job-default <key=value>', trainingFlags['job-default'].help, repeated)
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async ({ filename, lenient, jobDefault, output: format }: ValidateFlags) => {
      const settings = { jobDefaults: parseJobDefaults(jobDefault) };
      const { manifests, problems, skippedFiles } = await checkFiles(
        context,
        filename,
        { lenient, settings },
        isChecked,
      );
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
    });
}
