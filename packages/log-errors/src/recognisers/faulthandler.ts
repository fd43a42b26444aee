import { endedBySignal } from '../exit-status.ts';
import type { Finding } from '../finding.ts';
import { type Frame, locationOf, parseFrame } from '../frames.ts';
import type { LogLine } from '../log-lines.ts';

const FATAL_ERROR = /Fatal Python error: (.+)/;
const SIGNAL = /^(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating[ -]point exception)$/;
const STACK_HEADER = /^(Current thread|Thread|Stack) .{0,100}most recent call first\):$/;
const OTHER_LINE =
  /^(?:Extension modules: |Python runtime state: |<no Python frame>|Garbage-collecting|\.\.\.$)/;

/** Python's "Fatal Python error", with the stack of the thread that it happened in. */
export function fatalPythonErrors(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap(({ text, rank }, at): Finding[] => {
    const [message, reason] = FATAL_ERROR.exec(text) ?? [];
    if (message === undefined || reason === undefined) return [];
    const { frames, end } = readStacks(lines, at + 1);
    const found = { rank, ...locationOf(frames), lines: lines.slice(at, end) };
    return SIGNAL.test(reason)
      ? [{ ...endedBySignal(reason.replace('-', ' ')), ...found }]
      : [{ type: 'error', kind: 'Exception', text: message, fatality: 'certain', ...found }];
  });
}

function readStacks(lines: readonly LogLine[], start: number): { frames: Frame[]; end: number } {
  const frames = [];
  let inCurrentThread = false;
  let end = start;
  for (; end < lines.length; end++) {
    const text = lines[end]?.text.trimStart() ?? '';
    const header = STACK_HEADER.exec(text);
    const frame = parseFrame(text);
    if (FATAL_ERROR.test(text) || !(header || frame || OTHER_LINE.test(text))) break;
    if (header) inCurrentThread = header[1] !== 'Thread';
    if (frame && inCurrentThread) frames.push(frame);
  }
  return { frames: frames.reverse(), end };
}
