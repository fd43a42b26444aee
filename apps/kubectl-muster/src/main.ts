#!/usr/bin/env node
import { basename } from 'node:path';
import { isatty } from 'node:tty';
import { COMPLETE, ExitCode, run } from '@muster/command-line';
import manifest from '../package.json' with { type: 'json' };
import { runKubectl } from './run-kubectl.ts';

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
  // A reader such as `head` closes the pipe once it has read enough, which is not an error.
  if (error.code === 'EPIPE') process.exitCode ??= ExitCode.ok;
  else if (!stop.signal.aborted) {
    process.stderr.write(`error: cannot write the output: ${error.message}\n`);
    process.exitCode = ExitCode.error;
  }
  stop.abort();
});

// kubectl completes a plugin's arguments by running a program of this name.
const isCompleting = basename(process.argv[1] ?? '') === 'kubectl_complete-muster';

const argv = [...(isCompleting ? [COMPLETE] : []), ...process.argv.slice(2)];

const code = await run({
  version: manifest.version,
  argv,
  env: process.env,
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  // While the shell waits for completions, a login prompt would land in the middle of the user's command line.
  terminal: argv[0] === COMPLETE ? undefined : { isInteractive: isatty(0) },
  runKubectl: (args) => runKubectl(args, stop.signal),
  webPage: async () => (await import('@muster/web-page')).webPage,
  signal: stop.signal,
});
// On Ctrl-C, a shell stops its script only if the command was killed by the signal, so the signal is raised again.
if (received) process.kill(process.pid, received);
// `process.exit` is not called, because it would discard output that has not yet been written to a pipe.
else if (code !== ExitCode.interrupted || !stop.signal.aborted) process.exitCode ||= code;
