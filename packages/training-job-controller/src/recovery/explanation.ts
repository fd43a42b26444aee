import { createHash } from 'node:crypto';
import { type Incident, MESSAGE_LENGTH } from '@muster/crd-schema';
import { describeError, errorSignature, isOwnError, type LoggedError } from '@muster/log-errors';
import type { CachedPod } from '../pods/cached-pod.ts';
import type { RecoveryContext } from '../policy.ts';
import type { Failure } from './failure.ts';
import { loggedErrorOf, logOf } from './root-cause.ts';

export type Explanation = Pick<Incident, 'summary' | 'error' | 'logProblem' | 'signature' | 'blamesNoNode'>;

type Evidence = Pick<RecoveryContext, 'logs' | 'pods'>;

/** The exit codes of a process that was ended by a fault of its own. It often has no chance to print anything. */
const FATAL_SIGNALS = new Map([
  [132, 'SIGILL (illegal instruction)'],
  [134, 'SIGABRT (aborted)'],
  [135, 'SIGBUS (bus error)'],
  [136, 'SIGFPE (arithmetic error)'],
  [139, 'SIGSEGV (segmentation fault)'],
]);

/** What the logs and termination messages say about failures that were seen together, the likeliest cause first. */
export function explain(
  evidence: Evidence,
  [first, ...others]: readonly [Failure, ...Failure[]],
): Explanation {
  const pod = first.replica?.pod;
  const log = logOf(evidence.logs, first);
  const logProblem = log && 'problem' in log ? log.problem.slice(0, MESSAGE_LENGTH) : undefined;
  const own = first.isOwnExit ? errorOf(evidence, first) : undefined;
  const mayFollowPeer = own?.kind === 'PeerFailure' || first.reasons[0] === 'Stalled';
  const peer = mayFollowPeer ? peerWithOwnError(evidence, pod) : undefined;
  if (peer) {
    return {
      summary: `${first.summary}, after pod ${peer.pod} had printed: ${describeError(peer.error)}`,
      error: { ...peer.error, pod: peer.pod, node: peer.node },
      signature: digest(errorSignature(peer.error)),
    };
  }

  if (!pod || !first.isOwnExit) return { summary: first.summary, logProblem };
  const signature = signatureOf(evidence, first);
  const isSameOnAnotherNode = (other: Failure): boolean =>
    !!other.isOwnExit &&
    (other.replica?.pod?.node ?? pod.node) !== pod.node &&
    signatureOf(evidence, other) === signature;
  return {
    summary: summaryWith(first, own),
    error: own && { ...own, pod: pod.metadata.name },
    logProblem,
    signature,
    blamesNoNode: signature && others.some(isSameOnAnotherNode) ? true : undefined,
  };
}

function summaryWith({ summary, exit, reasons }: Failure, error: LoggedError | undefined): string {
  if (!error) return summary;
  // The last lines of a log may be ordinary progress, so they must not read as if they were the error.
  const isMereOutput = error.kind === 'LastLines' && (error !== exit?.error || reasons[0] === 'OOMKilled');
  return `${summary}${isMereOutput ? ', after printing' : ''}: ${describeError(error)}`;
}

/** A recognised error comes first, then what the program chose as its termination message, and then its last lines. */
function errorOf({ logs }: Evidence, failure: Failure): LoggedError | undefined {
  const { exit, reasons } = failure;
  const found = [loggedErrorOf(logs, failure), exit?.error];
  const recognised = found.find((error) => error && error.kind !== 'LastLines');
  if (recognised) return recognised;
  // What a process printed before the kernel killed it for its memory has nothing to do with that.
  const last = exit?.error ?? (reasons[0] === 'OOMKilled' ? undefined : found[0]);
  const signal = FATAL_SIGNALS.get(exit?.code ?? 0);
  if (!signal) return last;
  return { kind: 'Signal', text: last ? `${signal}, after printing: ${last.text}` : signal };
}

/** A process that has raised an exception can take minutes to exit, as JAX's does, so its peers or a stall timeout may act first. */
function peerWithOwnError(
  { logs, pods }: Evidence,
  failed: CachedPod | undefined,
): { pod: string; node: string | undefined; error: LoggedError } | undefined {
  for (const [uid, log] of logs ?? []) {
    const error = 'error' in log ? log.error : undefined;
    if (!error || !isOwnError(error)) continue;
    const pod = pods.owned.find(({ metadata }) => metadata.uid === uid);
    if (pod && pod !== failed) return { pod: pod.metadata.name, node: pod.node, error };
  }
  return undefined;
}

function signatureOf(evidence: Evidence, failure: Failure): string | undefined {
  const { reasons, exit } = failure;
  if (reasons[0] === 'OOMKilled') return digest('OOMKilled');
  const error = errorOf(evidence, failure);
  if (error && error.kind !== 'LastLines') return digest(errorSignature(error));
  // Most errors exit with 1. So the code alone says that two are the same only if the logs are known to say nothing.
  const log = logOf(evidence.logs, failure);
  if (!error && !(log && 'text' in log)) return undefined;
  return digest(`${exit?.code} ${error ? errorSignature(error) : ''}`);
}

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 12);
