const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** Short, as in kubectl's AGE column: `95s`, `5m10s`, `47m`, `3h12m`, `12d`. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const at = UNITS.findIndex(([, size]) => seconds >= 2 * size);
  const [unit, size] = UNITS[at] ?? ['s', 1];
  const whole = Math.floor(seconds / size);
  const finer = UNITS[at + 1];
  const rest = finer && whole < 10 ? Math.floor((seconds % size) / finer[1]) : 0;
  return `${whole}${unit}${finer && rest > 0 ? `${rest}${finer[0]}` : ''}`;
}

export function age(time: string | undefined, now: number): string {
  const then = Date.parse(time ?? '');
  return Number.isNaN(then) ? '<unknown>' : formatDuration(now - then);
}

/** A time and its age, such as `2026-03-01T10:00:00Z (5m ago)`. */
export function timeAndAge(time: string, now: number): string {
  return Number.isNaN(Date.parse(time)) ? time : `${time.replace(/\.\d+/, '')} (${age(time, now)} ago)`;
}
