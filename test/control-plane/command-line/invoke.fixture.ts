import { Readable } from 'node:stream';
import { run } from '@muster/command-line';

/** Runs a command line in this process, with an empty environment. */
export async function invoke(argv: readonly string[], input = '') {
  const seen = { out: '', err: '' };
  const sink = (name: keyof typeof seen) => ({
    write(text: string, done?: () => void) {
      seen[name] += text;
      done?.();
    },
  });
  const streams = { stdin: () => Readable.from([input]), stdout: sink('out'), stderr: sink('err') };
  const code = await run({ version: '0', argv, env: {}, signal: new AbortController().signal, ...streams });
  return { ...seen, code };
}
