import { ApiError, ConfigError, TransportError } from '@muster/kube-client';
import { CommandError, SetupError } from '@muster/local-cluster';
import { ExitCode } from './exit-code.ts';
import type { Run } from './target/target.ts';
import { complain } from './terminal.ts';

/** Runs a command so that however it ends, what it started is stopped and the exit code is set. */
export async function supervise(command: (run: Run) => Promise<number>): Promise<void> {
  const interrupt = new AbortController();
  const abort = () => interrupt.abort();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, abort);
  for (const stream of [process.stdout, process.stderr]) stream.on('error', abort);
  // npm cannot pass SIGKILL on, so we notice that it has gone. This timer also keeps `--keep` alive.
  const parent = process.ppid;
  const timer = setInterval(() => process.env.npm_lifecycle_event && process.ppid !== parent && abort(), 500);

  const undos: (() => unknown)[] = [];
  try {
    if (process.platform === 'win32') throw new SetupError('Install WSL 2, and run this inside it.');
    process.exitCode = await command({ signal: interrupt.signal, defer: (undo) => undos.unshift(undo) });
  } catch (error) {
    process.exitCode = interrupt.signal.aborted ? ExitCode.interrupted : ExitCode.refused;
    complain(interrupt.signal.aborted ? 'Interrupted.' : explain(error));
  } finally {
    abort();
    clearInterval(timer);
    for (const undo of undos)
      await Promise.resolve()
        .then(undo)
        .catch((error: unknown) => complain(explain(error)));
  }
}

/** Only a fault of our own deserves a stack trace. */
function explain(error: unknown): string {
  if (error instanceof CommandError) return error.stderr || error.message;
  if (!(error instanceof Error)) return String(error);
  const expected = [SetupError, ConfigError, ApiError, TransportError].some((kind) => error instanceof kind);
  return expected ? error.message : (error.stack ?? error.message);
}
