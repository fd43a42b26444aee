import { Readable } from 'node:stream';
import type { Host, Sink } from './host.ts';
import { run } from './run.ts';

export interface StartOptions {
  readonly env?: Host['env'];
  readonly stdin?: string | Uint8Array;
  readonly isTTY?: boolean;
  readonly clock?: Host['clock'];
  readonly runKubectl?: Host['runKubectl'];
  /** Called after each write to stdout or stderr. */
  readonly onOutput?: () => void;
}

/** Starts a command line in this process. Its environment is empty, so it finds no kubeconfig unless given one. */
export function start(argv: readonly string[], options: StartOptions = {}) {
  const { env = {}, stdin = '', isTTY, clock, runKubectl, onOutput } = options;
  const seen = { out: '', err: '' };
  const stop = new AbortController();
  const sink = (name: keyof typeof seen): Sink => ({
    isTTY,
    columns: 100,
    write(text, done) {
      seen[name] += text;
      done?.();
      onOutput?.();
    },
  });
  const ended = run({
    version: '1.2.3',
    argv,
    env,
    stdin: () => Readable.from([Buffer.from(stdin)]),
    stdout: sink('out'),
    stderr: sink('err'),
    signal: stop.signal,
    clock,
    runKubectl,
    webPage: async () => ({ script: 'start()', style: 'body{}' }),
  }).then((code) => ({ ...seen, code }));
  return { seen, ended, interrupt: () => stop.abort() };
}

export const muster = (argv: readonly string[], options?: StartOptions) => start(argv, options).ended;
