import type { Plan } from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import { isDeepStrictEqual } from 'node:util';
import type { ReconcileContext } from '../engine.ts';
import { replicaStatesOf } from '../recovery/detect.ts';
import { failuresOf, type Step } from '../state-machine.ts';
import { awaitRootCause } from '../steps/run.ts';
import { failureLogs, READ_TIMEOUT_MS } from './failure-logs.ts';
import { keepLogs } from './keep.ts';
import { failureLogsPoll } from './query.ts';

/** The read ends by itself before this, unless further failures keep restarting it. */
export const LOGS_WAIT_MS = READ_TIMEOUT_MS + 250;

export interface Planner {
  nextStep(context: ReconcileContext): Step;
  planStep(context: ReconcileContext, step: Step): Plan<JobStatus>;
}

/**
 * Puts off a step that records a failure until the failed pods' logs have been read. The step is then chosen again,
 * because a log can show that the first pod to exit had only lost its peer.
 */
export function planWithLogs(context: ReconcileContext, step: Step, planner: Planner): Plan<JobStatus> {
  const { job, observed, now } = context;
  if (!job.settings.keepsFailureLogs || failuresOf(step).length === 0) return planner.planStep(context, step);
  const replicas = replicaStatesOf(context);
  const poll = failureLogsPoll(context, replicas, step);
  if (!poll) return planner.planStep(context, step);
  const withPoll = (plan: Plan<JobStatus>): Plan<JobStatus> => ({
    ...plan,
    polls: [...(plan.polls ?? []), poll],
  });

  const result = observed.pollResult(failureLogs, poll.key);
  const since = observed.polledSince(poll.key) ?? now;
  const until = since + LOGS_WAIT_MS;
  // A deleted pod is shown to one reconcile only, so waiting would lose what it says.
  const canWait = since <= now && now < until && !replicas.hasDeletedPod;
  if (canWait && !isDeepStrictEqual(result?.target, poll.target)) {
    // While the caches are behind, the runtime starts no poll, and writes this status alone.
    const { withoutPatch } = planner.planStep(context, step);
    return withPoll({
      ...awaitRootCause(context, { kind: 'AwaitRootCause', replicas, until }),
      withoutPatch,
    });
  }

  const problem = replicas.hasDeletedPod
    ? 'a deleted pod left no time to read it'
    : 'it did not come in time';
  const missed = poll.target.failed.map(({ uid }) => [uid, { problem }] as const);
  const withLogs = { ...context, logs: result?.value ?? new Map(missed) };
  const informed = planner.nextStep(withLogs);
  return withPoll({
    ...planner.planStep(withLogs, informed),
    bestEffort: keepLogs(withLogs, replicas, failuresOf(informed)),
  });
}
