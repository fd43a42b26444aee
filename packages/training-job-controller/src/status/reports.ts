// The events and metrics that a reconcile reports. What is new is found by comparing with what is stored in the job,
// so a restarted operator reports nothing twice.

import { escapeWaits, type Report, warning } from '@muster/controller-runtime';
import type { Incident, TrainingRecord } from '@muster/crd-schema';
import type { JobContext } from '../context.ts';
import type { ReconcileContext } from '../engine.ts';
import type { Job } from '../job.ts';
import { counters, countJob, histograms } from '../metrics.ts';
import { exitEvents } from '../pods/pod-events.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import { isFailureNoted } from '../record/noted-failures.ts';
import { decide } from '../recovery/decision.ts';
import { type Failure, failureOf } from '../recovery/failure.ts';
import { describeIncident, lastIncident } from '../recovery/history.ts';
import { title, withFullStop } from './status.ts';

export function newlySucceeded({ record }: JobContext, replicas: ReplicaStates): ReplicaState[] {
  return replicas.inState('succeeded').filter(({ type, index }) => !record.succeeded.get(type)?.has(index));
}

/** The failed pods that the record has not noted, divided by whether the job keeps running without them. */
export function failedPods(
  context: ReconcileContext,
  replicas: ReplicaStates,
): { newlyTolerated: Failure[]; notTolerated: Failure[] } {
  const decisions = replicas
    .inState('failed', 'disrupted')
    .filter((replica) => !isFailureNoted(context.record, replica))
    .flatMap((replica) => (replica.pod ? [decide(context, failureOf(replica, replica.pod))] : []));
  const tolerated = decisions.filter(({ action }) => action === 'Tolerate').map(({ failure }) => failure);
  return {
    // The status says how many of these have been reported, but not which. The last in the list are taken as new.
    newlyTolerated: context.job.groups.flatMap(({ type }) =>
      tolerated
        .filter(({ replica }) => replica?.type === type)
        .slice(context.status.replicaStatuses?.[type]?.failed ?? 0),
    ),
    notTolerated: decisions.filter(({ action }) => action !== 'Tolerate').map(({ failure }) => failure),
  };
}

export function failureReports({ framework, job }: JobContext, failures: readonly Failure[]): Report[] {
  const ofPods = failures.filter(({ kind }) => kind !== 'AttemptFailed' && kind !== 'ContainerCrashed');
  if (ofPods.length === 0) return [];
  const evicted = framework.upstreamCompat?.warnsOfEviction
    ? ofPods.filter(({ reasons }) => reasons[0] === 'Evicted' || reasons[0] === 'StorageLimitExceeded')
    : [];
  return [
    ...exitEvents(ofPods.flatMap(({ replica }) => replica ?? [])),
    ...evicted.map(({ summary }) => warning(`${job.kind}Evicted`, `The ${summary}`)),
    { counter: counters.podsFailed, by: ofPods.length },
  ];
}

/** One warning for failures, the likeliest cause first, after which the job goes on with fewer pods. */
export function toleratedReports({ job }: JobContext, [first]: readonly Failure[]): Report[] {
  return first
    ? [warning('ReplicaFailed', withFullStop(`${title(job)} goes on, although ${first.summary}`))]
    : [];
}

export function restartMessage(
  { job }: { readonly job: Pick<Job, 'kind' | 'namespace' | 'name'> },
  incident: Incident | undefined,
): string {
  const what =
    incident?.scope === 'job'
      ? `is restarting ${incident.keepsPods ? 'in place' : 'as a whole'}, for attempt ${incident.attempt + 1},`
      : 'is restarting';
  return escapeWaits(
    withFullStop(`${title(job)} ${what} because ${incident ? describeIncident(incident) : 'a pod failed'}`),
  );
}

/** `causes` has one reason for each restart that the metrics should count. */
export function restartReports(
  context: JobContext,
  incident: Incident | undefined,
  causes: readonly string[],
): Report[] {
  const { job, framework } = context;
  const labels = {
    job_namespace: job.namespace,
    framework: framework.kind.framework,
    scope: incident?.scope ?? 'pod',
  };
  return [
    warning(`${job.kind}Restarting`, restartMessage(context, incident)),
    countJob(counters.restarted, framework.kind, job.namespace, causes.length),
    ...causes.map((cause) => ({ counter: counters.restarts, labels: { ...labels, cause } })),
  ];
}

/** Reports how a job that asks to restart in place does so, once that is certain: as it falls back, or at the barrier. */
export function inPlaceReports({ job, framework }: JobContext, record: TrainingRecord): Report[] {
  const { keepsPods, recreatedBecause } = lastIncident(record) ?? {};
  const count = (pods: string): Report => ({
    counter: counters.restartsInPlace,
    labels: { job_namespace: job.namespace, framework: framework.kind.framework, pods },
  });
  if (!record.restarting) return keepsPods ? [count('kept')] : [];
  if (recreatedBecause === undefined) return [];
  const message = withFullStop(`All pods of ${title(job)} are re-created, because ${recreatedBecause}`);
  return [warning('RecreatingPods', message), count('recreated')];
}

/** One observation, from the reconcile that first finds every replica running. */
export function timeToRunning(context: ReconcileContext, replicas: ReplicaStates): Report[] {
  const { job, framework, startedAt, wasUp, now } = context;
  if (wasUp || startedAt === undefined || !replicas.isUp(job)) return [];
  const labels = { framework: framework.kind.framework };
  return [{ histogram: histograms.timeToRunning, labels, seconds: (now - startedAt) / 1000 }];
}
