import { type JobSetFailurePolicy, matchesPattern } from '@muster/crd-schema';
import {
  type Failure,
  type GroupFailure,
  type JobContext,
  type JobPolicy,
} from '@muster/training-job-controller/engine';
import { resolvedOf } from '../resolved-of.ts';
import { type FailedJob, failedJobs } from './failed-jobs.ts';
import { countedRestarts, retriedReplicas, withFailedPods } from './failed-pods.ts';
import { nextDeadline, withGroupStarts } from './job-deadlines.ts';
import { restartLimitOf } from './limits.ts';

type FailureRule = NonNullable<JobSetFailurePolicy['rules']>[number];

/** The runtime's own rules: the limits of each Job, and the `failurePolicy` that says what a failed Job leads to. */
export const jobFailures: JobPolicy = {
  groupFailure(context, replicas, decisions) {
    // The engine fails the job for these, by a rule of the user's.
    if (decisions.some(({ action }) => action === 'Fail')) return undefined;
    const [first, ...others] = failedJobs(context, replicas, decisions);
    const failures = decisions.map(({ failure }) => failure);
    return first && applyFailurePolicy(context, [first, ...others], failures);
  },

  updateRecord: (context, replicas, decisions = []) =>
    withFailedPods(withGroupStarts(context, replicas), retriedReplicas(decisions)),

  // A restart gives new Jobs, in which nothing has failed yet. A resumed Job keeps its count, and gets a new deadline.
  resetRecord: (record, cause) => ({
    ...record,
    groupStarts: undefined,
    ...(cause === 'Restart' && { failedPods: undefined, replacements: countedRestarts(record) }),
  }),

  whileActive: (context) => ({ requeueAt: nextDeadline(context) }),
};

/** `newFailures` are those of all replicas. The first rule that any of the failed Jobs matches decides. */
function applyFailurePolicy(
  context: JobContext,
  failed: readonly [FailedJob, ...FailedJob[]],
  newFailures: readonly Failure[],
): GroupFailure {
  const { job, record } = context;
  const { failurePolicy } = resolvedOf(job);
  const rule = failurePolicy?.rules?.find((each) => failed.some((one) => matches(each, one)));
  const { summary, failures: own } = failed.find((one) => rule && matches(rule, one)) ?? failed[0];
  const ofOwn = new Set(own.map(({ replica }) => replica));
  const failures = [...own, ...newFailures.filter(({ replica }) => !ofOwn.has(replica))] as const;
  if (!failurePolicy) return { action: 'Fail', failures, limit: summary, reason: 'FailedJobs' };
  if (rule?.action === 'FailJobSet') {
    const limit = `${summary}, for which its runtime's failurePolicy has the action FailJobSet`;
    return { action: 'Fail', failures, limit, reason: 'FailJobSetFailurePolicyAction' };
  }

  const repeatsCompleteSteps = job.policy.restartScope !== 'job';
  if (rule?.action === 'RestartJobSetAndIgnoreMaxRestarts')
    return { action: 'RestartFree', failures, repeatsCompleteSteps };
  const maxRestarts = restartLimitOf(context);
  if (countedRestarts(record) < maxRestarts) return { action: 'Restart', failures, repeatsCompleteSteps };
  const limit = `${summary}, and the job may restart ${maxRestarts === 1 ? 'only once' : `only ${maxRestarts} times`}`;
  return { action: 'Fail', failures, limit, reason: 'ReachedMaxRestarts' };
}

/** A list that is empty or absent matches every Job. */
function matches(rule: FailureRule, { reason, message, replicatedJob }: FailedJob): boolean {
  const allows = (list: readonly string[] = [], test: (entry: string) => boolean): boolean =>
    list.length === 0 || list.some(test);
  return (
    allows(rule.onJobFailureReasons, (each) => each === reason) &&
    allows(rule.targetReplicatedJobs, (each) => each === replicatedJob) &&
    allows(rule.onJobFailureMessagePatterns, (pattern) => matchesPattern(pattern, message))
  );
}
