import { kindOf } from '../error-kind.ts';
import type { Finding } from '../finding.ts';
import { isProgress } from '../line-types.ts';
import type { LogLine } from '../log-lines.ts';

/** The start of a record, with its severity. */
const RECORD_FORMATS = [
  // Abseil: F0101 00:01:13.695899    4749 client.h:80]
  /^([IWEF])\d{4} [\d:.]{8,40} +\d+ \S{1,200}\.(?:cc|cpp|h):\d+\] /,
  // TensorFlow: 2027-01-01 00:01:18.762893: E tensorflow/core/ring_alg.cc:291]
  /^[\d-]{10} [\d:.]{8,20}: ([IWEF]) \S{1,200}:\d+\] /,
  // PyTorch: [E101 00:01:41.325111145 socket.cpp:1028]
  /^\[([IWEF])(?:\d{3,4} [\d:.]{8,20})? \S{1,200}:\d+\] /,
];
/** The process group and the rank within it, which PyTorch puts before NCCL's messages. */
const GROUP = /^(?:\[(?:PG [^\]]{1,200}|Rank \d+|c10d)\] )+/;
/** PyTorch's NCCL watchdog ends the process after either of these. */
const WATCHDOG = /Watchdog caught collective operation timeout|watchdog thread terminated with exception: /;
const WATCHDOG_PREAMBLE = /^.{0,40}watchdog thread terminated with exception: (?:\[Rank \d+\] )?/;
const MAX_CONTINUATION_LINES = 30;

/** Records that the C++ parts of PyTorch, JAX and TensorFlow log: fatal ones, and errors that are about another rank. */
export function nativeLogErrors(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap(({ text: line, rank }, at): Finding[] => {
    const record = parseRecord(line);
    if (!record || record.severity === 'I' || record.severity === 'W') return [];
    const fatal = record.severity === 'F' || WATCHDOG.test(record.message);
    const kind = kindOf(record.message);
    // These libraries log errors that they recover from, such as a failed allocation, so no other error is blamed.
    if (!fatal && kind !== 'PeerFailure') return [];
    const text = record.message.replace(GROUP, '').replace(WATCHDOG_PREAMBLE, '');
    const fatality = fatal ? 'certain' : 'unlikely';
    return [{ type: 'error', kind, text, rank, fatality, lines: lines.slice(at, endOfRecord(lines, at)) }];
  });
}

function parseRecord(text: string): { severity: string; message: string } | undefined {
  for (const format of RECORD_FORMATS) {
    const [start, severity] = format.exec(text) ?? [];
    if (start && severity) return { severity, message: text.slice(start.length) };
  }
  return undefined;
}

/** Nothing marks the later lines of a record, so it is taken to last until a line that is plainly something else. */
function endOfRecord(lines: readonly LogLine[], at: number): number {
  const limit = Math.min(lines.length, at + 1 + MAX_CONTINUATION_LINES);
  for (let end = at + 1; end < limit; end++) {
    const text = lines[end]?.text ?? '';
    if (parseRecord(text) || isProgress(text) || text.includes('Traceback (')) return end;
  }
  return limit;
}
