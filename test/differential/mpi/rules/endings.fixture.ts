import type { Difference } from '../../compare/diff.fixture.ts';
import { at, hasEnded, isTrue, named, nameIn, podOf, type PodView } from '../../compare/view.fixture.ts';
import { isTerminating, type MpiRule, type RuleContext } from '../actions.fixture.ts';
import { workersOf } from '../jobs.fixture.ts';
import { batchJobIn, isLauncher, workersIn } from '../views.fixture.ts';
import { hasFailed, isAboutProgress, isOfLauncher, isOnlyTheirs, isSurplus } from './queries.fixture.ts';

const RAN_OUT = 'The launcher runs out of retries';

const targetsWorker = ({ action }: RuleContext, verb: string) =>
  action.verb === verb && 'name' in action && !isLauncher(action.name);

/** Whether upstream's Job has no retry left, and the Job controller only waits for its pod to end. */
function isAboutToFail({ action, theirs }: RuleContext): boolean {
  const { spec, status } = batchJobIn(theirs) ?? {};
  const losesLastPod =
    action.verb === 'drain' && isLauncher(action.name) && (status?.failed ?? 0) === spec?.backoffLimit;
  return !hasEnded(theirs) && (losesLastPod || 'FailureTarget' in (status?.conditions ?? {}));
}

/** Muster's job ended one action sooner, so this pod has gone while upstream's still terminates. */
const isGoneSooner = (d: Difference, { action, before, theirs }: RuleContext) =>
  isOnlyTheirs(d) &&
  action.verb === 'finishDeletion' &&
  hasEnded(before) &&
  !!podOf(theirs, nameIn(d))?.metadata?.deletionTimestamp;

/**
 * The reason ends in that of the newest failed pod, so for upstream it depends on whether a deleted pod is still seen.
 * Too many restarts also get a pod deleted. Of the pods in this test, only an evicted one has a reason.
 */
function isReasonOfDeletedPod(d: Difference, { actions }: RuleContext): boolean {
  const launcherHad = (verb: string) =>
    actions.some((action) => action.verb === verb && 'name' in action && isLauncher(action.name));
  const reasons = ['', '/', ...(launcherHad('evict') ? ['/Evicted'] : [])].map(
    (end) => `True BackoffLimitExceeded${end}`,
  );
  return (
    at(d, 'Job', 'status.conditions.Failed') &&
    (launcherHad('drain') || launcherHad('restart')) &&
    [d.ours, d.theirs].every((condition) => reasons.includes(String(condition)))
  );
}

const countKept = (context: RuleContext) =>
  workersIn(context.ours).filter(([name]) => !isSurplus(context, name)).length;

export const ENDING_RULES: MpiRule[] = [
  {
    row: RAN_OUT,
    aspect: 'while its pod terminates',
    explains: (d, s) => isAboutProgress(d) && isAboutToFail(s) && hasFailed(s, /^BackoffLimitExceeded/),
  },
  {
    row: RAN_OUT,
    aspect: 'afterwards',
    explains: (d, s) =>
      (isGoneSooner(d, s) || isReasonOfDeletedPod(d, s) || (isAboutProgress(d) && isOfLauncher(d))) &&
      isTrue(s.theirs, 'Failed') &&
      hasFailed(s, /^BackoffLimitExceeded/),
  },
  {
    row: 'Retries under a new Job',
    aspect: 'the end',
    diverges: true,
    explains: (d, s) =>
      isAboutProgress(d) &&
      !hasEnded(s.theirs) &&
      Number(batchJobIn(s.ours)?.spec?.backoffLimit) < Number(batchJobIn(s.theirs)?.spec?.backoffLimit) &&
      hasFailed(s, /^BackoffLimitExceeded/),
  },
  {
    row: 'A worker is evicted',
    diverges: true,
    explains: (d, s) =>
      isAboutProgress(d) &&
      targetsWorker(s, 'evict') &&
      s.theirs.Job?.status.conditions?.Failed === 'True MPIJobEvicted' &&
      hasFailed(s, /^MPIJobEvicted$/),
  },
  {
    row: 'A worker has failed, and there is no launcher',
    diverges: true,
    explains: (d, s) =>
      isAboutProgress(d) &&
      workersIn(s.theirs).some(([, pod]) => pod.status?.phase === 'Failed') &&
      !batchJobIn(s.ours) &&
      hasFailed(s, /^MPIJobFailed$/),
  },
  {
    row: "An MPIJob's `activeDeadlineSeconds`",
    diverges: true,
    explains: (d, s) =>
      isAboutProgress(d) &&
      s.job.spec.runPolicy?.activeDeadlineSeconds === 1 &&
      [undefined, 'True DeadlineExceeded'].includes(s.theirs.Job?.status.conditions?.Failed) &&
      hasFailed(s, /^DeadlineExceeded$/),
  },
  {
    row: '`ttlSecondsAfterFinished`',
    aspect: 'the deletion',
    diverges: true,
    explains: (d, { job, ours, theirs }) =>
      isAboutProgress(d) &&
      job.spec.runPolicy?.ttlSecondsAfterFinished !== undefined &&
      !!theirs.Job?.status.completionTime &&
      Object.keys(ours).length === named<PodView>(ours, 'Pod').filter(([, pod]) => isTerminating(pod)).length,
  },
  {
    row: 'Scaling down with `runLauncherAsWorker`',
    diverges: true,
    explains(d, s) {
      const { job, action, ours, theirs } = s;
      const last = podOf(theirs, `${job.metadata.name}-worker-${workersOf(job) - 1}`);
      return (
        isAboutProgress(d) &&
        action.verb === 'scale' &&
        job.spec.runLauncherAsWorker === true &&
        (!last || !!last.isNew || isTerminating(last)) &&
        workersIn(ours).every(([name, pod]) => !pod.isNew && isSurplus(s, name) === isTerminating(pod)) &&
        countKept(s) === workersOf(job)
      );
    },
  },
  {
    row: 'A failed worker of a suspended job',
    diverges: true,
    explains: (d, { job, ours, theirs }) =>
      isAboutProgress(d) &&
      isTrue(ours, 'Suspended') &&
      job.spec.runPolicy?.cleanPodPolicy === 'Running' &&
      workersIn(ours).every(([, pod]) => isTerminating(pod)) &&
      workersIn(theirs).some(([name, pod]) => d.object === `Pod/${name}` && !isTerminating(pod)),
  },
];
