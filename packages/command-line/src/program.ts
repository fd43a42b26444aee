import { Command } from 'commander';
import { addCompletionCommand } from './commands/completion.ts';
import { addConvertCommand } from './commands/convert.ts';
import { addCrdsCommand } from './commands/crds.ts';
import { addDefaultsCommand } from './commands/defaults.ts';
import { addDeleteCommand } from './commands/delete.ts';
import { addDescribeCommand } from './commands/describe.ts';
import { addDrainCommand } from './commands/drain.ts';
import { addExecCommand } from './commands/exec.ts';
import { addGetCommand } from './commands/get.ts';
import { addLogsCommand } from './commands/logs.ts';
import { addNodesCommand } from './commands/nodes.ts';
import { addRenderCommand } from './commands/render.ts';
import { addRerunCommand } from './commands/rerun.ts';
import { addRestartCommand } from './commands/restart.ts';
import { addStatusCommand } from './commands/status.ts';
import { addSuspendCommands } from './commands/suspend.ts';
import { addTakeoverCommand } from './commands/takeover.ts';
import { addUiCommand } from './commands/ui.ts';
import { addUsageCommand } from './commands/usage.ts';
import { addValidateCommand } from './commands/validate.ts';
import { addVersionCommand } from './commands/version.ts';
import { addWaitCommand } from './commands/wait.ts';
import { addWhyCommand } from './commands/why.ts';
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
  addGetCommand(program, context);
  addStatusCommand(program, context);
  addDescribeCommand(program, context);
  addLogsCommand(program, context);
  addExecCommand(program, context);
  addWaitCommand(program, context);
  addSuspendCommands(program, context);
  addRestartCommand(program, context);
  addRerunCommand(program, context);
  addDeleteCommand(program, context);
  addDrainCommand(program, context);
  addWhyCommand(program, context);
  addUsageCommand(program, context);
  addNodesCommand(program, context);
  addDefaultsCommand(program, context);
  addUiCommand(program, context);
  addValidateCommand(program, context);
  addRenderCommand(program, context);
  addConvertCommand(program, context);
  addCrdsCommand(program, context);
  addTakeoverCommand(program, context);
  addVersionCommand(program, context);
  addCompletionCommand(program, context);
  return program;
}
