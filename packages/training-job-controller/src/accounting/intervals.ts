// Which phase a job is in, and since when. A change that the operator sees happen is timed by its own clock. One that it
// finds afterwards, as when it has been restarted, is timed by what the pods say.

import { parseTime } from '../deadline.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import type { RecoveryContext } from '../policy.ts';
import type { Failure } from '../recovery/failure.ts';
import { openIncident } from '../recovery/history.ts';
import { isFailureTolerated } from '../recovery/tolerated.ts';
import { countAccelerators } from './accelerators.ts';
import type { TimePhase } from './time-account.ts';

/** A job's phase from some time on. */
export interface Interval {
  readonly phase: TimePhase;
  readonly accelerators: number;
  /** In milliseconds since the epoch. What has already been accounted for stays as it is, even if this is earlier. */
  readonly from: number;
}

/** The job is in this phase from now on, with all the replicas that its spec asks for. */
export function fromNow({ job, now }: RecoveryContext, phase: TimePhase): Interval {
  return { phase, accelerators: countAccelerators(job.groups), from: now };
}

/** The intervals of an Active job, up to the present one. `failures` are the new ones, with the likeliest cause first. */
export function activeIntervals(
  context: RecoveryContext,
  replicas: ReplicaStates,
  failures: readonly Failure[],
): Interval[] {
  const { job, record } = context;
  // Its spec no longer says which replicas it should have, so it counts as doing what it did before the edit.
  if (!job.isBuildable && record.time) return [];
  const atWork = replicasAtWork(replicas, failures);
  if (!isUp(context, replicas, atWork))
    return [...pastIntervals(context, replicas, failures), whileDown(context, replicas, failures)];

  // An elastic job has lost no time to a failure that it goes on without.
  const lost = failures.filter(({ replica }) => replica && atWork.includes(replica));
  const past = pastIntervals(context, replicas, lost);
  return [...past, whileUp(context, replicas, atWork, past.at(-1)?.phase ?? record.time?.phase)];
}

function whileUp(
  context: RecoveryContext,
  replicas: ReplicaStates,
  atWork: readonly ReplicaState[],
  lastPhase: string | undefined,
): Interval {
  const { record, now } = context;
  const accelerators = acceleratorsOfReplicas(context, atWork);
  const stalledAt = stalledSince(context, replicas);
  if (stalledAt !== undefined) return { phase: 'stalled', accelerators, from: stalledAt };
  const startedAt = lastPhase === 'running' || lastPhase === 'stalled' ? undefined : unseenStart(atWork);
  // Pods that are older than the present interval did not end it, as when a scale-up has been taken back.
  const isNews = startedAt !== undefined && startedAt >= (parseTime(record.time?.since) ?? 0);
  return { phase: 'running', accelerators, from: isNews ? startedAt : now };
}

function whileDown(
  context: RecoveryContext,
  replicas: ReplicaStates,
  failures: readonly Failure[],
): Interval {
  const { record, startedAt = 0, now } = context;
  const accelerators = unfinishedAccelerators(context, replicas);
  const lastPhase = record.time?.phase;
  // Until the scheduler refused its pods the job seemed to be starting, but it has held nothing in that time either.
  if (isUnschedulable(replicas))
    return { phase: 'queued', accelerators, from: lastPhase === 'starting' ? 0 : now };

  const incident = openIncident(record);
  const hasFailed =
    failures.length > 0 ||
    replicas.all.some(isCrashed) ||
    lastPhase === 'recovering' ||
    // An incident from before a suspension says nothing about the present start.
    (incident !== undefined && Date.parse(incident.at) >= startedAt);
  return { phase: hasFailed ? 'recovering' : 'starting', accelerators, from: now };
}

/** What has happened since the account was stored, and is known only now: a start, a stall or a failure. */
export function pastIntervals(
  context: RecoveryContext,
  replicas: ReplicaStates,
  [failure]: readonly Failure[],
): Interval[] {
  const { job, record } = context;
  const { phase, since } = record.time ?? {};
  const haveAllPods = replicas.all.length >= replicas.countDue(job);
  const ranFrom =
    haveAllPods && phase !== 'running' && phase !== 'stalled' ? unseenStart(replicas.all) : undefined;
  const starts = {
    // A start that is older than the present interval has been accounted for.
    running: ranFrom !== undefined && ranFrom > (parseTime(since) ?? 0) ? ranFrom : undefined,
    stalled: failure && stalledSince(context, replicas),
    recovering: failure && unseenFailure(failure),
  };
  return (['running', 'stalled', 'recovering'] as const).flatMap((each) => {
    const from = starts[each];
    return from === undefined
      ? []
      : [{ phase: each, accelerators: unfinishedAccelerators(context, replicas), from }];
  });
}

/** A pod stays Running while the kubelet waits to start its container again. */
const isCrashed = ({ pod, group }: ReplicaState): boolean =>
  pod?.crashes?.some(({ container, runningSince }) => container === group.mainContainer && !runningSince) ??
  false;

function replicasAtWork(replicas: ReplicaStates, failures: readonly Failure[]): ReplicaState[] {
  const unhealthy = new Set(
    failures.flatMap(({ kind, replica }) => (kind === 'PodUnhealthy' ? [replica] : [])),
  );
  return replicas.inState('running').filter((replica) => !isCrashed(replica) && !unhealthy.has(replica));
}

const hasLeft = (context: RecoveryContext, replica: ReplicaState): boolean =>
  replica.state === 'succeeded' || (replica.state === 'failed' && isFailureTolerated(context, replica));

/** Whether enough replicas run for the job to make progress. An elastic job needs only some of its workers. */
function isUp(context: RecoveryContext, replicas: ReplicaStates, atWork: readonly ReplicaState[]): boolean {
  const { framework, job } = context;
  const present = [...atWork, ...replicas.all.filter((replica) => hasLeft(context, replica))];
  if (present.length >= replicas.countDue(job)) return present.length > 0;
  const minimum = framework.kind.elasticMinimum?.(job.spec) ?? Infinity;
  const others = present.filter(({ type }) => type !== 'Worker');
  const hasWorker = atWork.some(({ type }) => type === 'Worker');
  return hasWorker && atWork.length >= minimum && others.length >= job.total - job.count('Worker');
}

/** In a cluster with no queue, this is how a job waits for its turn. */
function isUnschedulable({ all }: ReplicaStates): boolean {
  const isRefused = ({ pod }: ReplicaState): boolean =>
    pod?.problem?.reason === 'Unschedulable' || pod?.problem?.reason === 'SchedulingGated';
  return all.some(isRefused) && all.every(({ state, pod }) => state === 'succeeded' || !pod?.node);
}

function acceleratorsOfReplicas({ job }: RecoveryContext, replicas: readonly ReplicaState[]): number {
  return countAccelerators(
    job.groups.map(({ type, template }) => ({
      template,
      replicas: replicas.filter((replica) => replica.type === type).length,
    })),
  );
}

/** Those of the replicas that run or are still to. */
function unfinishedAccelerators(context: RecoveryContext, replicas: ReplicaStates): number {
  const left = replicas.all.filter((replica) => hasLeft(context, replica));
  return Math.max(0, countAccelerators(context.job.groups) - acceleratorsOfReplicas(context, left));
}

function stalledSince(context: RecoveryContext, replicas: ReplicaStates): number | undefined {
  return context.policies
    .map((policy) => policy.stalledSince?.(context, replicas))
    .find((at) => at !== undefined);
}

/** When the last of these replicas started, if they all did before the operator first saw them. */
function unseenStart(replicas: readonly ReplicaState[]): number | undefined {
  const latest = replicas.reduce(
    (max, { pod }) => Math.max(max, pod ? (pod.startedUnseenAt ?? Infinity) : 0),
    0,
  );
  return latest > 0 && latest < Infinity ? latest : undefined;
}

/** When a failure happened, if that was before it was seen. A lost node is known only after its grace period. */
function unseenFailure({ kind, exit, at }: Failure): number | undefined {
  if (kind === 'PodUnhealthy') return parseTime(at);
  return exit && exit.seenAt === undefined ? parseTime(exit.at) : undefined;
}
