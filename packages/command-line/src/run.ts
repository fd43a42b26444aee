import { once } from 'node:events';
import { CommanderError } from 'commander';
import { normalize } from './argv.ts';
import { COMPLETE, complete } from './completion/complete.ts';
import { Context } from './context.ts';
import { CommandError, ExitCode } from './exit.ts';
import { explain } from './explain.ts';
import type { Host } from './host.ts';
import { createProgram } from './program.ts';

/** Runs one command line, and resolves to its exit code. It never rejects. */
export async function run(host: Host): Promise<number> {
  if (host.signal.aborted) return ExitCode.interrupted;
  const context = new Context(host);
  try {
    const program = createProgram(context);
    const [first, ...rest] = host.argv;
    const work =
      first === COMPLETE
        ? complete(program, context, rest)
        : program.parseAsync(normalize(host.argv, program), { from: 'user' });
    return await Promise.race([
      once(host.signal, 'abort').then(() => ExitCode.interrupted),
      work.then(() => context.exitCode),
    ]);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    context.output.error(explain(error));
    return error instanceof CommandError ? error.exitCode : ExitCode.error;
  } finally {
    context.close();
  }
}
