import { type Line, type Span, textOf } from './line.ts';
import { oneLine } from './text.ts';

export type Row = readonly Span[];

const GAP = 3;

/** The width of each column. Give an earlier result as `least`, so that rows printed later line up with those above. */
export function columnWidths(rows: readonly Row[], least: readonly number[] = []): number[] {
  const widths = [...least];
  for (const row of rows) {
    row.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, oneLine(textOf(cell)).length)));
  }
  return widths;
}

/** Lays out columns as kubectl does. Nothing is cut off, and no line ends in spaces. */
export function table(rows: readonly Row[], widths: readonly number[] = columnWidths(rows)): Line[] {
  return rows.map((row) => {
    const last = row.findLastIndex((cell) => oneLine(textOf(cell)) !== '');
    return row.slice(0, last + 1).flatMap((cell, at) => {
      const text = oneLine(textOf(cell));
      const padding = at === last ? '' : ' '.repeat((widths[at] ?? 0) - text.length + GAP);
      return [typeof cell === 'string' ? text : { ...cell, text }, padding];
    });
  });
}
