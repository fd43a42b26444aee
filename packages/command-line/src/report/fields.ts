import { type Line, type Span, styled } from '../terminal/line.ts';
import { oneLine, wrap } from '../terminal/text.ts';
import { stateSpan } from './state.ts';
import type { Summary } from './summary.ts';

/** What the text of a report depends on: the time for ages, and the terminal's width. */
export interface ReportSettings {
  readonly now: number;
  readonly width: number;
}

const LABEL_WIDTH = 11;
const MIN_TEXT_WIDTH = 30;

/** A label and its text, wrapped and indented to one column. Returns no line if there is no text. */
export function field(
  label: string,
  text: string | undefined,
  { width }: ReportSettings,
  indent = 0,
): Line[] {
  if (!text) return [];
  return wrap(oneLine(text), Math.max(MIN_TEXT_WIDTH, width - indent - LABEL_WIDTH)).map((part, at) => [
    margin(at === 0 ? label : '', indent),
    part,
  ]);
}

export function margin(label: string, indent: number): Span {
  return styled('dim', ' '.repeat(indent) + label.padEnd(LABEL_WIDTH));
}

export function headline({ kind, name, namespace = '', state }: Summary): Line {
  return [styled('bold', oneLine(`${kind} ${namespace}/${name}`)), ' is ', stateSpan(oneLine(state))];
}
