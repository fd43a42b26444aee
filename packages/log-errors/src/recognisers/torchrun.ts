import { endedBySignal, exitedWith } from '../exit-status.ts';
import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

const AGENT_RECORD = /torch\/distributed\/[\w/]{1,100}\.py:\d+\]|^[A-Z]+:torch\.distributed\./;
const WORKER_FAILED = /failed \(exitcode: (-?\d{1,3})\) local_rank: /;

const RULER = /^={10,}$/;
/** The line with `ChildFailedError`, a ruler, the title and another ruler. */
const LINES_BEFORE_HEADING = 4;
const HEADING = /^(?:Failures:|Root Cause \(first observed failure\):| {2}<NO_OTHER_FAILURES>)$/;
const FIELD = /^ {2}(?:time {6}|host {6}|rank {6}|exitcode {2}|error_file|traceback ): /;
const RANK = /\b(\d{1,9}) \(local_rank: \d+\)$/;
const EXIT_CODE = /: (-?\d{1,3}) \(pid: \d+\)/;
const SIGNAL = /Signal (\d{1,2}) \(\w+\) received by PID/;

/** The records that torchrun's agent logs, and the banner that it ends with. */
export function torchrunReports(lines: readonly LogLine[]): Finding[] {
  const findings: Finding[] = [];
  for (let at = 0, unread = 0; at < lines.length; at++) {
    const text = lines[at]?.text ?? '';
    if (AGENT_RECORD.test(text) || WORKER_FAILED.test(text)) {
      findings.push(agentRecord(lines.slice(at, at + 1)));
    } else if (HEADING.test(text) || FIELD.test(text)) {
      // A tail can begin with a fragment of any of the lines before the first heading, which nothing else recognises.
      const start = Math.max(
        unread,
        text === 'Failures:' || at <= LINES_BEFORE_HEADING ? at - LINES_BEFORE_HEADING : at,
      );
      unread = endOfBanner(lines, at);
      findings.push(rootCause(lines.slice(start, unread)));
      at = unread - 1;
    }
  }
  return findings;
}

function agentRecord(lines: readonly LogLine[]): Finding {
  // The agent logs a worker's failure once it has stopped the others, and then either starts them again or exits.
  return { type: 'ignored', lines, endsAttempt: lines.some(({ text }) => WORKER_FAILED.test(text)) };
}

function endOfBanner(lines: readonly LogLine[], at: number): number {
  for (let end = at + 1; end < lines.length; end++) {
    const text = lines[end]?.text ?? '';
    if (RULER.test(text)) return end + 1;
    if (!HEADING.test(text) && !/^(?: {2}|-{10}|\[\d+\]:$)/.test(text)) return end;
  }
  return lines.length;
}

/** The root cause is the banner's last entry. */
function rootCause(lines: readonly LogLine[]): Finding {
  const last = (field: RegExp): string | undefined =>
    field.exec(lines.findLast(({ text }) => field.test(text))?.text ?? '')?.[1];
  const [rank, code, signal] = [RANK, EXIT_CODE, SIGNAL].map(last);
  const status = code ? exitedWith(code) : signal && endedBySignal(signal);
  if (!status) return { type: 'ignored', lines };
  return { ...status, rank: rank === undefined ? undefined : Number(rank), lines };
}
