import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { BenchError } from '../bench-error.ts';
import type { RankReport } from './reports.ts';

/** The pid by which this process knows a rank, which has another in its container. */
export function hostPidOf({
  rank,
  pid,
  pidNamespace,
}: Pick<RankReport, 'rank' | 'pid' | 'pidNamespace'>): number {
  const found = readdirSync('/proc').find((entry) => {
    try {
      if (!/^\d+$/.test(entry) || readlinkSync(`/proc/${entry}/ns/pid`) !== pidNamespace) return false;
      // The last of these is its pid in its own namespace.
      return /^NSpid:.*\t(\d+)$/m.exec(readFileSync(`/proc/${entry}/status`, 'utf8'))?.[1] === String(pid);
    } catch {
      // That process has ended since the listing.
      return false;
    }
  });
  if (found === undefined) throw new BenchError(`Rank ${rank} ended before it was killed`);
  return Number(found);
}
