import { isNewer } from '@muster/controller-runtime';
import type { LoggedError } from '@muster/log-errors';
import type { JobContext } from '../context.ts';
import type { FailureLogs, LogResult } from '../failure-logs/failure-logs.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import type { Failure } from './failure.ts';

const SIGABRT_EXIT_CODE = 134;
/** 128 plus Linux's highest signal. A code above it is the program's own, such as the 255 with which ssh gives up. */
const LAST_SIGNAL_EXIT_CODE = 192;
/** The kubelet checks its containers once a second, and times are rounded down to whole seconds. */
const REPORTING_DELAY_MS = 2000;
/** Failures that are acted on together were reported within seconds. Times further apart suggest clocks that disagree. */
const MAX_SPREAD_MS = 10_000;
/** A failure that we see happen is taken to be no older than this, whatever its node's clock says. */
const MAX_REPORT_AGE_MS = 60_000;

/**
 * How likely a failure is to be a cause and not a consequence. A rank that loses its peer raises an error or aborts,
 * and so those rank lowest. Losing a peer does not get a rank killed, evicted or out of memory.
 */
function causeRank({ reasons, exit }: Failure): number {
  if (reasons.includes('Disrupted')) return 3;
  if (reasons.includes('OOMKilled') || reasons.includes('StorageLimitExceeded')) return 2;
  const { code = 0 } = exit ?? {};
  return code > 128 && code <= LAST_SIGNAL_EXIT_CODE && code !== SIGABRT_EXIT_CODE ? 1 : 0;
}

/** Whether another replica's failure could have caused this one. */
export const mayBeSecondary = (failure: Failure): boolean => causeRank(failure) === 0;

const timeOf = ({ at }: Failure): number => Date.parse(at ?? '') || Number.MAX_SAFE_INTEGER;
const versionOf = ({ replica }: Failure): string => replica?.pod?.metadata.resourceVersion ?? '0';

/**
 * The earliest failure first. Within one second the higher `causeRank` comes first, and then the first reported. If the
 * times cannot be compared, all failures count as within one second. But a rank can take longer to exit after its own
 * error than its peers take after losing it, so one that printed only that it lost a peer gives way to one that did not.
 */
export function sortByLikeliestCause(failures: readonly Failure[], logs?: FailureLogs): Failure[] {
  const sorted = sortByTime(failures);
  const errorOf = (failure: Failure) => loggedErrorOf(logs, failure) ?? failure.exit?.error;
  const hasLostPeer = (failure: Failure): boolean =>
    mayBeSecondary(failure) && errorOf(failure)?.kind === 'PeerFailure';
  if (!sorted[0] || !hasLostPeer(sorted[0])) return sorted;
  const isKnown = (failure: Failure): boolean => !mayBeSecondary(failure) || errorOf(failure) !== undefined;
  const cause = sorted.find((failure) => isKnown(failure) && !hasLostPeer(failure));
  return cause ? [cause, ...sorted.filter((failure) => failure !== cause)] : sorted;
}

/** The log of the failure's pod, if it has been asked for. */
export function logOf(logs: FailureLogs | undefined, { replica }: Failure): LogResult | undefined {
  return replica?.pod && logs?.get(replica.pod.metadata.uid);
}

/** What that log says went wrong. */
export function loggedErrorOf(logs: FailureLogs | undefined, failure: Failure): LoggedError | undefined {
  const log = logOf(logs, failure);
  return log && 'error' in log ? log.error : undefined;
}

function sortByTime(failures: readonly Failure[]): Failure[] {
  const byTime = haveComparableTimes(failures) ? (a: Failure, b: Failure) => timeOf(a) - timeOf(b) : () => 0;
  return failures.toSorted(
    (a, b) => byTime(a, b) || causeRank(b) - causeRank(a) || (isNewer(versionOf(a), versionOf(b)) ? 1 : -1),
  );
}

function haveComparableTimes(failures: readonly Failure[]): boolean {
  const times = failures.flatMap(({ at }) => Date.parse(at ?? '') || []).sort((a, b) => a - b);
  return (times.at(-1) ?? 0) - (times[0] ?? 0) <= MAX_SPREAD_MS;
}

/** When the failure happened, by the operator's clock. Its node's time is used unless we saw it happen at another. */
function localTimeOf(failure: Failure): number {
  const seenAt = failure.at === undefined ? undefined : failure.exit?.seenAt;
  const at = timeOf(failure);
  return seenAt === undefined || (at <= seenAt && seenAt - at <= MAX_REPORT_AGE_MS) ? at : seenAt;
}

/**
 * Until when to wait before acting on `first`, if at all. Kubelets report independently, so a rank that failed because
 * its peer died may be reported before the peer is. Acting at once would name the wrong rank, and apply the wrong rule.
 */
export function awaitRootCauseUntil(
  { job, now }: JobContext,
  replicas: ReplicaStates,
  first: Failure,
): number | undefined {
  const age = now - localTimeOf(first);
  const isFresh = age >= 0 && age < REPORTING_DELAY_MS;
  const hasPeerToHearFrom = job.total > 1 && replicas.inState('running').length > 0;
  // A deleted pod is shown to one reconcile only, so waiting would lose what it says.
  return isFresh && mayBeSecondary(first) && hasPeerToHearFrom && !replicas.hasDeletedPod
    ? localTimeOf(first) + REPORTING_DELAY_MS
    : undefined;
}
