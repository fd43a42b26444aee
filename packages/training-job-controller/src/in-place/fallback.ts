// When a job that asks to restart in place re-creates all its pods instead. Each reason is a clause that completes "because".

import type { Incident, TrainingRecord } from '@muster/crd-schema';
import type { RecoveryContext } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';
import { describePod } from '../recovery/failure.ts';
import { type Barrier, barrierDeadline } from './barrier.ts';
import { type SortedPods, sortPods } from './kept-pods.ts';
import { whyNoWrapper } from './requirements.ts';
import { specHashOf } from './wrap-pod.ts';

/**
 * After this many, the fault may lie in something that a restart in place keeps, such as a device or shared memory. It also
 * keeps the kubelet's back-off for a container, which doubles from 10 s, from growing far beyond the job's own delay.
 */
const MAX_EARLY_FAILURES = 3;
/** The reasons of incidents that say nothing about the pods that stay. */
const OUTSIDE_REASONS = ['Requested', 'Evicted', 'Preempted', 'Deleted', 'NodeLost', 'Disrupted'];

/** For a restart that is about to begin. `context.record` already has its incident. */
export function whyNotBeginInPlace(context: RecoveryContext): string | undefined {
  const { record, pods } = context;
  if (keepsFailingEarly(record))
    return `${MAX_EARLY_FAILURES} attempts in a row have failed within ten minutes of a restart in place`;
  // A wrapper runs no attempt twice. The record can be behind its pods if it was edited or restored.
  if (pods.owned.some(({ wrapper, attempt = 0 }) => wrapper && attempt >= currentAttempt(record)))
    return `a pod has already run attempt ${currentAttempt(record)}`;
  return whyNoWrapper(context) ?? whyNoneIsKept(context, sortPods(context));
}

/** For a restart in place that is under way. */
export function whyNotContinueInPlace(context: RecoveryContext, barrier: Barrier): string | undefined {
  const { job, isPodWatchFailing, now } = context;
  const { failedReplacement, waitsFor, timeoutMs } = barrier;
  if (job.policy.restartStrategy !== 'in-place') return 'the job no longer asks to restart in place';
  if (failedReplacement)
    return withDetail(
      `the new ${describePod(failedReplacement)} has failed`,
      failedReplacement.problem?.message,
    );
  // While the watch fails, the pods may have done what is waited for.
  if (waitsFor && !isPodWatchFailing && now >= barrierDeadline(context, barrier))
    return withDetail(`after ${timeoutMs / 1000} s ${waitsFor.summary}`, waitsFor.detail);
  return whyNoWrapper(context) ?? whyNoneIsKept(context, barrier);
}

const withDetail = (text: string, detail: string | undefined): string =>
  detail ? `${text} (${detail})` : text;

function keepsFailingEarly({ history = [], streak = 0 }: TrainingRecord): boolean {
  const restarts = history.slice(-MAX_EARLY_FAILURES - 1, -1);
  const isOwnFailure = ({ reason }: Incident): boolean => !OUTSIDE_REASONS.includes(reason);
  return (
    streak > MAX_EARLY_FAILURES &&
    restarts.length === MAX_EARLY_FAILURES &&
    restarts.every(({ keepsPods }) => keepsPods) &&
    history.slice(-MAX_EARLY_FAILURES).every(isOwnFailure)
  );
}

function whyNoneIsKept({ job, pods }: RecoveryContext, { kept }: SortedPods): string | undefined {
  if (kept.length > 0) return undefined;
  const started = job.groups.filter(({ type }) => pods.replicas.get(type)?.size);
  if (started.length > 0 && started.every(({ isPreparation }) => isPreparation))
    return 'only its initializers have started';
  const wrappers = pods.owned.flatMap(({ wrapper }) => wrapper ?? []);
  if (wrappers.length === 0 && pods.owned.length > 0) return 'they were created without the wrapper';
  const isOutdated = wrappers.length > 0 && wrappers.every(({ specHash }) => specHash !== specHashOf(job));
  return isOutdated ? "the job's spec has changed since they were created" : 'none of them can be kept';
}
