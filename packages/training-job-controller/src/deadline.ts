import type { JobContext } from './context.ts';

/** When `activeDeadlineSeconds` runs out, in milliseconds since the epoch. */
export function activeDeadlineOf({ job, startedAt }: JobContext): number | undefined {
  const seconds = job.runPolicy.activeDeadlineSeconds;
  return seconds === undefined || startedAt === undefined ? undefined : startedAt + seconds * 1000;
}

/** If the job is past that deadline, a clause that completes "failed because". */
export function exceededDeadline(context: JobContext): string | undefined {
  return context.now >= (activeDeadlineOf(context) ?? Infinity)
    ? `it was active for longer than its deadline of ${context.job.runPolicy.activeDeadlineSeconds} s`
    : undefined;
}

/** In milliseconds since the epoch. The API server stores some times that `Date.parse` cannot read; those are absent. */
export function parseTime(text: string | undefined): number | undefined {
  const time = Date.parse(text ?? '');
  return Number.isNaN(time) ? undefined : time;
}

export function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time): time is number => time !== undefined && !Number.isNaN(time));
  return known.length > 0 ? Math.min(...known) : undefined;
}
