import type { Unreadable } from '@muster/diagnosis';
import type { Output } from '../terminal/output.ts';

export function warnOfUnseen(output: Output, unseen: readonly Unreadable[]): void {
  for (const { what, why } of unseen) output.warn(`could not see ${what} (${why})`);
}
