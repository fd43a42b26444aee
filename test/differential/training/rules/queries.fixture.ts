import { hasEnded, named, podOf, type PodView } from '../../compare/view.fixture.ts';
import type { RuleContext } from '../case.fixture.ts';
import { groupOf, type Action } from '../actions.fixture.ts';

/** The group of the pod that the last action was about. */
export const targetGroup = ({ job, action }: RuleContext) =>
  'name' in action ? groupOf(job, action.name) : undefined;

export const failsPod = (action: Action) =>
  action.verb === 'evict' || ('code' in action && action.code !== 0);

/** Whether the pod's restart policy replaces it after the last action. A pod that others delete has no exit code. */
export function isRetryable(context: RuleContext): boolean {
  const { action } = context;
  const policy = targetGroup(context)?.restartPolicy;
  const isPermanent = (action.verb === 'exit' || action.verb === 'failInit') && action.code < 128;
  return policy === 'ExitCode' ? !isPermanent : policy !== 'Never';
}

/** A suspension has removed every pod, and Volcano has yet to admit the job again. */
export const isQueuedAgain = ({ actions, ours, theirs }: RuleContext) =>
  actions.some(({ verb }) => verb === 'resume') &&
  !hasEnded(ours) &&
  !!theirs.Job?.status.lastReconcileTime &&
  [ours, theirs].every((view) => named(view, 'PodGroup').length === 1 && named(view, 'Pod').length === 0);

/** With a TTL of zero, the only sign that a job has ended is that it has been deleted. */
export function endedAs(type: 'Succeeded' | 'Failed', { job, ours: { Job } }: RuleContext): boolean {
  if (job.spec.runPolicy?.ttlSecondsAfterFinished === 0) return !Job;
  const { conditions, state, completionTime } = Job?.status ?? {};
  return state === type && conditions?.[type] === `True ${job.kind}${type}` && completionTime === 'set';
}

/** Muster's job has not ended, and every pod that the last action was not about is unchanged. */
export function keepsRunning({ ours, before, action }: RuleContext): boolean {
  const others = named<PodView>(before, 'Pod').filter(
    ([name]) => !('name' in action) || name !== action.name,
  );
  return !hasEnded(ours) && others.every(([name]) => podOf(ours, name) && !podOf(ours, name)?.isNew);
}

/** The pod that the last action was about has been replaced, or will be once it has terminated. */
export function isReplaced(context: RuleContext): boolean {
  const { ours, action } = context;
  const pod = 'name' in action ? podOf(ours, action.name) : undefined;
  const isDone = pod?.metadata?.deletionTimestamp
    ? ours.Job?.status.state === 'Restarting'
    : pod?.isNew === true && pod.status?.phase === 'Pending';
  return isDone && keepsRunning(context);
}
