// No rank may start the next attempt while a process of the last one lives, since it could join that one's rendezvous.
// This file says whether that point, the barrier, has been reached.

import type { Poll } from '@muster/controller-runtime';
import { type CachedPod, wrapperCrash } from '../pods/cached-pod.ts';
import type { RecoveryContext } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';
import { delayedUntil } from '../recovery/delay.ts';
import { describePod } from '../recovery/failure.ts';
import { ownGraceSeconds, restartGraceSeconds } from '../recovery/grace.ts';
import { type SortedPods, sortPods } from './kept-pods.ts';
import { type AttemptEnd, wrapperLogs, type WrapperLogsQuery } from './wrapper-logs.ts';

export interface Barrier extends SortedPods {
  /** Reads the wrappers' logs. */
  readonly poll: Poll<WrapperLogsQuery>;
  /** Absent once the barrier has been reached. */
  readonly waitsFor: BarrierWait | undefined;
  /** When this operator began to wait, in milliseconds since the epoch. Time in which none ran does not count. */
  readonly since: number;
  /** How long the wait may last. */
  readonly timeoutMs: number;
}

export interface BarrierWait {
  /** A clause about one pod that is not ready. */
  readonly summary: string;
  /** Kubernetes' own words, which may differ from one moment to the next. */
  readonly detail?: string | undefined;
}

/** How long a replacement gets to be scheduled and to start, if the job has no startup deadline. */
const DEFAULT_START_MS = 5 * 60_000;
const POLL_EVERY_MS = 50;
const LONGEST_POLL_PAUSE_MS = 2000;

export function barrierOf(context: RecoveryContext): Barrier {
  const { job, record, observed, now } = context;
  const sorted = sortPods(context);
  const attempt = currentAttempt(record) - 1;
  const key = `barrier/${attempt}`;
  const pods = sorted.kept
    .map(({ pod: { metadata, wrapper } }) => ({
      name: metadata.name,
      uid: metadata.uid,
      container: wrapper?.container,
    }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const poll = {
    key,
    probe: wrapperLogs,
    target: { namespace: job.namespace, attempt, pods },
    everyMs: POLL_EVERY_MS,
    backOff: { waitingFor: key, maxMs: LONGEST_POLL_PAUSE_MS },
  };
  // A pod that someone else deletes has its own grace period.
  const graceSeconds = Math.max(
    ...job.groups.flatMap((group) => [ownGraceSeconds(group), restartGraceSeconds(job, group)]),
  );
  return {
    ...sorted,
    poll,
    waitsFor: firstWait(context, sorted, poll),
    since: observed.polledSince(key) ?? now,
    timeoutMs: graceSeconds * 1000 + (job.policy.startupDeadlineMs ?? DEFAULT_START_MS),
  };
}

/** The barrier is not missed before the restart delay has passed, as no attempt would have started by then anyway. */
export function barrierDeadline({ record, now }: RecoveryContext, { since, timeoutMs }: Barrier): number {
  return Math.max(since + timeoutMs, delayedUntil(record, now) ?? 0);
}

function firstWait(
  context: RecoveryContext,
  { kept, replacements, toDelete }: SortedPods,
  poll: Barrier['poll'],
): BarrierWait | undefined {
  const { batch, observed } = context;
  const [leaving] = byName(toDelete);
  if (leaving) return { summary: `${describePod(leaving)} is still being deleted` };
  if (batch?.job) return { summary: `Job ${batch.job.metadata.name} is still being deleted` };

  const staying = byName([...kept, ...replacements].map(({ pod }) => pod));
  const missing = missingPodName(context);
  if (missing !== undefined) return { summary: `pod ${missing} has not been created` };
  // A worker that waits for its master in an init container explains less than a pod that reports a problem.
  const starting = staying.filter((pod) => !hasWrapperRunning(context, pod));
  const late = starting.find(({ problem }) => problem) ?? starting[0];
  if (late) return { summary: `${describePod(late)} has not started`, detail: late.problem?.message };

  const ends = observed.pollResult(wrapperLogs, poll.key)?.value;
  const endOf = (pod: CachedPod): AttemptEnd => ends?.get(pod.metadata.uid) ?? {};
  const busy = byName(kept.map(({ pod }) => pod)).find((pod) => !isAttemptOver(pod, endOf(pod)));
  if (!busy) return undefined;
  const { problem } = endOf(busy);
  return problem === undefined
    ? { summary: `${describePod(busy)} has not stopped attempt ${poll.target.attempt}` }
    : {
        summary: `the log of ${describePod(busy)}, which says when it has stopped, cannot be read`,
        detail: problem,
      };
}

const byName = (pods: readonly CachedPod[]): CachedPod[] =>
  pods.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));

function missingPodName({ job, pods }: RecoveryContext): string | undefined {
  const groups = job.groups.filter(({ inBatchJob }) => !inBatchJob);
  for (const { type, replicas } of groups)
    for (let index = 0; index < replicas; index += 1)
      if (!pods.replicas.get(type)?.has(index)) return job.podName(type, index);
  return undefined;
}

/**
 * The kubelet starts a container again at once, unless that has crashed in the last ten minutes too, and reports the start
 * only a second later. So in the first incident of a series nobody waits for the report. A launcher is the exception,
 * since it fails if it finds a worker's container down.
 */
function hasWrapperRunning({ framework, record }: RecoveryContext, pod: CachedPod): boolean {
  if (pod.phase !== 'Running') return false;
  const crash = wrapperCrash(pod);
  const isDown = crash !== undefined && crash.runningSince === undefined;
  return !isDown || ((record.streak ?? 0) <= 1 && framework.createdLast === undefined);
}

/**
 * A log can be ahead of its pod's status. A crash that is reported only after the next attempt has begun would be taken
 * for a failure of that one, so the barrier also waits for the report.
 */
function isAttemptOver(pod: CachedPod, { event }: AttemptEnd): boolean {
  return event === 'Stopped' || (event === 'Failed' && wrapperCrash(pod) !== undefined);
}
