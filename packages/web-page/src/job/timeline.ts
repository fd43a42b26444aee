import type { JobReport } from '@muster/command-line/page';

export type Incident = JobReport['history'][number];

/** Times are milliseconds since the epoch. */
export interface Attempt {
  readonly number: number;
  /** Absent if the attempt before it is no longer on record. */
  readonly start: number | undefined;
  /** Until then it was recovering from the failure before it. It equals `start` in the first attempt. */
  readonly recoveredAt: number | undefined;
  readonly end: number;
  /** What ended it. */
  readonly incident: Incident | undefined;
  /** How many attempts just before it are no longer on record. */
  readonly dropped: number;
}

/** Oldest first. A job that has not started has none. */
export function attemptsOf(
  { history, attempt, startedAt, createdAt, finishedAt, time }: JobReport,
  now: number,
): Attempt[] {
  if (!startedAt && history.length === 0) return [];
  // Resuming a job resets its start time, which can then be later than its first failure.
  const firstStart = [startedAt, createdAt]
    .map((time) => Date.parse(time ?? ''))
    .find((time) => time <= (history[0] ? Date.parse(history[0].at) : Infinity));
  const incidents = history.at(-1)?.attempt === attempt ? history : [...history, undefined];
  return incidents.map((incident, at) => {
    const [number, before] = [incident?.attempt ?? attempt, history[at - 1]];
    const dropped = number - (before?.attempt ?? 0) - 1;
    const end = Date.parse(incident?.at ?? finishedAt ?? '') || now;
    const known = { number, end, incident, dropped };
    if (dropped > 0) return { ...known, start: undefined, recoveredAt: undefined };
    if (!before) return { ...known, start: firstStart, recoveredAt: firstStart };
    const start = Date.parse(before.at);
    // When the kubelet started a container again is not on record, so only a wait that goes on now is drawn as one.
    const isUntimed = before.inPlace && (incident !== undefined || time?.phase !== 'recovering');
    const recoveredAt = isUntimed ? start : Math.min(Date.parse(before.recoveredAt ?? '') || end, end);
    return { ...known, start, recoveredAt };
  });
}
