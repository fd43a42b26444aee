import { ApiError, TransportError } from '@muster/kube-client';
import { CommandError, SetupError } from '@muster/local-cluster';
import { CommanderError } from 'commander';
import { bench } from './bench.ts';
import { BenchError } from './bench-error.ts';
import { parseOptions } from './options.ts';

const ExitCode = { ok: 0, targetMissed: 1, failed: 2, interrupted: 130 } as const;
const EXPECTED = [BenchError, SetupError, CommandError, ApiError, TransportError];

const interrupt = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());

try {
  // npm runs scripts at the root, but a relative path means the folder where the user ran npm.
  const options = parseOptions(process.argv.slice(2), process.env.INIT_CWD ?? process.cwd());
  const { scenarios } = await bench(options, interrupt.signal);
  const missed = scenarios.some(({ targets }) => targets.some(({ outcome }) => outcome === 'missed'));
  process.exitCode = missed ? ExitCode.targetMissed : ExitCode.ok;
} catch (error) {
  process.exitCode = reportError(error);
}

function reportError(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? ExitCode.ok : ExitCode.failed;
  if (interrupt.signal.aborted) {
    console.error('Interrupted.');
    return ExitCode.interrupted;
  }
  // A stack trace is printed only for an unexpected error, which is a bug in the benchmark.
  console.error(EXPECTED.some((kind) => error instanceof kind) ? (error as Error).message : error);
  return ExitCode.failed;
}
