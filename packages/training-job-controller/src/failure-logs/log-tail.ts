import { buffer } from 'node:stream/consumers';
import { type KubeClient, splitTimestamp } from '@muster/kube-client';
import {
  findError,
  linesOfLastAttempt,
  type LoggedError,
  parseWrapperLine,
  plainLine,
  type ProcessState,
} from '@muster/log-errors';

/** Which run of which container to read. */
export interface LogTarget {
  readonly pod: string;
  readonly uid: string;
  readonly container: string | undefined;
  readonly state: ProcessState | undefined;
  /** Whether the run that failed is the one before the present one. */
  readonly previous: boolean;
  /** If the kubelet is about to start the container again: when it ended, by its node's clock. */
  readonly restartsAfter?: string | undefined;
}

export interface LogTail {
  /** Plain text, in which each line begins with its time. */
  readonly text: string;
  readonly error: LoggedError | undefined;
}

/** What is kept of one attempt's logs. A traceback under torchrun's banner takes about 5 kB. */
export const MAX_KEPT_BYTES = 32 * 1024;

const MAX_READ_BYTES = 1024 * 1024;
/**
 * The kubelet applies its limit on bytes from the start of the tail, so long lines can push the end out of reach. The
 * runtime stores a long line as pieces of 16 kB, each of which counts as a line, so the second tail is within the limit.
 */
const TAIL_LINES = { first: 1000, second: 60 };
/** The kubelet answers with this and status 200 when a container's log has been removed. */
const NO_LOG = /^(?:unable to retrieve container logs for|failed to try resolving symlinks in path) /;

/** Reads the end of a log, and finds the error in it. It rejects if the log cannot be read. */
export async function readLogTail(
  client: KubeClient,
  namespace: string,
  { pod: name, container, state, previous, restartsAfter }: LogTarget,
  signal: AbortSignal,
): Promise<LogTail> {
  const readLines = async (isPrevious: boolean, tailLines: number): Promise<Buffer> => {
    const options = {
      container,
      previous: isPrevious,
      tailLines,
      limitBytes: MAX_READ_BYTES,
      timestamps: true,
    };
    return buffer(client.logs({ namespace, name }, { ...options, signal }));
  };
  const read = async (isPrevious: boolean): Promise<string> => {
    const bytes = await readLines(isPrevious, TAIL_LINES.first);
    return (
      bytes.length < MAX_READ_BYTES ? bytes : await readLines(isPrevious, TAIL_LINES.second)
    ).toString();
  };

  let log = await read(previous);
  // The kubelet may have restarted the container since it reported the exit. An empty log may also be that of a run
  // which printed nothing, and there may then be no earlier run to read.
  if (restartsAfter !== undefined && mayBeOfLaterRun(log, restartsAfter))
    log = await read(true).catch(() => log);
  if (NO_LOG.test(log)) throw new Error('its node no longer has it');
  return toTail(log, state);
}

/** Exits are timed in whole seconds, rounded down. */
function mayBeOfLaterRun(log: string, endedAt: string): boolean {
  const lines = log.trimEnd().split('\n').map(splitTimestamp);
  // In the container that follows a crash, a wrapper only repeats that the attempt has failed.
  const onlyWaits = lines.every(({ text }) => parseWrapperLine(text)?.event === 'Failed');
  const firstLineAt = Date.parse(lines[0]?.stamp ?? '');
  return log === '' || NO_LOG.test(log) || onlyWaits || firstLineAt >= Date.parse(endedAt) + 1000;
}

function toTail(log: string, state: ProcessState | undefined): LogTail {
  const all = (log === '' ? [] : log.replace(/\n$/, '').split('\n')).map((line) => {
    const { stamp, text } = splitTimestamp(line);
    return { time: stamp && `${stamp} `, text: plainLine(text) };
  });
  const lines = linesOfLastAttempt(all, ({ text }) => text);
  return {
    text: lastLines(lines.map(({ time, text }) => `${time}${text}\n`).join(''), MAX_KEPT_BYTES),
    error: findError(lines.map(({ text }) => text).join('\n'), state),
  };
}

/** As many whole lines from the end as fit in that many bytes. */
export function lastLines(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= maxBytes) return text;
  return bytes.toString('utf8', bytes.indexOf('\n', bytes.length - maxBytes - 1) + 1);
}
