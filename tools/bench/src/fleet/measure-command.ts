import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { type Command, spawnChild } from '@muster/local-cluster';
import { BenchError } from '../bench-error.ts';
import type { Sample } from '../measure/measures.ts';
import { type Usage, usageOf } from '../measure/usage.ts';

/** /proc has nothing on a process that has exited, so it is read this often while the process runs. */
const SAMPLE_MS = 5;

export interface MeasuredCommand {
  readonly command: Command;
  /** For a server: the URL that it prints is passed to this, which resolves to the answer. It is stopped afterwards. */
  readonly ask?: (url: string, signal: AbortSignal) => Promise<string>;
  /** Whether the answer covers a fleet of this size. A fast wrong answer must not count. */
  isComplete(answer: string, jobs: number): boolean;
}

/** Times a command from its start until it has given its whole answer. */
export async function measureCommand(
  { command, ask, isComplete }: MeasuredCommand,
  {
    kubeconfig,
    jobs,
    signal,
  }: { readonly kubeconfig: string; readonly jobs: number; readonly signal: AbortSignal },
): Promise<Sample> {
  const env = {
    PATH: process.env.PATH,
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: join(dirname(kubeconfig), 'cache'),
  };
  const start = performance.now();
  const { child, kill } = spawnChild(command, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  let usage: Usage | undefined;
  const sample = (): void => void (usage = usageOf(child.pid ?? 0) ?? usage);
  const timer = setInterval(sample, SAMPLE_MS);
  try {
    const seen = { out: '', err: '' };
    child.stderr?.setEncoding('utf8').on('data', (text: string) => (seen.err += text));
    const printed = new Promise((resolve) =>
      child.stdout?.setEncoding('utf8').on('data', (text: string) => resolve((seen.out += text))),
    );
    const closed = once(child, 'close', { signal });
    await Promise.race(ask ? [printed, closed] : [closed]);
    const answer = ask && seen.out ? await ask(seen.out.trim(), signal) : seen.out;
    const seconds = (performance.now() - start) / 1000;
    sample();
    if (!isComplete(answer, jobs))
      throw new BenchError(
        `${command.join(' ')} did not report the whole fleet: ${seen.err || answer.slice(0, 500)}`,
      );
    return { seconds, cpuSeconds: usage?.cpuSeconds, peakMiB: usage?.peakMiB };
  } finally {
    clearInterval(timer);
    await kill();
  }
}
