import { isDeepStrictEqual } from 'node:util';
import { waiting, warning } from '@muster/controller-runtime';
import type { JobContext } from '../context.ts';
import { parseTime } from '../deadline.ts';
import { leadsFirst } from '../pods/leads-first.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import type { JobPolicy } from '../policy.ts';
import { logActivity, type LogQuery } from '../polls/log-activity.ts';

const POLL_KEY = 'logs';

/**
 * `muster/stall-timeout`: an attempt fails when no replica has written to its log for that long. With
 * `muster/progress-text` only some lines count, and with `muster/stall-action: report` the job is only warned.
 */
export const stallTimeout: JobPolicy = {
  whileActive(context, replicas) {
    const { stallTimeoutMs, stallAction } = context.job.policy;
    if (stallTimeoutMs === undefined) return {};
    const target = logQuery(context, replicas);
    const everyMs = Math.min(Math.max(stallTimeoutMs / 4, 1000), 60_000);
    const activity = context.observed.pollResult(logActivity, POLL_KEY)?.value;
    const stall = stallAction === 'report' ? describeStall(context, replicas) : undefined;
    const events = stall === undefined ? [] : [waiting('Stalled', `It seems to be stalled: ${stall}.`)];
    // While a log cannot be read the timeout never fires, and a user who relies on it must be told.
    if (activity?.kind === 'unreadable')
      events.push(
        warning(
          'LogsUnreadable',
          `A stall cannot be detected, because a log cannot be read: ${activity.problem}`,
        ),
      );
    return { polls: target ? [{ key: POLL_KEY, probe: logActivity, target, everyMs }] : [], events };
  },

  attemptFailure(context, replicas) {
    const summary =
      context.job.policy.stallAction === 'report' ? undefined : describeStall(context, replicas);
    return summary === undefined ? undefined : { kind: 'AttemptFailed', reasons: ['Stalled'], summary };
  },

  stalledSince(context, replicas) {
    const { job, record, observed } = context;
    if (job.policy.stallTimeoutMs === undefined) return undefined;
    const result = observed.pollResult(logActivity, POLL_KEY);
    if (result && describeStall(context, replicas)) return result.startedAt - job.policy.stallTimeoutMs;
    // A new process has no result yet, and an unreadable log proves nothing. Neither shows that a stall has ended.
    const isUnproven = !result || result.value.kind === 'unreadable';
    return isUnproven && record.time?.phase === 'stalled' ? Date.parse(record.time.since) : undefined;
  },
};

/** If the attempt has stalled, a clause that completes "because". */
function describeStall(context: JobContext, replicas: ReplicaStates): string | undefined {
  const result = context.observed.pollResult(logActivity, POLL_KEY);
  if (result?.value.kind !== 'silent') return undefined;
  // If the pods or the annotations have changed since the poll began, its result is about something else.
  const query = logQuery(context, replicas);
  if (!query || !isDeepStrictEqual(query, result.target)) return undefined;

  const { seconds, text } = query;
  // By the node's clock, a container that has just started may seem to have run for hours, or to be yet to start.
  const startOf = ({ pod }: ReplicaState): number =>
    pod?.runningSeenAt ?? Date.parse(pod?.runningSince ?? pod?.metadata.creationTimestamp ?? '');
  // After a restart in place, a container is older than its attempt.
  const restartedAt = parseTime(context.record.restartedAt) ?? 0;
  const hasRunThatLong = (replica: ReplicaState): boolean =>
    result.startedAt - Math.max(startOf(replica), restartedAt) >= seconds * 1000;
  // A new process has only just seen the containers, but the record shows that the last one had waited long enough.
  const isKnown = context.record.time?.phase === 'stalled';
  if (!isKnown && !replicas.inState('running').every(hasRunThatLong)) return undefined;
  const what = text === undefined ? 'to its log' : `a line that contains "${text}"`;
  return `no replica has written ${what} for ${seconds} s`;
}

/** Which logs to read, or `undefined` while silence would prove nothing. */
function logQuery(context: JobContext, replicas: ReplicaStates): LogQuery | undefined {
  const { job } = context;
  const { stallTimeoutMs, progressText: text } = job.policy;
  // Replicas that wait for a peer to start are silent for a good reason.
  const haveAllStarted = replicas.inState('running', 'succeeded', 'failed').length >= replicas.countDue(job);
  const running = replicas.inState('running');
  // For a pod that has no node, the API server answers with an empty log.
  if (stallTimeoutMs === undefined || !haveAllStarted || running.some(({ pod }) => !pod?.node))
    return undefined;

  const pods = leadsFirst(context, running).map(({ pod, group }) => ({
    name: pod?.metadata.name ?? '',
    uid: pod?.metadata.uid ?? '',
    container: group.mainContainer,
  }));
  return pods.length > 0
    ? { namespace: job.namespace, pods, seconds: Math.ceil(stallTimeoutMs / 1000), text }
    : undefined;
}
