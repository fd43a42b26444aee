#!/usr/bin/env node
import './no-deprecation.ts';
import { basename } from 'node:path';
import { COMPLETE, ExitCode, run } from '@muster/command-line';
import manifest from '../package.json' with { type: 'json' };

const stop = new AbortController();
let received: NodeJS.Signals | undefined;

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => {
    received = signal;
    stop.abort();
  });
}

process.stderr.on('error', () => undefined);
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` may leave once it has what it wants.
  if (error.code === 'EPIPE') process.exitCode ??= ExitCode.ok;
  else if (!stop.signal.aborted) {
    process.stderr.write(`error: cannot write the output: ${error.message}\n`);
    process.exitCode = ExitCode.error;
  }
  stop.abort();
});

// kubectl completes a plugin's arguments by running a program of this name.
const isCompleting = basename(process.argv[1] ?? '') === 'kubectl_complete-muster';

const code = await run({
  version: manifest.version,
  argv: [...(isCompleting ? [COMPLETE] : []), ...process.argv.slice(2)],
  env: process.env,
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  signal: stop.signal,
});
// A shell stops its script only if the command died of the signal.
if (received) process.kill(process.pid, received);
// Nothing calls process.exit, which would cut off output that a pipe has not taken yet.
else if (code !== ExitCode.interrupted) process.exitCode ||= code;
