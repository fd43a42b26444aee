import { type Frame, parseFrame } from './frames.ts';
import { isProgress, saysSomething } from './line-types.ts';
import type { LogLine } from './log-lines.ts';

/** One Python traceback, as it was printed. */
export interface Traceback {
  /** The positions of its first and last lines among the lines that were parsed. */
  readonly first: number;
  readonly last: number;
  /** Whether the line `Traceback (most recent call last):` was there. */
  readonly hasHeader: boolean;
  /** The outermost frame comes first. */
  readonly frames: readonly Frame[];
  /** Such as `ValueError: no data`. */
  readonly text: string;
}

interface Unfinished {
  readonly first: number;
  readonly hasHeader: boolean;
  readonly frames: Frame[];
  /** The position of the last line that belongs to it. */
  last: number;
  /** The indentation of its frames. Source code is indented further. */
  indent: number;
}

const HEADER = 'Traceback (most recent call last):';
const EXCEPTION = /^([A-Za-z_][\w.<>]{0,199})(?::$|: |$)/;
/** A name that is surely an exception's, even with no traceback before it. */
const ERROR_NAME = /(?:^|\.)_?[A-Z]\w*(?:Error|Exception)$/;
/** A name that may be an exception's, such as `StopIteration` or `socket.timeout`, but not `INFO`. */
const CLASS_NAME = /^_?[A-Z]+[a-z]|\.\w+$/;
/** A message whose first line only announces the next. */
const CONTINUES = /:$|Exception encountered when calling/;
/** What TensorFlow prints between "Graph execution error:" and the error. */
const BEFORE_DETAIL = /^(?:Detected at node |Node: '|\d+ root error\(s\) found)/;
/** How many lines of other processes may come between two lines of a traceback. */
const MAX_INTERRUPTION = 10;

/** The tracebacks among the lines of one source. The start of one may be missing, up to the line that names the exception. */
export function parseTracebacks(lines: readonly LogLine[]): Traceback[] {
  const texts = lines.map(({ text }) => withoutGroupMargin(text));
  const tracebacks: Traceback[] = [];
  let open = cutOffTraceback(texts);
  for (let at = 0; at < texts.length; at++) {
    const text = texts[at] ?? '';
    if (open && at - open.last > MAX_INTERRUPTION) open = undefined;
    const frame = parseFrame(text);
    if (text.endsWith(HEADER)) {
      open = { first: at, last: at, hasHeader: true, frames: [], indent: indentOf(text) + 2 };
    } else if (frame) {
      open ??= { first: at, last: at, hasHeader: false, frames: [], indent: 0 };
      open.frames.push(frame);
      open.last = at;
      open.indent = indentOf(text);
    } else if (open && indentOf(text) > open.indent) {
      open.last = at;
    } else if (namesException(text, open?.last === at - 1)) {
      const message = readMessage(texts, at);
      const frames = [...(open?.frames ?? []), ...message.frames];
      tracebacks.push({ ...message, frames, first: open?.first ?? at, hasHeader: open?.hasHeader ?? false });
      open = undefined;
      at = message.last;
    }
  }
  return tracebacks;
}

/** A tail can begin anywhere in a traceback. Its first line is then a fragment, and the next is indented or is torchrun's error. */
function cutOffTraceback([, second = '']: readonly string[]): Unfinished | undefined {
  if (indentOf(second) < 2 && !second.includes('ChildFailedError')) return undefined;
  return { first: 0, last: 0, hasHeader: false, frames: [], indent: 2 };
}

function namesException(text: string, followsTraceback: boolean): boolean {
  const name = EXCEPTION.exec(text.trimStart())?.[1];
  if (name === undefined) return false;
  // A name and a colon with nothing around them can be the end of any line that a tail cut, such as `…/PollForError:`.
  // With a fraction after them they are a metric, such as `MeanSquaredError: 0.03`.
  if (ERROR_NAME.test(name))
    return followsTraceback || (text !== `${name}:` && !/: -?\d+\.\d+(?:e-?\d+)?$/.test(text));
  return followsTraceback && CLASS_NAME.test(name) && !isProgress(text.trimStart().slice(0, name.length + 3));
}

/** The exception on the line `at`, joined with the line that gives the reason if that is a later one. */
function readMessage(texts: readonly string[], at: number): Pick<Traceback, 'text' | 'last' | 'frames'> {
  const text = texts[at]?.trim() ?? '';
  if (text.includes('NCCL error')) {
    const label = texts.slice(at, at + 4).indexOf('Last error:');
    const reason = label < 0 ? undefined : texts[at + label + 1];
    if (reason && !reason.endsWith(HEADER))
      return { text: `${text}: ${reason}`, last: at + label + 1, frames: [] };
  }
  if (!CONTINUES.test(text)) return { text, last: at, frames: [] };

  // TensorFlow lists the frames that defined the failing operation before it gives the reason.
  const frames: Frame[] = [];
  let frameIndent = Infinity;
  let next = at + 1;
  for (; next < texts.length; next++) {
    const line = texts[next] ?? '';
    const frame = parseFrame(line);
    if (frame) {
      frames.push(frame);
      frameIndent = indentOf(line);
    } else if (indentOf(line) <= frameIndent && !BEFORE_DETAIL.test(line.trimStart())) break;
  }
  const reason = texts[next]?.trim() ?? '';
  return saysSomething(reason) && !reason.endsWith(HEADER)
    ? { text: `${text} ${reason}`, last: next, frames }
    : { text, last: next - 1, frames };
}

/** Python draws a margin of `|` and `+` beside the tracebacks of an exception group. */
function withoutGroupMargin(text: string): string {
  return text.replace(/^( {2,40})[|+] /, '$1  ');
}

function indentOf(text: string): number {
  return text.length - text.trimStart().length;
}
