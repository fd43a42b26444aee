import { formatDuration } from '@muster/command-line/page';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 });

export const count = (value: number): string => whole.format(value);

/** Always with one decimal, so that a column lines up. Time that is not zero is never shown as zero. */
export function hours(seconds: number): string {
  if (seconds === 0) return '0';
  return seconds < 180 ? '<0.1' : tenths.format(seconds / 3600);
}

export function percent(share: number | undefined): string {
  if (share === undefined) return '–';
  if (share > 0 && share < 0.01) return '<1%';
  return share > 0.99 && share < 1 ? '>99%' : `${Math.round(share * 100)}%`;
}

/** The time since then, as in kubectl's AGE column. */
export function age(time: string | undefined): string {
  const elapsed = Date.now() - Date.parse(time ?? '');
  return Number.isNaN(elapsed) ? '–' : formatDuration(elapsed);
}

/** In the browser's time zone. The date is left out if it is today's. */
export function clockTime(time: string | number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  const clock = date.toTimeString().slice(0, 8);
  if (date.toDateString() === new Date().toDateString()) return clock;
  return `${date.toLocaleDateString('en', { month: 'short', day: 'numeric' })} ${clock}`;
}

export const sentence = (clause: string): string =>
  `${clause.charAt(0).toUpperCase()}${clause.slice(1)}${/[.!?]$/.test(clause) ? '' : '.'}`;
