// No rank may start the next attempt while a process of the last one lives, since it could join that one's rendezvous.
// This file says whether that point, the barrier, has been reached.

import type { Poll } from '@muster/controller-runtime';
import { type CachedPod, isAtBarrier, wrapperCrash } from '../pods/cached-pod.ts';
import type { RecoveryContext } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';
import { delayedUntil } from '../recovery/delay.ts';
import { describePod } from '../recovery/failure.ts';
import { ownGraceSeconds, restartGraceSeconds } from '../recovery/grace.ts';
import { type SortedPods, sortPods } from './kept-pods.ts';
import { takesWrapper } from './requirements.ts';
import { type WrapperAnswers, wrapperLogs, wrapperLogsPoll, type WrapperLogsQuery } from './wrapper-logs.ts';

export interface Barrier extends SortedPods {
  /** Reads the wrappers' logs. */
  readonly poll: Poll<WrapperLogsQuery>;
  readonly answers: WrapperAnswers | undefined;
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
/** How long the other ranks wait for a replacement's init containers. */
const INIT_WAIT_MS = 30_000;
/** Most barriers are passed sooner than this, so a shorter wait is not named. */
export const USUAL_WAIT_MS = 10_000;
const SIGTERM_EXIT_CODE = 143;

export function barrierOf(context: RecoveryContext): Barrier {
  const { job, record, observed, now } = context;
  const sorted = sortPods(context);
  const attempt = currentAttempt(record) - 1;
  const instructed = sorted.kept.map(({ pod }) => pod).filter(isAtBarrier);
  const poll = wrapperLogsPoll({ namespace: job.namespace, attempt, told: 'stop' }, instructed);
  const answers = observed.pollResult(wrapperLogs, poll.key)?.value;
  const since = observed.polledSince(poll.key) ?? now;
  // A pod that someone else deletes has its own grace period.
  const graceSeconds = Math.max(
    ...job.groups.flatMap((group) => [ownGraceSeconds(group), restartGraceSeconds(job, group)]),
  );
  const timeoutMs = graceSeconds * 1000 + (job.policy.startupDeadlineMs ?? DEFAULT_START_MS);
  const barrier = { ...sorted, poll, answers, since, timeoutMs };
  return { ...barrier, waitsFor: firstWait(context, barrier) };
}

/** The barrier is not missed before the restart delay has passed, as no attempt would have started by then anyway. */
export function barrierDeadline({ record, now }: RecoveryContext, { since, timeoutMs }: Barrier): number {
  return Math.max(since + timeoutMs, delayedUntil(record, now) ?? 0);
}

function firstWait(
  context: RecoveryContext,
  { kept, replacements, toDelete, poll, answers, since }: Omit<Barrier, 'waitsFor'>,
): BarrierWait | undefined {
  const { batch } = context;
  const [leaving] = byName(toDelete);
  if (leaving) return { summary: `${describePod(leaving)} is still being deleted` };
  if (batch?.job) return { summary: `Job ${batch.job.metadata.name} is still being deleted` };

  const missing = missingPodName(context);
  if (missing !== undefined) return { summary: `pod ${missing} has not been created` };
  // A worker that waits for its master in an init container explains less than a pod that reports a problem.
  const staying = [...kept, ...replacements].map(({ pod }) => pod);
  const starting = byName(staying.filter((pod) => !hasArrived(context, pod, since)));
  const late = starting.find(({ problem }) => problem) ?? starting[0];
  if (late) {
    const what = late.wrapper?.isDown
      ? 'has crashed, and its kubelet has yet to start the container again'
      : 'has not started';
    return { summary: `${describePod(late)} ${what}`, detail: late.problem?.message };
  }

  const [busy] = byName(kept.map(({ pod }) => pod).filter((pod) => !isAttemptOver(pod, answers)));
  if (!busy) return undefined;
  const problem = answers?.get(busy.metadata.uid)?.problem;
  return problem === undefined
    ? { summary: `${describePod(busy)} has not stopped attempt ${poll.target.attempt}` }
    : {
        summary: `the log of ${describePod(busy)}, which says when it has stopped, cannot be read`,
        detail: problem,
      };
}

const byName = (pods: readonly CachedPod[]): CachedPod[] =>
  pods.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));

function missingPodName({ job, record, pods }: RecoveryContext): string | undefined {
  // A preparation that was interrupted runs again only in the next attempt, so the pods that wait for it cannot exist yet.
  const groups = job.groups
    .filter((group) => !group.inBatchJob && takesWrapper(job, group))
    .filter(({ dependsOn = [] }) => dependsOn.every(({ type }) => record.succeeded.has(type)));
  for (const { type, replicas } of groups)
    for (let index = 0; index < replicas; index += 1)
      if (!pods.replicas.get(type)?.has(index)) return job.podName(type, index);
  return undefined;
}

/** A launcher fails if it finds a worker's container down, so in a job that has one, only a running container will do. */
function hasArrived({ framework, record, now }: RecoveryContext, pod: CachedPod, since: number): boolean {
  const { phase, wrapper } = pod;
  if (phase === 'Running' && !wrapper?.isDown) return true;
  if (framework.createdLast !== undefined) return false;
  // Its init container may be waiting for a peer's process, which does not start until the barrier has been reached.
  if (wrapper?.isInitializing) return now - since >= INIT_WAIT_MS;
  // The kubelet starts a container again at once, unless that has crashed in the last ten minutes too, and reports the
  // start only a second later. But SIGTERM may have come from a node that is shutting down.
  const exit = pod.exits?.find(({ container }) => container === wrapper?.container);
  return (record.streak ?? 0) <= 1 && exit !== undefined && exit.code !== SIGTERM_EXIT_CODE;
}

/**
 * A log can be ahead of its pod's status. A crash that is reported only after the next attempt has begun would be taken
 * for a failure of that one, so the barrier also waits for the report.
 */
function isAttemptOver(pod: CachedPod, answers: WrapperAnswers | undefined): boolean {
  const event = answers?.get(pod.metadata.uid)?.event;
  return event === 'Stopped' || (event === 'Failed' && wrapperCrash(pod) !== undefined);
}
