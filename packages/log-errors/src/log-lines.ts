import { plainLine } from './plain-line.ts';
import { linesOfLastAttempt } from './wrapper-lines.ts';

/** One line of a log that is not blank, without the prefixes that launchers add. */
export interface LogLine {
  /** The position among all such lines of the log. */
  readonly index: number;
  /** Plain text that keeps its indentation. */
  readonly text: string;
  /** Equal for lines with the same prefixes, and empty for lines with none. */
  readonly source: string;
  readonly rank: number | undefined;
  /** Whether the line began with `[rank1]: `, which PyTorch adds to the traceback of an uncaught exception. */
  readonly uncaught: boolean;
  /** How often the line was drawn. A progress bar is one line that is drawn many times. */
  readonly draws: number;
}

const MAX_LOG_LENGTH = 1 << 20;
const MAX_LINES = 10_000;

/** `[1,3]<stderr>:` from `mpirun --tag-output`, and `[3]<stderr>:` from Horovod. */
const MPI_TAG = /^\[(?:[\w.@-]{1,200},)?(\d{1,9})\]<std(?:out|err|diag)>:/;
/** `[default0]:` from `torchrun --tee`. Its number is the local rank, which is not the rank on any node but the first. */
const TEE_TAG = /^\[(?!rank\d)[a-z_]{1,40}\d{1,9}\]:/i;
const RANK_TAG = /^\[rank(\d{1,9})\]:( ?)/;
/** DeepSpeed reaches other hosts through pdsh, which puts `host: ` before each line. */
const HOST_TAG = /^([a-z\d][a-z\d.-]{0,252}):(?: |$)/;
const AFTER_HOST_TAG = /^(?:\[rank\d|Traceback \(|\[[\d :,-]{23}\] \[[A-Z]+\] \[launch\.py)/;
/** A progress bar leaves its line unfinished, so a traceback begins in the middle of that line. */
const TRACEBACK_AFTER_BAR = /(?<!: ?)\[rank\d{1,9}\]: Traceback \(/;

/** The last 10,000 lines in the last 2^20 characters of a log, without blank ones, a restart wrapper's and those of earlier attempts. */
export function logLines(log: string): LogLine[] {
  const drawn = linesOfLastAttempt(lastLinesDrawn(log.slice(-MAX_LOG_LENGTH)), ({ text }) => text);
  const hosts = new Set(drawn.flatMap(({ text }) => pdshHost(text) ?? []));
  // Open MPI 5 puts a space after its tag. In version 4, a space there is the line's own indentation.
  const spaceAfterMpiTag = drawn.every(
    ({ text }) => (text[MPI_TAG.exec(text)?.[0].length ?? -1] ?? ' ') === ' ',
  );
  return drawn
    .map(({ text, draws }) => ({ ...withoutPrefixes(text, hosts, spaceAfterMpiTag), draws }))
    .filter(({ text }) => text !== '')
    .map((line, index) => ({ ...line, index }));
}

function lastLinesDrawn(log: string): { text: string; draws: number }[] {
  const lines = [];
  for (let end = log.length; end > 0 && lines.length < MAX_LINES;) {
    const start = log.lastIndexOf('\n', end - 1) + 1;
    const raw = log.slice(start, end);
    const shown = plainLine(raw).trimEnd();
    end = start - 1;
    if (shown === '') continue;
    const split = shown.search(TRACEBACK_AFTER_BAR);
    if (split > 0) lines.push({ text: shown.slice(split), draws: 1 });
    lines.push({ text: split > 0 ? shown.slice(0, split) : shown, draws: raw.trim().split('\r').length });
  }
  return lines.reverse();
}

/** `word: ` begins many ordinary lines, so it is taken for a host only if it also precedes a launcher's or Python's output. */
function pdshHost(line: string): string | undefined {
  const tag = HOST_TAG.exec(line);
  return tag && AFTER_HOST_TAG.test(line.slice(tag[0].length)) ? tag[1] : undefined;
}

function withoutPrefixes(
  line: string,
  hosts: ReadonlySet<string>,
  spaceAfterMpiTag: boolean,
): Omit<LogLine, 'index' | 'draws'> {
  let text = line;
  const strip = (tag: RegExp): RegExpExecArray | null => {
    const match = tag.exec(text);
    if (match) text = text.slice(match[0].length);
    return match;
  };
  const host = hosts.has(HOST_TAG.exec(text)?.[1] ?? '') ? strip(HOST_TAG) : null;
  const mpi = strip(MPI_TAG);
  if (mpi && spaceAfterMpiTag) strip(/^ /);
  const tee = strip(TEE_TAG);
  const torch = strip(RANK_TAG);
  const rank = torch?.[1] ?? mpi?.[1];
  return {
    text,
    source: [host?.[1], mpi?.[1], tee?.[0], torch?.[1]].join(' ').trimEnd(),
    rank: rank === undefined ? undefined : Number(rank),
    uncaught: torch?.[2] === ' ',
  };
}
