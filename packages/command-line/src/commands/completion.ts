import { Argument, type Command } from 'commander';
import { SCRIPTS } from '../completion/scripts.ts';
import type { Context } from '../context.ts';
import { examples } from '../options.ts';

const EXAMPLES = examples(
  ['completion bash >> ~/.bashrc', 'Complete kubectl-muster in bash'],
  ['completion fish > ~/.config/fish/completions/kubectl-muster.fish', 'The same in fish'],
  [
    'completion kubectl | install /dev/stdin ~/bin/kubectl_complete-muster',
    "Let kubectl's own completion reach this plugin",
  ],
);

export function addCompletionCommand(program: Command, { output }: Context): void {
  program
    .command('completion')
    .description('print a script that completes commands, flags and names')
    .addArgument(new Argument('<shell>', 'the shell, or kubectl itself').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', EXAMPLES)
    .action((shell: keyof typeof SCRIPTS) => output.text(SCRIPTS[shell]));
}
