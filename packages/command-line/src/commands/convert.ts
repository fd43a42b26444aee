import { type Conversion, convertManifests, convertsToTrainJob, titleOf } from '@muster/manifests';
import { type Command, Option } from 'commander';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { checkFiles, filenameOption, lenientOption, problemLine } from '../manifest-files.ts';
import { examples } from '../options.ts';
import { formatData } from '../terminal/data.ts';
import type { Line } from '../terminal/line.ts';
import { oneLine } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['convert -f job.yaml > trainjob.yaml', 'Write the TrainJob, and read what differs'],
  ['convert -f job.yaml --gang-scheduler-name volcano', 'Keep scheduling the pods as a gang'],
);

interface ConvertFlags {
  readonly filename: string[];
  readonly lenient?: boolean;
  readonly template: 'master' | 'worker';
  readonly gangSchedulerName?: string;
}

export function addConvertCommand(program: Command, context: Context): void {
  program
    .command('convert')
    .description('turn a PyTorchJob, JAXJob or XGBoostJob into a TrainJob; needs no cluster')
    .addOption(filenameOption())
    .addOption(lenientOption())
    .addOption(
      new Option('--template <type>', 'whose pod template all pods get, where the two differ')
        .choices(['master', 'worker'])
        .default('worker'),
    )
    .option(
      '--gang-scheduler-name <name>',
      "the training operator's flag; each TrainJob then gets a PodGroup",
    )
    .addHelpText('after', EXAMPLES)
    .action(async ({ filename, lenient, template, gangSchedulerName }: ConvertFlags) => {
      const { output } = context;
      const { manifests, problems } = await checkFiles(context, filename, { lenient });
      output.note(...problems.map(problemLine));
      if (context.exitCode !== ExitCode.ok) return;
      if (!manifests.some(convertsToTrainJob))
        throw new CommandError(
          `no PyTorchJob, JAXJob or XGBoostJob in ${filename.join(', ')}; only those are converted`,
        );

      const conversions = convertManifests(manifests, {
        template: template === 'master' ? 'Master' : 'Worker',
        gangScheduler: gangSchedulerName,
      });
      const errors = conversions
        .flatMap((each) => each.problems)
        .filter(({ severity }) => severity === 'error');
      // The output replaces the input, so one that lacked a job would lose it.
      if (errors.length > 0) {
        context.exitCode = ExitCode.failed;
        return output.note(...errors.map(problemLine));
      }
      for (const object of conversions.flatMap(({ objects }) => objects))
        output.text(`---\n${formatData(object, 'yaml')}`);
      output.note(...conversions.flatMap(reportOf));
    });
}

function reportOf({ manifest, notes, problems }: Conversion): Line[] {
  const heading = notes.length > 0 ? [oneLine(`${titleOf(manifest)}:`)] : [];
  return [...heading, ...notes.map((note) => `  ${oneLine(note)}`), ...problems.map(problemLine)];
}
