// Tells a hang that a heartbeat hides from a job in which only one rank logs its progress. In both, some ranks write
// and the others are silent. But in the hang the silent ranks had been counting steps, and the others only repeat
// themselves.

import type { LogLine, LogTail } from '../evidence.ts';

/** Fewer lines than this show no pattern. */
const MIN_LINES = 3;
/** Lines that come faster than this are a burst, as at start-up, and say nothing about when the next is due. */
const MIN_INTERVAL_MS = 100;
/** With no stall timeout to go by, a pause as long as an evaluation or a checkpoint is not yet suspect. */
const LONG_SILENCE_MS = 10 * 60_000;

export interface StoppedProgress {
  /** The pods that have written nothing since the progress stopped. */
  readonly silent: readonly string[];
  /** The newest line that reported progress. */
  readonly last: LogLine;
  /** A pod that goes on writing, and the line that it repeats. */
  readonly heartbeat: { readonly pod: string; readonly text: string };
}

const timeOf = ({ at }: LogLine): number => Date.parse(at);
const shapeOf = ({ text }: LogLine): string => text.replace(/\d+/g, '0');
const withoutTimes = ({ text }: LogLine): string =>
  text.replace(/\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d(?:[.,]\d+)?/g, '');

export function findStoppedProgress(
  tails: readonly LogTail[],
  timeoutMs: number | undefined,
  now: number,
): StoppedProgress | undefined {
  const logs = tails.map(({ pod, lines }) => ({ pod, lines: lines.filter(({ text }) => text !== '') }));
  const [last] = logs
    .flatMap(({ lines }) => overdueLine(lines, timeoutMs, now) ?? [])
    .sort((a, b) => timeOf(b) - timeOf(a));
  if (!last) return undefined;

  // Ranks write the same step at slightly different times, and by different clocks.
  const settledAt = timeOf(last) + Math.min(timeoutMs ?? Infinity, LONG_SILENCE_MS) / 10;
  const since = logs.map(({ pod, lines }) => ({
    pod,
    lines: lines.filter((line) => timeOf(line) > settledAt),
  }));
  const writing = since.filter(({ lines }) => lines.length > 0);
  const [first] = writing;
  if (!first || !writing.every(({ lines }) => onlyRepeats(lines))) return undefined;
  return {
    silent: since.filter(({ lines }) => lines.length === 0).map(({ pod }) => pod),
    last,
    heartbeat: { pod: first.pod, text: first.lines.at(-1)?.text ?? '' },
  };
}

/** The last line, if it ends a series that differs only in its numbers, and the next is long overdue. */
function overdueLine(
  lines: readonly LogLine[],
  timeoutMs: number | undefined,
  now: number,
): LogLine | undefined {
  const last = lines.at(-1);
  const series = last ? lines.filter((line) => shapeOf(line) === shapeOf(last)) : [];
  const [first] = series;
  if (!first || !last || new Set(series.map(withoutTimes)).size < MIN_LINES) return undefined;
  const interval = (timeOf(last) - timeOf(first)) / (series.length - 1);
  // A stall timeout says when to end an attempt, so a generous one must not keep a hang from being named.
  const allowed = Math.min(
    Math.max(LONG_SILENCE_MS, 10 * interval),
    Math.max(timeoutMs ?? Infinity, 3 * interval),
  );
  return interval >= MIN_INTERVAL_MS && now - timeOf(last) > allowed ? last : undefined;
}

export function onlyRepeats(lines: readonly LogLine[]): boolean {
  return lines.length >= MIN_LINES && 2 * new Set(lines.map(withoutTimes)).size <= lines.length;
}
