import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { formatDuration } from '../terminal/time.ts';
import type { Watches } from './watches.ts';

/** The result of one check: the line to print when the wait is over, or the progress so far. */
export type WaitState = { readonly done: string } | { readonly progress: string };

/** Calls `check` after every change until it is done, and shows progress meanwhile. `check` throws to give up. */
export async function waitUntil(
  context: Context,
  watches: Watches,
  timeoutMs: number | undefined,
  check: () => WaitState,
): Promise<void> {
  const { clock, output } = context;
  const startedAt = clock.elapsed();
  while (await watches.nextUpdate()) {
    const found = check();
    if ('done' in found) return output.print([found.done]);
    const waited = clock.elapsed() - startedAt;
    if (timeoutMs !== undefined && waited >= timeoutMs) {
      throw new CommandError(
        `timed out after ${formatDuration(timeoutMs)}: ${found.progress}`,
        ExitCode.timedOut,
      );
    }
    output.progress(
      output.rewritesProgress ? `[${formatDuration(waited)}] ${found.progress}` : found.progress,
    );
  }
}
