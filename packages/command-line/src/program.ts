import { Command } from 'commander';
import { addCrdsCommand } from './commands/crds.ts';
import type { Context } from './context.ts';
import { addGlobalOptions, examples, type GlobalOptions } from './options.ts';
import { oneLine } from './terminal/text.ts';

const EXAMPLES = examples(
  ['get', 'List the jobs and shuffle services in this namespace'],
  ['status mnist', "See a job's replicas and attempts"],
  ['crds | kubectl apply -f -', 'Install or upgrade the CRDs'],
  ['help logs', 'Read about one command'],
);

export function createProgram(context: Context): Command {
  const { host, output } = context;
  const program = addGlobalOptions(new Command('kubectl muster'))
    .description('Work with training jobs and shuffle services.')
    .version(host.version, '-V, --version', 'print the version')
    .addHelpText('after', EXAMPLES)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => output.text(text),
      writeErr: (text) => output.note(text.replace(/\n$/, '')),
      getOutHelpWidth: () => Math.min(output.width, 100),
      getErrHelpWidth: () => Math.min(output.width, 100),
      // Commander puts its "Did you mean" on a second line.
      outputError: (text) =>
        output.error(`${oneLine(text).replace(/^error: |\.$/g, '')}; see 'kubectl muster --help'`),
    })
    .hook('preAction', () => void (context.options = program.opts<GlobalOptions>()));
  addCrdsCommand(program, context);
  return program;
}
