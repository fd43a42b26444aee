import { isWorkload } from '@muster/manifests';
import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { checkFiles, filenameOption, lenientOption, problemLine } from '../manifest-files.ts';
import { examples, outputOption } from '../options.ts';
import type { DataFormat } from '../terminal/data.ts';
import { oneLine, plural, someOf } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['validate -f job.yaml', 'List what is wrong, by line and column'],
  ['validate -f jobs/ -o json', "Check a folder's manifests, for a program"],
);

interface ValidateFlags {
  readonly filename: string[];
  readonly lenient?: boolean;
  readonly output?: DataFormat;
}

export function addValidateCommand(program: Command, context: Context): void {
  program
    .command('validate')
    .description('check training jobs and shuffle services in files; needs no cluster')
    .addOption(filenameOption())
    .addOption(lenientOption())
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async ({ filename, lenient, output: format }: ValidateFlags) => {
      const { manifests, problems, skippedFiles } = await checkFiles(context, filename, lenient);
      const checked = manifests.filter(isWorkload).length;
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
