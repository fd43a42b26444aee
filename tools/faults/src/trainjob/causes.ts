// What a TrainJob's pods can rightly lead to, by what has really happened to them.

import { exitCodeOf, type PodHistory } from '../training/pod-history.ts';
import type { IndexedJob, Layout } from './layout.ts';
import { FATAL_EXIT_CODE } from './random-job.ts';

/** Kubernetes stores times in whole seconds. */
export const ROUNDING_MS = 1000;

export type JobFailureReason = 'PodFailurePolicy' | 'BackoffLimitExceeded' | 'DeadlineExceeded';

/** A pod that someone else deleted is treated like one that failed. One that had succeeded may not have been seen to. */
export const hasFailed = ({ outcome, wasRemovedByOthers = false }: PodHistory): boolean =>
  outcome === 'Failed' || wasRemovedByOthers;

/** Whether its failure uses one of its Job's retries. */
export function isCounted(entry: PodHistory, { group }: IndexedJob): boolean {
  const isIgnored =
    group.hasPodFailurePolicy && entry.pod.status?.reason === 'Evicted' && !entry.wasRemovedByOthers;
  return hasFailed(entry) && !isIgnored;
}

export const podsOf = (job: IndexedJob, pods: readonly PodHistory[]): PodHistory[] =>
  pods.filter(({ name }) => job.pods.includes(name));

/** Each reason for which the Job controller could have failed a Job by now. `pods` are those of the present attempt. */
export function jobFailureReasons(
  layout: Layout,
  pods: readonly PodHistory[],
  now: number,
): JobFailureReason[] {
  return layout.jobs.flatMap((job) => {
    const { backoffLimit, deadlineMs = Infinity, hasPodFailurePolicy } = job.group;
    const own = podsOf(job, pods);
    const crashes = own.reduce((sum, each) => sum + each.crashes, 0);
    const reasons = {
      PodFailurePolicy: hasPodFailurePolicy && own.some(({ pod }) => mayHaveExitedFatally(pod)),
      BackoffLimitExceeded:
        !layout.restartsAsWhole &&
        (own.filter((each) => isCounted(each, job)).length > backoffLimit ||
          crashes >= Math.max(1, backoffLimit)),
      DeadlineExceeded: own.some(({ createdAt }) => now - createdAt >= deadlineMs - ROUNDING_MS),
    };
    return (Object.keys(reasons) as JobFailureReason[]).filter((reason) => reasons[reason]);
  });
}

/** Under the wrapper a container is started again, and its status then has the exit code only as its last one. */
function mayHaveExitedFatally(pod: PodHistory['pod']): boolean {
  return [exitCodeOf(pod), pod.status?.containerStatuses?.[0]?.lastState?.terminated?.exitCode].includes(
    FATAL_EXIT_CODE,
  );
}

/** What the runtime's failure rules, as `randomTrainJob` writes them, make of a failed Job. */
export function actionFor(
  { jobSet: { failurePolicy } }: Layout,
  reason: JobFailureReason,
): 'FailedJobs' | 'FailJobSet' | 'RestartFree' | 'Restart' {
  if (!failurePolicy) return 'FailedJobs';
  const hasRule = (name: string) => failurePolicy.rules?.some((rule) => rule.name === name);
  if (reason === 'PodFailurePolicy' && hasRule('fatal')) return 'FailJobSet';
  return reason === 'BackoffLimitExceeded' && hasRule('free') ? 'RestartFree' : 'Restart';
}
