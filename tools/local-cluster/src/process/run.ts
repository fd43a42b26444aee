import { basename } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type Command, describeExit, type Exit, spawnChild } from './spawn-child.ts';

export interface RunOptions {
  readonly input?: string | undefined;
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly cwd?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

export class CommandError extends Error {
  override readonly name = 'CommandError';
  readonly stderr: string;

  constructor([program]: Command, exit: Exit, stderr: string) {
    super(`${basename(program)} ${describeExit(exit)}: ${stderr}`);
    this.stderr = stderr;
  }
}

const readAll = (stream: Readable | null) => (stream ? text(stream) : '');

/** Runs a program to its end and resolves to its stdout. */
export async function run(command: Command, { input, env, cwd, signal }: RunOptions = {}): Promise<string> {
  signal?.throwIfAborted();
  const { child, exited, kill } = spawnChild(command, { env, cwd, stdio: ['pipe', 'pipe', 'pipe'] });
  signal?.addEventListener('abort', kill);
  // A program may exit without reading its input; that is an error only if its exit code says so.
  child.stdin?.on('error', () => undefined).end(input);
  const [stdout, stderr, exit] = await Promise.all([readAll(child.stdout), readAll(child.stderr), exited]);
  signal?.removeEventListener('abort', kill);
  signal?.throwIfAborted();
  if (exit.code !== 0) throw new CommandError(command, exit, stderr.trim() || stdout.trim());
  return stdout;
}
