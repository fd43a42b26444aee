import { kindOf } from '../error-kind.ts';
import { endedBySignal, exitedWith } from '../exit-status.ts';
import type { ErrorFinding, Fatality, Finding } from '../finding.ts';
import { type Frame, isUserCode, locationOf } from '../frames.ts';
import type { LogLine } from '../log-lines.ts';
import { parseTracebacks, type Traceback } from '../tracebacks.ts';

/** Exceptions whose message is the traceback of another, from a worker process or a task. */
const WRAPPER = /^[\w.]+: Caught \w+ in |^[\w.]*(?:ProcessRaisedException|ExceptionGroup):/;
const CAUSED = 'The above exception was the direct cause';
const WHILE_HANDLING = 'During handling of the above exception';
/** How many lines of an exception's message may come before the next traceback of the same chain. */
const MAX_MESSAGE_LINES = 30;

/** torchrun's `ChildFailedError`, also in a tail that begins in the middle of that name. */
const CHILD_FAILED = /(?:^|Child)FailedError$/;
const STOPPED = /^[\w.]*SignalException: Process \d+ got signal: (\d{1,2})$/;
/** What torch.multiprocessing.spawn raises, and what Accelerate's launcher does, when a child ends with no exception. */
const CHILD_SIGNAL = /(?:terminated with signal |died with <Signals\.)(SIG[A-Z\d]{1,10})/;
const CHILD_EXIT = /(?:terminated with exit code|returned non-zero exit status) (\d{1,3})/;
const LAUNCHER_FILE =
  /\/(?:torch\/distributed\/run|accelerate\/commands\/launch|deepspeed\/launcher\/\w+)\.py$/;

/** What explains a chain of tracebacks, with the positions of the whole chain's first and last lines. */
interface Chain extends Pick<Traceback, 'first' | 'last' | 'hasHeader' | 'text'> {
  readonly kind: ErrorFinding['kind'];
  readonly fatality: Fatality;
  readonly origin: Origin;
}

/** Whose code raised an exception, and where. */
interface Origin extends Pick<ErrorFinding, 'file' | 'line'> {
  readonly owner: 'user' | 'library' | 'launcher';
}

/** Python's exceptions. A chain of exceptions is one finding. */
export function pythonExceptions(lines: readonly LogLine[]): Finding[] {
  const chains: Chain[] = [];
  for (const traceback of parseTracebacks(lines)) {
    const { frames, ...rest } = traceback;
    const next = {
      ...rest,
      kind: kindOf(rest.text),
      fatality: fatalityOf(traceback, lines),
      origin: originOf(frames),
    };
    const previous = chains.at(-1);
    const joined = previous && join(previous, next, lines[next.first - 1]?.text ?? '');
    if (joined) chains.pop();
    chains.push(joined ?? next);
  }
  return chains.map((chain) => toFinding(chain, lines));
}

function originOf(frames: readonly Frame[]): Origin {
  if (frames.some(isUserCode)) return { owner: 'user', ...locationOf(frames) };
  if (frames.some(({ file }) => LAUNCHER_FILE.test(file))) return { owner: 'launcher' };
  return { owner: 'library', ...locationOf(frames) };
}

/**
 * A traceback begins at the frame that caught the exception. So that of an uncaught exception begins at the top level of a
 * module, and one that begins in a function was caught there, or ended only a thread.
 */
function fatalityOf({ first, last, hasHeader, frames }: Traceback, lines: readonly LogLine[]): Fatality {
  const inTorchrunBanner = lines[first]?.text.startsWith('  traceback : ');
  if (lines[last]?.uncaught || inTorchrunBanner) return 'certain';
  // Hydra prints an exception that has left the program's `main` without the frames outside it, and then exits.
  if (lines.slice(last + 1, last + 3).some(({ text }) => text.includes('HYDRA_FULL_ERROR'))) return 'likely';
  if (!hasHeader) return frames.length > 0 || first === 0 ? 'likely' : 'unlikely';
  return ['<module>', '_run_module_as_main', undefined].includes(frames[0]?.function) ? 'likely' : 'unlikely';
}

function join(earlier: Chain, later: Chain, lineBetween: string): Chain | undefined {
  const gap = later.first - earlier.last - 1;
  const joined = { ...later, first: earlier.first };
  if (gap <= 1 && later.hasHeader && WRAPPER.test(earlier.text)) {
    const { origin } = later.origin.owner === 'user' ? later : earlier;
    return { ...joined, origin, fatality: earlier.fatality };
  }
  const caused = lineBetween.includes(CAUSED);
  if (gap > MAX_MESSAGE_LINES || !(caused || lineBetween.includes(WHILE_HANDLING))) return undefined;
  if (!earlierExplains(earlier, later, caused)) return joined;
  const { origin } = earlier.origin.owner === 'user' ? earlier : later;
  return { ...joined, origin, text: earlier.text, kind: earlier.kind };
}

/** The last exception of a chain is usually the one written for the reader. These are the cases where it is not. */
function earlierExplains(earlier: Chain, later: Chain, caused: boolean): boolean {
  // A process pool raises a worker's exception again, and only the worker's traceback shows where it happened.
  if (earlier.text === later.text) return true;
  // A DataLoader says which signal killed its worker, and then raises a second exception that does not.
  if (earlier.kind !== 'Exception' || earlier.text.startsWith('RuntimeError: DataLoader worker (pid '))
    return true;
  // Cleaning up after an exception often calls a collective, which fails because the other ranks are elsewhere.
  return !caused && later.kind === 'PeerFailure';
}

function toFinding({ first, last, kind, text, fatality, origin }: Chain, all: readonly LogLine[]): Finding {
  const lines = all.slice(first, last + 1);
  const rank = all[last]?.rank;
  const name = text.split(':', 1)[0] ?? '';
  // Python carries on after an exception in a destructor or an exit handler, and says so.
  const ignoredByPython = all[first - 1]?.text.trimStart().startsWith('Exception ignored ');
  if (ignoredByPython || CHILD_FAILED.test(name)) return { type: 'ignored', lines };

  const stopSignal = name === 'KeyboardInterrupt' ? 'SIGINT' : STOPPED.exec(text)?.[1];
  if (stopSignal) return { ...endedBySignal(stopSignal), lines };

  if (origin.owner === 'launcher' || name.endsWith('ProcessExitedException')) {
    const signal = CHILD_SIGNAL.exec(text)?.[1];
    if (signal) return { ...endedBySignal(signal), lines };
    const code = CHILD_EXIT.exec(text)?.[1];
    if (code) return { ...exitedWith(code), lines };
  }
  return { type: 'error', kind, text, rank, file: origin.file, line: origin.line, fatality, lines };
}
