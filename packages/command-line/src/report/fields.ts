import { type Line, type Span, toned } from '../terminal/line.ts';
import { oneLine, wrap } from '../terminal/text.ts';
import { stateSpan } from './state.ts';
import type { Summary } from './summary.ts';

/** How a report is to be set. */
export interface Page {
  readonly now: number;
  readonly width: number;
}

const LABEL_WIDTH = 11;
const NARROWEST = 30;

/** A label and its text, which wraps under itself. No text, no line. */
export function field(label: string, text: string | undefined, { width }: Page, indent = 0): Line[] {
  if (!text) return [];
  return wrap(oneLine(text), Math.max(NARROWEST, width - indent - LABEL_WIDTH)).map((part, at) => [
    margin(at === 0 ? label : '', indent),
    part,
  ]);
}

export function margin(label: string, indent: number): Span {
  return toned('dim', ' '.repeat(indent) + label.padEnd(LABEL_WIDTH));
}

export function headline({ kind, name, namespace = '', state }: Summary): Line {
  return [toned('bold', oneLine(`${kind} ${namespace}/${name}`)), ' is ', stateSpan(oneLine(state))];
}
