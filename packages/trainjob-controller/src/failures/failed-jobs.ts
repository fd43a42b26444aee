// When the Job controller would fail one of a TrainJob's Jobs.

import {
  crashOf,
  type Failure,
  type FailureDecision,
  type RecoveryContext,
  type ReplicaStates,
  sortByLikeliestCause,
} from '@muster/training-job-controller/engine';
import { replicatedJobNamed } from '../groups.ts';
import { type IndexedJob, indexedJobsOf, isComplete } from '../indexed-jobs.ts';
import { indexedJobName } from '../resolve/addresses.ts';
import type { ReplicatedJob } from '../resolve/resolved-job.ts';
import { resolvedOf } from '../resolved-of.ts';
import { countedRestarts, failedPodsOf, retriedReplicas } from './failed-pods.ts';
import { deadlineOf } from './job-deadlines.ts';
import { hasLimitsPerJob, restartLimitOf } from './limits.ts';
import { matchingRule } from './pod-failure-policy.ts';

export interface FailedJob {
  readonly replicatedJob: string;
  /** These two are what the Job's Failed condition would have. A runtime's failure rules match them. */
  readonly reason: 'PodFailurePolicy' | 'BackoffLimitExceeded' | 'DeadlineExceeded';
  readonly message: string;
  /** A clause that completes "because", and names the Job. */
  readonly summary: string;
  /** The likeliest cause first. */
  readonly failures: readonly [Failure, ...Failure[]];
}

/** One Job, with its limits and the decisions about its new failures. */
interface JobUnderCheck extends IndexedJob {
  readonly name: string;
  readonly spec: ReplicatedJob;
  readonly decisions: readonly FailureDecision[];
}

export function failedJobs(
  context: RecoveryContext,
  replicas: ReplicaStates,
  decisions: readonly FailureDecision[],
): FailedJob[] {
  const { job } = context;
  const byScope = job.policy.restartScope === 'job' ? byWholeJobRestarts : byBackoffLimit;
  const byRetries = hasLimitsPerJob(context) ? byScope : undefined;
  const byReplica = new Map(decisions.map((decision) => [decision.failure.replica, decision]));
  return job.groups.flatMap((group) =>
    indexedJobsOf(group, replicas).flatMap((indexed) => {
      const spec = replicatedJobNamed(resolvedOf(job), group.type);
      if (!spec || isComplete(indexed)) return [];
      const name = indexedJobName(job.name, group.type, indexed.jobIndex);
      const own = indexed.replicas.flatMap((replica) => byReplica.get(replica) ?? []);
      const checked = { ...indexed, name, spec, decisions: own };
      const failed =
        byPodFailurePolicy(context, checked) ?? byRetries?.(context, checked) ?? byDeadline(context, checked);
      return failed ? [{ ...failed, replicatedJob: group.type }] : [];
    }),
  );
}

const AT_BACKOFF_LIMIT = {
  reason: 'BackoffLimitExceeded',
  message: 'Job has reached the specified backoff limit',
} as const;

type Verdict = Omit<FailedJob, 'replicatedJob'> | undefined;

/** A failure that one of Muster's annotations has decided is not for the runtime's rules. */
function byPodFailurePolicy({ job }: RecoveryContext, { name, decisions }: JobUnderCheck): Verdict {
  for (const { failure } of decisions.filter(({ isByPolicy }) => !isByPolicy)) {
    const rule = matchingRule(job, failure);
    if (rule?.action !== 'FailJob') continue;
    const summary = `${name} matched rule ${rule.index} of its podFailurePolicy`;
    return { reason: 'PodFailurePolicy', message: rule.message, summary, failures: [failure] };
  }
  return undefined;
}

/** As in a Job, failed pods and restarts of containers are counted apart, and the second reaches the limit sooner. */
function byBackoffLimit({ record, logs }: RecoveryContext, checked: JobUnderCheck): Verdict {
  const {
    name,
    group,
    jobIndex,
    replicas,
    decisions,
    spec: { backoffLimit },
  } = checked;
  const retried = retriedReplicas(decisions).length;
  const hasFailedPods = retried > 0 && failedPodsOf(record, group.type, jobIndex) + retried > backoffLimit;
  // These pods are about to be replaced without a retry being used, and their restart counts go with them.
  const uncounted = new Set(
    decisions.flatMap(({ action, failure }) => (action === 'RestartFree' ? [failure.replica] : [])),
  );
  const restarted = (group.restartPolicy === 'OnFailure' ? replicas : [])
    .filter(({ state, pod }) => (state === 'running' || state === 'pending') && pod?.restarts)
    .filter((replica) => !uncounted.has(replica));
  const restarts = restarted.reduce((sum, { pod }) => sum + (pod?.restarts ?? 0), 0);
  if (!hasFailedPods && restarts < Math.max(1, backoffLimit)) return undefined;

  const causes = hasFailedPods
    ? decisions.map(({ failure }) => failure)
    : restarted.flatMap((each) => crashOf(each) ?? []);
  const times = restarts === 1 ? 'once' : `${restarts} times in all`;
  const summary = `containers of ${name} were restarted ${times}`;
  const ofSidecars: Failure = { kind: 'AttemptFailed', replica: restarted[0], reasons: ['Error'], summary };
  const [first = ofSidecars, ...others] = sortByLikeliestCause(causes, logs);
  return {
    ...AT_BACKOFF_LIMIT,
    summary: `${name} has reached its backoff limit of ${backoffLimit}${hasFailedPods ? '' : `, with containers restarted ${times}`}`,
    failures: [first, ...others],
  };
}

/**
 * For a job whose every failure restarts all of it. Those restarts take the place of a Job's retries, so a Job has failed
 * if it allows none, or if they are used up. The runtime's rules then say whether the job goes on.
 */
function byWholeJobRestarts(context: RecoveryContext, { name, spec, decisions }: JobUnderCheck): Verdict {
  const [first, ...others] = decisions.filter(
    ({ action, isByPolicy }) => action === 'Restart' && !isByPolicy,
  );
  const hasRetryLeft = spec.backoffLimit > 0 && countedRestarts(context.record) < restartLimitOf(context);
  if (!first || hasRetryLeft) return undefined;
  return {
    ...AT_BACKOFF_LIMIT,
    summary: `${name} has failed`,
    failures: [first.failure, ...others.map(({ failure }) => failure)],
  };
}

function byDeadline(
  { record, now, isPodWatchFailing }: RecoveryContext,
  { name, spec, replicas }: JobUnderCheck,
): Verdict {
  // While the watch fails, the pods may have succeeded.
  if (isPodWatchFailing || now < (deadlineOf(record, spec) ?? Infinity)) return undefined;
  const replica = replicas.find(({ state }) => state !== 'succeeded');
  const late = `${name} had not finished after ${spec.activeDeadlineSeconds} s`;
  return {
    reason: 'DeadlineExceeded',
    message: 'Job was active longer than specified deadline',
    summary: `${name} has passed its activeDeadlineSeconds`,
    failures: [{ kind: 'AttemptFailed', replica, reasons: ['DeadlineExceeded'], summary: late }],
  };
}
