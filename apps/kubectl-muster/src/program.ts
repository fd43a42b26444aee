import { Command } from 'commander';
import { addCrdsCommand } from './commands/crds.ts';
import type { Output } from './output.ts';

const EXAMPLES = `
Examples:
  kubectl muster crds | kubectl apply -f -   Install or upgrade the CRDs
  kubectl muster help crds                   Read about one command`;

export function createProgram(version: string, output: Output): Command {
  const program = new Command('kubectl muster')
    .description("Work with Muster's custom resources.")
    .version(version, '-V, --version', 'print the version')
    .addHelpText('after', EXAMPLES)
    .exitOverride()
    .configureOutput({
      writeOut: output.out,
      writeErr: output.err,
      // Commander puts its "Did you mean" on a second line.
      outputError: (text, write) =>
        write(`${text.trim().replaceAll('\n', ' ')}; see 'kubectl muster --help'\n`),
    });
  addCrdsCommand(program, output);
  return program;
}
