import { ApiError, ConfigError, TransportError } from '@muster/kube-client';
import { CommandError, SetupError } from '@muster/local-cluster';
import { ExitCode } from './exit-code.ts';
import type { Run } from './target/target.ts';
import { printError } from './terminal.ts';

/** Runs a command so that however it ends, what it started is stopped and the exit code is set. */
export async function runWithCleanup(command: (run: Run) => Promise<number>): Promise<void> {
  const interrupt = new AbortController();
  const abort = () => interrupt.abort();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, abort);
  for (const stream of [process.stdout, process.stderr]) stream.on('error', abort);
  // If npm gets SIGKILL it cannot forward the signal, so this notices that the parent process has gone. The timer
  // also keeps the process alive under `--keep`.
  const parent = process.ppid;
  const timer = setInterval(() => process.env.npm_lifecycle_event && process.ppid !== parent && abort(), 500);

  const cleanUps: (() => unknown)[] = [];
  try {
    if (process.platform === 'win32') throw new SetupError('Install WSL 2, and run this inside it.');
    process.exitCode = await command({
      signal: interrupt.signal,
      defer: (cleanUp) => cleanUps.unshift(cleanUp),
    });
  } catch (error) {
    process.exitCode = interrupt.signal.aborted ? ExitCode.interrupted : ExitCode.refused;
    printError(interrupt.signal.aborted ? 'Interrupted.' : explain(error));
  } finally {
    abort();
    clearInterval(timer);
    for (const cleanUp of cleanUps)
      await Promise.resolve()
        .then(cleanUp)
        .catch((error: unknown) => printError(explain(error)));
  }
}

/** An expected error is printed as its message. Anything else is a bug, and gets a stack trace. */
function explain(error: unknown): string {
  if (error instanceof CommandError) return error.stderr || error.message;
  if (!(error instanceof Error)) return String(error);
  const expected = [SetupError, ConfigError, ApiError, TransportError].some((kind) => error instanceof kind);
  return expected ? error.message : (error.stack ?? error.message);
}
