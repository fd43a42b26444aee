import type { Poll } from '@muster/controller-runtime';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import { leadsFirst } from '../pods/leads-first.ts';
import type { RecoveryContext } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';
import type { Failure } from '../recovery/failure.ts';
import { incidentThatCaused } from '../recovery/history.ts';
import { failuresOf, type Step } from '../state-machine.ts';
import { failureLogs, type FailureLogsQuery, LOGS_READ_FIRST } from './failure-logs.ts';
import type { LogTarget } from './log-tail.ts';

/** Whatever the job's size. */
const MAX_LOGS_READ = 16;
/** The end of a failed run's log does not change, so one read is enough. */
const NEVER_AGAIN_MS = 24 * 3_600_000;

/** The logs to read before this step records its failures, if any. */
export function failureLogsPoll(
  context: RecoveryContext,
  replicas: ReplicaStates,
  step: Step,
): Poll<FailureLogsQuery> | undefined {
  const { framework, job, record } = context;
  const failures = failuresOf(step);
  const [first] = failures;
  // After one rank of a thousand has failed, the others follow for a while, and reading their logs would add nothing.
  // But one that ends the attempt may have an error of its own.
  if (!first || (step.kind === 'Run' && incidentThatCaused(context, record, failures))) return undefined;

  const failedReplicas = new Set(failures.map(({ replica }) => replica?.pod));
  const running = leadsFirst(context, replicas.inState('running')).filter(
    ({ pod }) => !failedReplicas.has(pod),
  );
  const targetsOf = (some: readonly ReplicaState[], limit: number): LogTarget[] =>
    some.slice(0, limit).flatMap((replica) => targetOf(replica) ?? []);
  const ownTargets = failures.slice(0, MAX_LOGS_READ).flatMap(failedTargetOf);
  const leads =
    framework.printsThroughLead && ownTargets.length > 0
      ? running.filter(({ type }) => type === framework.lead(job))
      : [];
  // In a stall no replica is known to be first, so a few stand for all. Otherwise a lead that has every rank's output
  // comes second, where it is among the logs that are always read.
  const failed =
    first.reasons[0] === 'Stalled'
      ? targetsOf(running, LOGS_READ_FIRST)
      : ownTargets.toSpliced(1, 0, ...targetsOf(leads, 1)).slice(0, MAX_LOGS_READ);
  if (failed.length === 0) return undefined;
  const others = first.kind === 'AttemptFailed' ? [] : running.filter((replica) => !leads.includes(replica));
  const peers = targetsOf(others, MAX_LOGS_READ - failed.length);
  return {
    // The wait for a result is timed for each key, and each incident must get the whole of it.
    key: `failure-logs/${currentAttempt(record)}`,
    probe: failureLogs,
    target: { namespace: job.namespace, failed, peers },
    everyMs: NEVER_AGAIN_MS,
  };
}

function failedTargetOf({ kind, replica, reasons, exit }: Failure): LogTarget[] {
  // A lost node would not answer, and nothing has run in a pod that was rejected or has missed the startup deadline.
  const hasNoLog = kind === 'AttemptFailed' || reasons.includes('NodeLost') || reasons.includes('Rejected');
  const target = replica && !hasNoLog ? targetOf(replica) : undefined;
  if (!target || !exit) return target ? [target] : [];
  const hasRestarted = 'runningSince' in exit && exit.runningSince !== undefined;
  const restartsAfter = kind === 'ContainerCrashed' && !hasRestarted ? exit.at : undefined;
  return [
    {
      ...target,
      container: exit.container,
      state: { exitCode: exit.code },
      previous: hasRestarted,
      restartsAfter,
    },
  ];
}

function targetOf({ pod, isPresent, group }: ReplicaState): LogTarget | undefined {
  if (!pod?.node || !isPresent) return undefined;
  const { name, uid } = pod.metadata;
  return { pod: name, uid, container: group.mainContainer, state: 'running', previous: false };
}
