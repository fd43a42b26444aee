import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { formatDuration } from '../terminal/time.ts';
import type { Live } from './live.ts';

/** What one look found: the line to end on, or how far things have come. */
export type Look = { readonly done: string } | { readonly progress: string };

/** Looks after every change, and shows progress meanwhile. `look` throws to give up. */
export async function until(
  context: Context,
  live: Live,
  timeoutMs: number | undefined,
  look: () => Look,
): Promise<void> {
  const { output } = context;
  const startedAt = performance.now();
  while (await live.nextTurn()) {
    const found = look();
    if ('done' in found) return output.print([found.done]);
    const waited = performance.now() - startedAt;
    if (timeoutMs !== undefined && waited >= timeoutMs) {
      throw new CommandError(
        `timed out after ${formatDuration(timeoutMs)}: ${found.progress}`,
        ExitCode.timedOut,
      );
    }
    output.progress(output.isLive ? `[${formatDuration(waited)}] ${found.progress}` : found.progress);
  }
}
