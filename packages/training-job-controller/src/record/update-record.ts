import { type Plan, type Report, timestamp } from '@muster/controller-runtime';
import type { TrainingRecord } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import type { Interval } from '../accounting/intervals.ts';
import type { JobContext } from '../context.ts';
import type { ReconcileContext } from '../engine.ts';
import { confirmStart } from '../in-place/confirm-start.ts';
import { histograms } from '../metrics.ts';
import type { CachedPod } from '../pods/cached-pod.ts';
import { exitEvents } from '../pods/pod-events.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import type { FailureDecision } from '../policy.ts';
import { delayAfter } from '../recovery/delay.ts';
import type { Failure } from '../recovery/failure.ts';
import {
  incidentThatCaused,
  lastIncident,
  openIncident,
  withIncident,
  withLastIncident,
} from '../recovery/history.ts';
import { withNodeFailure } from '../recovery/node-failures.ts';
import { countNotUp } from '../recovery/tolerated.ts';
import { failureReports, newlySucceeded, restartReports, toleratedReports } from '../status/reports.ts';
import { notedCrashes } from './noted-crashes.ts';
import { notedFailures } from './noted-failures.ts';
import { replicaRefsByName, withReplicaIndexes } from './pending-deletions.ts';
import { storeRecord } from './store-record.ts';

export interface RecordUpdate extends Pick<Plan, 'patch' | 'events'> {
  readonly record: TrainingRecord;
  /** The replicas whose failure this update records, and whose pods are now to be deleted. */
  readonly toReplace: readonly ReplicaState[];
}

/**
 * Records what would be lost with an Active job's pods: which replicas have succeeded, which have failed, and which
 * pods we are deleting. `scaledDown` are the surplus pods that are being deleted or are about to be.
 */
export function updateRecord(
  context: ReconcileContext,
  replicas: ReplicaStates,
  decisions: readonly FailureDecision[],
  scaledDown: readonly CachedPod[],
  intervals: readonly Interval[],
): RecordUpdate {
  const { job, pods, policies } = context;
  const failuresWith = (...actions: FailureDecision['action'][]): Failure[] =>
    decisions.filter(({ action }) => actions.includes(action)).map(({ failure }) => failure);
  const toReplace = failuresWith('Restart', 'RestartFree').flatMap(({ replica }) => replica ?? []);
  let record = withReplicaIndexes(context.record, {
    succeeded: replicas.inState('succeeded'),
    replacing: [...replicas.inState('replacing'), ...toReplace.filter((replica) => !looksAlive(replica))],
    removing: [
      ...replicas.inState('removing'),
      // At a `replacing` index, a pod that looks alive is taken to be the replacement, and would not be deleted.
      ...toReplace.filter(looksAlive),
      // A scale-up may make such a pod a replica again while it is still terminating. It must not count as failed then.
      ...scaledDown.flatMap((pod) => replicaRefsByName(job, pod)),
    ],
  });

  const isHealthy =
    decisions.length === 0 && countNotUp(context, replicas) === 0 && !confirmStart(context, replicas);
  const recovery = isHealthy ? recordRecovery(context, record) : undefined;
  record = recovery?.record ?? withFailures(context, record, decisions);
  record = {
    ...record,
    notedCrashes: notedCrashes(record, replicas, failuresWith('LeaveToKubelet')),
    notedFailures: notedFailures(record, replicas, failuresWith('LeaveToBatchJob', 'TolerateAndRecord')),
  };
  // With no pod there is nothing to restart. This is also how a request that was copied with a manifest is ignored.
  if (pods.owned.length === 0) record = { ...record, served: job.policy.restartRequested };
  for (const policy of policies)
    record = policy.updateRecord?.({ ...context, record }, replicas, decisions) ?? record;

  const restarted = failuresWith('Restart', 'RestartFree', 'LeaveToBatchJob');
  const tolerated = failuresWith('TolerateAndRecord');
  const causes = restarted.map(({ reasons }) => reasons[0]);
  const reports = [
    ...exitEvents(newlySucceeded(context, replicas)),
    ...failureReports(context, [...restarted, ...tolerated]),
    ...toleratedReports(context, tolerated),
    ...(causes.length > 0 ? restartReports(context, lastIncident(record), causes) : []),
    ...(recovery ? [recovery.timing] : []),
  ];
  return { ...storeRecord(context, record, intervals, reports), record, toReplace };
}

function looksAlive({ pod }: ReplicaState): boolean {
  return pod !== undefined && pod.phase !== 'Failed' && !isTerminating(pod);
}

function withFailures(
  context: ReconcileContext,
  record: TrainingRecord,
  decisions: readonly FailureDecision[],
): TrainingRecord {
  const { now } = context;
  const [first, ...secondary] = decisions.map(({ failure }) => failure);
  if (!first) return record;
  const failures = [first, ...secondary] as const;
  const inPlace = decisions.filter(({ action }) => action === 'LeaveToKubelet');
  const tolerated = decisions.filter(({ action }) => action === 'TolerateAndRecord');
  const retries = decisions.filter(({ action }) => action === 'Restart' || action === 'LeaveToBatchJob');
  const action = inPlace.length + retries.length > 0 ? 'Restart' : 'RestartFree';
  const isNewIncident = incidentThatCaused(context, record, failures) === undefined;
  const isDelayed = decisions.some(
    (each) => each.isDelayed && ['Restart', 'RestartFree'].includes(each.action),
  );

  const added = withIncident(context, record, {
    failures,
    action,
    scope: 'pod',
    inPlace: inPlace.length + tolerated.length === decisions.length || undefined,
    tolerated: tolerated.length === decisions.length || undefined,
  });
  return {
    ...(isNewIncident ? withNodeFailure(added) : added),
    // Unless a policy asks for the delay, a pod is replaced at once, as Kubeflow's operator does it.
    ...(isNewIncident && isDelayed && delayAfter(record, now)),
    replacements: record.replacements + retries.length,
  };
}

/** For a job whose replicas are all up: closes the last incident, if it is still open. */
function recordRecovery(
  { framework, now }: JobContext,
  record: TrainingRecord,
): { record: TrainingRecord; timing: Report } | undefined {
  const last = openIncident(record);
  if (!last) return undefined;
  const labels = { framework: framework.kind.framework, scope: last.scope };
  return {
    record: withLastIncident(record, { recoveredAt: timestamp(now) }),
    timing: { histogram: histograms.timeToRecover, labels, seconds: (now - Date.parse(last.at)) / 1000 },
  };
}
