import { sleep, systemClock } from '@muster/controller-runtime';
import { type KubeClient, TransportError, hasStatus } from '@muster/kube-client';
import { TakeoverError } from '../error.ts';
import type { Group } from '../workloads.ts';

export interface PerformOptions {
  /** Go on in spite of the report's risks. Nothing overrides a blocker. */
  readonly force?: boolean | undefined;
  /** For each wait; ten minutes by default. */
  readonly timeoutMs?: number | undefined;
  /** The rest between two looks at the cluster; a second by default. */
  readonly pollMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onStep?: ((description: string) => void) | undefined;
  /** Hears what the step is waiting for, after each look. */
  readonly onWait?: ((what: string) => void) | undefined;
}

export interface Run extends PerformOptions {
  readonly client: KubeClient;
}

export interface Step {
  /** As the state names it. */
  readonly name: string;
  readonly description: string;
  /** What the state must say before it begins. */
  readonly staleGroups?: Group[];
  /** It does only what is not done yet, so it can be repeated. */
  perform(run: Run): Promise<void>;
}

/** Looks until `look` has nothing left to wait for. An API server that is away is waited for too. */
export async function until(run: Run, look: () => Promise<string | undefined>): Promise<void> {
  const { timeoutMs = 600_000, pollMs = 1000, signal = new AbortController().signal } = run;
  const deadline = systemClock.elapsed() + timeoutMs;
  for (;;) {
    signal.throwIfAborted();
    const awaited = await look().catch((error: unknown) => {
      const isPassing = error instanceof TransportError || hasStatus(error, 429, 500, 502, 503, 504);
      if (!isPassing || signal.aborted) throw error;
      return `an answer (${error.message})`;
    });
    if (awaited === undefined) return;
    if (systemClock.elapsed() >= deadline)
      throw new TakeoverError(`timed out waiting for ${awaited}`, 'timedOut');
    run.onWait?.(awaited);
    await sleep(systemClock, pollMs, signal);
  }
}
