import { endedBySignal, exitedWith } from '../exit-status.ts';
import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

const RULER = /^-{60,}$/;
const MAX_MESSAGE_LINES = 40;

const SIGNALLED =
  /noticed that process rank (\d{1,9}) with PID \d+ on node \S{1,253} exited on signal (\d{1,2})/;
const EXITED = /Process name: \[\S{1,300},(\d{1,9})\] Exit code: (\d{1,3})/;
const ABORTED =
  /MPI_ABORT was invoked on rank (\d{1,9}) in communicator .{1,300}?[Ee]rrorcode:? (-?\d{1,10})/;
const LEFT_EARLY =
  /has exited due to process rank (\d{1,9}) with PID \d+ on node \S{1,253} (calling "abort")?/;
const LOST_PEER =
  /(?:ORTE|PRTE) has lost communication with a remote daemon|An MPI communication peer process has unexpectedly disconnected/;
const REMOTE_NODE = /(?:Remote daemon: \S{1,300} on node|Peer host:) (\S{1,253})/;
const NOT_STARTED = /^(?:There are not enough slots|\w{1,20} was unable to (?:find|launch|reliably start))/;
const NO_DAEMON = /^A daemon failed to report back after being spawned/;
const NO_SSH = /^The value of the MCA parameter "plm_rsh_agent" was set to a path that could not be found/;
const NO_INFORMATION = /^(?:Primary job terminated normally|ORTE does not know how to route a message)/;

/** The messages that Open MPI prints between two rulers. */
export function mpirunReports(lines: readonly LogLine[]): Finding[] {
  const findings: Finding[] = [];
  let start = 0;
  lines.forEach(({ text }, at) => {
    if (!RULER.test(text)) return;
    const finding = at - start <= MAX_MESSAGE_LINES && readMessage(lines.slice(start, at + 1));
    if (finding) findings.push(finding);
    start = at + 1;
  });
  return findings;
}

function readMessage(lines: readonly LogLine[]): Finding | undefined {
  // Open MPI wraps its messages, at places that differ between versions.
  const message = lines
    .map(({ text }) => text)
    .join(' ')
    .replace(/\s+/g, ' ');

  const [, signalled, signal] = SIGNALLED.exec(message) ?? [];
  if (signal) return { ...endedBySignal(signal), rank: Number(signalled), lines };
  const [, exited, code] = EXITED.exec(message) ?? [];
  if (code) return { ...exitedWith(code), rank: Number(exited), lines };
  const [, aborted, errorCode] = ABORTED.exec(message) ?? [];
  if (errorCode) {
    return {
      type: 'exit',
      text: `MPI_Abort was called with error code ${errorCode}`,
      rank: Number(aborted),
      lines,
    };
  }
  const [, left, calledAbort] = LEFT_EARLY.exec(message) ?? [];
  if (left) {
    const text = calledAbort ? 'MPI_Abort was called' : 'The process exited without calling MPI_Finalize';
    return { type: 'exit', text, rank: Number(left), lines };
  }
  const lost = LOST_PEER.exec(message)?.[0];
  if (lost) {
    const node = REMOTE_NODE.exec(message)?.[1];
    const text = node ? `${lost} on ${node}` : lost;
    return { type: 'error', kind: 'PeerFailure', text, fatality: 'certain', lines };
  }
  return readLaunchMessage(message, lines);
}

/** A message that is not about a rank or a daemon that had started. */
function readLaunchMessage(message: string, lines: readonly LogLine[]): Finding | undefined {
  const noSsh = NO_SSH.exec(message)?.[0];
  if (noSsh) return { type: 'error', kind: 'Exception', text: noSsh, fatality: 'certain', lines };
  if (NOT_STARTED.test(message) || NO_DAEMON.test(message)) {
    const executable = /Executable: (\S+)/.exec(message)?.[1];
    const sentence = message.split(/[.:,] /, 1)[0] ?? message;
    return { type: 'exit', text: executable ? `${sentence}: ${executable}` : sentence, lines };
  }
  return NO_INFORMATION.test(message) ? { type: 'ignored', lines } : undefined;
}
