import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { BenchError } from '../bench-error.ts';

/** Longer than the longest restart delay, back-off and grace period of a trial together. */
const TIMEOUT_MS = 3 * 60_000;

/** A line that a rank appends to its trial's file. */
export interface RankReport {
  /** Its process has started, or has finished its first training step. */
  readonly event: 'runs' | 'steps';
  /** By the rank's own reading of the machine's clock, in seconds since the epoch. */
  readonly at: number;
  readonly rank: number;
  readonly attempt: number;
  /** Within `pidNamespace`. */
  readonly pid: number;
  readonly pidNamespace: string;
  /** Empty outside a pod. */
  readonly podUid: string;
}

/** A last line with no line break is still being written, and is left out. */
export function parseReports(text: string): RankReport[] {
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => {
      const [, event, at, rank, attempt, pid, pidNamespace = '', podUid = ''] =
        /^(runs|steps) ([\d.]+) (\d+) (\d+) (\d+) (\S+) (\S*)$/.exec(line) ?? [];
      if (event !== 'runs' && event !== 'steps') throw new BenchError(`A rank reported "${line}"`);
      const numbers = { at: Number(at), rank: Number(rank), attempt: Number(attempt), pid: Number(pid) };
      return { event, ...numbers, pidNamespace, podUid };
    });
}

export interface ExpectedReport {
  readonly event: RankReport['event'];
  readonly attempt: number;
  readonly ranks: number;
}

/**
 * Each rank's latest such report, in the order of the ranks, or nothing while one is missing. A rank that the kubelet
 * runs again with an earlier attempt's number has not recovered.
 */
export function fromEveryRank(
  reports: readonly RankReport[],
  { event, attempt, ranks }: ExpectedReport,
): RankReport[] | undefined {
  if (reports.some((report) => report.attempt > attempt))
    throw new BenchError(
      `The job went past attempt ${attempt}, so something other than the kill restarted it`,
    );
  const found = Array.from({ length: ranks }, (_, rank) =>
    reports.findLast((each) => each.event === event && each.attempt === attempt && each.rank === rank),
  );
  return found.every((report) => report !== undefined) ? found : undefined;
}

/** The reports carry their own times, so how often the file is read changes no figure. */
export async function untilReported(
  file: string,
  awaited: ExpectedReport,
  signal: AbortSignal,
): Promise<RankReport[]> {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline;) {
    const found = fromEveryRank(parseReports(readFileSync(file, 'utf8')), awaited);
    if (found) return found;
    await sleep(100, undefined, { signal });
  }
  throw new BenchError(`Not every rank ${awaited.event} in attempt ${awaited.attempt}, after three minutes`);
}
