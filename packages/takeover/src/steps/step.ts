import { sleep, systemClock } from '@muster/controller-runtime';
import { hasStatus, type KubeClient, TransportError } from '@muster/kube-client';
import { TakeoverError } from '../error.ts';
import type { Group } from '../installation/groups.ts';

export interface PerformOptions {
  /** Go on in spite of the report's risks. Nothing overrides a blocker. */
  readonly force?: boolean | undefined;
  /** For each wait; ten minutes by default. */
  readonly timeoutMs?: number | undefined;
  /** The pause between two checks of the cluster; a second by default. */
  readonly pollMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onStep?: ((description: string) => void) | undefined;
  /** Called after each check, with what the step is still waiting for. */
  readonly onWait?: ((what: string) => void) | undefined;
}

export interface StepContext extends PerformOptions {
  readonly client: KubeClient;
}

export interface Step {
  /** Its name in the saved state. */
  readonly name: string;
  readonly description: string;
  /** The `staleGroups` to save in the state before the step begins. */
  readonly staleGroups?: Group[];
  /** It does only what is not done yet, so it can be repeated. */
  perform(context: StepContext): Promise<void>;
}

/** Calls `check` until it returns nothing to wait for. It also waits for an API server that is unavailable. */
export async function waitUntil(
  context: StepContext,
  check: () => Promise<string | undefined>,
): Promise<void> {
  const { timeoutMs = 600_000, pollMs = 1000, signal = new AbortController().signal } = context;
  const deadline = systemClock.elapsed() + timeoutMs;
  for (;;) {
    signal.throwIfAborted();
    const awaited = await check().catch((error: unknown) => {
      const isTransient = error instanceof TransportError || hasStatus(error, 429, 500, 502, 503, 504);
      if (!isTransient || signal.aborted) throw error;
      return `an answer (${error.message})`;
    });
    if (awaited === undefined) return;
    if (systemClock.elapsed() >= deadline)
      throw new TakeoverError(`timed out waiting for ${awaited}`, 'timedOut');
    context.onWait?.(awaited);
    await sleep(systemClock, pollMs, signal);
  }
}
