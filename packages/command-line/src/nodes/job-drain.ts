import { NeverSettlesError } from '@muster/controller-runtime/sandbox';
import { applyDefaults, TrainingAnnotation, trainingRecord } from '@muster/crd-schema';
import { hasLauncherJob, otherManagerOf } from '@muster/diagnosis';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded, isTerminating, replicaTypeOf } from '@muster/labels';
import { type JobWorkload, trainJobWorkload } from '../cluster/workload.ts';
import { settingsOf } from '../report/job-settings.ts';
import { recordOf } from '../report/record.ts';
import { outcomeOf } from '../report/state.ts';
import { sum } from '../report/summary.ts';
import { plural } from '../terminal/text.ts';
import type { DrainEffect } from './drain-effect.ts';
import { nameOf } from '../report/workload-name.ts';
import { acceleratorsIn } from './ranking.ts';
import { simulateEviction } from './simulate-eviction.ts';

type Forecast = Pick<DrainEffect, 'outcome' | 'detail' | 'retriesUsed'>;

interface Drain {
  /** All of the job's pods. */
  readonly pods: readonly Stored<Pod>[];
  readonly evicted: readonly Stored<Pod>[];
  readonly now: number;
}

const isLive = (pod: Stored<Pod>): boolean => !hasEnded(pod) && !isTerminating(pod);

/** `pods` are all of the job's, on any node. */
export function jobDrainEffect(
  job: JobWorkload,
  pods: readonly Stored<Pod>[],
  node: string,
  now: number,
): DrainEffect {
  const evicted = pods.filter(({ spec }) => spec?.nodeName === node);
  const drain = { pods, evicted, now };
  const result = forecast(job, drain);
  const interrupted = result.outcome === 'Fail' || result.outcome === 'RestartJob' ? pods : evicted;
  const savedBy = result.outcome === 'Fail' ? remedyFor(job, drain) : undefined;
  return {
    ...nameOf(job),
    pods: evicted.map(({ metadata }) => metadata.name),
    ...result,
    accelerators: result.outcome === 'None' ? 0 : sum(interrupted.filter(isLive).map(acceleratorsIn)),
    ...(savedBy && { savedBy }),
  };
}

function forecast(job: JobWorkload, drain: Drain): Forecast {
  const unknown = (why: string): Forecast => ({
    outcome: 'Unknown',
    detail: `Not known, since ${why}.`,
    retriesUsed: 0,
  });
  const { damage } = recordOf(trainingRecord, job);
  const manager = otherManagerOf({ ...job, job: job.object });
  if (outcomeOf(job) || isTerminating(job.object))
    return noEffect('It has ended. Its pods here go, with their logs.');
  if (damage) return unknown(damage);
  if (manager) return unknown(`it is managed by ${manager}`);
  if (job.trainJob && !job.trainJob.runtime) return unknown('its runtime could not be read');
  try {
    const { before, after } = simulateEviction(job, drain.pods, drain.evicted, drain.now);
    return describeChange(before, after, drain);
  } catch (error) {
    if (!(error instanceof NeverSettlesError)) throw error;
    return unknown(error.message);
  }
}

const noEffect = (detail: string): Forecast => ({ outcome: 'None', detail, retriesUsed: 0 });

function describeChange(before: JobWorkload, after: JobWorkload, drain: Drain): Forecast {
  if (outcomeOf(before)) return noEffect('It is about to end anyway.');
  const [was, is] = [recordOf(trainingRecord, before).record, recordOf(trainingRecord, after).record];
  const incident = is.incidents === was.incidents ? undefined : is.history?.at(-1);
  if (outcomeOf(after) === 'Failed') {
    const why = incident?.limit ?? 'its restartPolicy and failure rules do not retry an eviction';
    return { outcome: 'Fail', detail: `It fails, because ${why}.`, retriesUsed: 0 };
  }
  if (was.restarting) return noEffect('It is already restarting as a whole.');
  const live = drain.evicted.filter(isLive).length;
  if (!incident && live === 0) return noEffect('Its pods here have ended, or are being deleted.');

  const retriesUsed = is.replacements - was.replacements;
  const { backoffLimit } = settingsOf(after).runPolicy;
  const left =
    backoffLimit === undefined ? '' : `, which leaves ${backoffLimit - is.replacements} of ${backoffLimit}`;
  const cost =
    retriesUsed === 0
      ? 'No retry is used.'
      : `That uses ${retriesUsed === 1 ? 'a retry' : `${retriesUsed} retries`}${left}.`;
  if (incident?.scope === 'job') {
    const how = incident.keepsPods ? ', in place: its healthy pods on other nodes are kept' : '';
    return { outcome: 'RestartJob', detail: `It restarts as a whole${how}. ${cost}`, retriesUsed };
  }
  const remaining = remainingWorkers(after, drain);
  if (remaining !== undefined)
    return {
      outcome: 'GoOn',
      detail: `It is elastic, and goes on with ${plural(remaining, 'worker')}. ${cost}`,
      retriesUsed,
    };
  const replaced = `${plural(live, 'pod')} ${live === 1 ? 'is' : 'are'} replaced`;
  const peers = drain.pods.filter(isLive).length > live ? ', and the other replicas are not restarted' : '';
  return {
    outcome: 'ReplacePods',
    detail: `${replaced}${peers}. ${cost}${launcherNote(after, drain)}`,
    retriesUsed,
  };
}

/** The operator replaces a worker at no cost, but cannot keep mpirun from failing for having lost it. */
function launcherNote({ kind }: JobWorkload, { pods, evicted }: Drain): string {
  const staysUp = (pod: Stored<Pod>): boolean =>
    replicaTypeOf(pod) === 'launcher' && isLive(pod) && !evicted.includes(pod);
  return hasLauncherJob(kind) && pods.some(staysUp)
    ? ' Unless the job is elastic, its launcher then fails, and that does use a retry.'
    : '';
}

/** How many workers an elastic job keeps. It is `undefined` if that is too few, or the job loses more than workers. */
function remainingWorkers({ kind, object }: JobWorkload, { pods, evicted }: Drain): number | undefined {
  const isWorker = (pod: Stored<Pod>): boolean => replicaTypeOf(pod) === 'worker';
  const minimum = kind.elasticMinimum?.(applyDefaults(kind, object).spec) ?? Infinity;
  const remaining = pods.filter(
    (pod) => isWorker(pod) && isLive(pod) && pod.status?.phase === 'Running' && !evicted.includes(pod),
  ).length;
  return remaining >= minimum && evicted.filter(isLive).every(isWorker) ? remaining : undefined;
}

/** Tries annotations on the copy, until the job survives. */
function remedyFor(job: JobWorkload, drain: Drain): DrainEffect['savedBy'] {
  const ownRules = settingsOf(job).policy.failureRules.map(({ exitCodes, ...rule }) => ({
    ...rule,
    exitCodes: exitCodes?.map(([from, to]) => (from === to ? from : `${from}-${to}`)),
  }));
  const rules = [{ action: 'RestartFree', reasons: ['Disrupted'] }, ...ownRules];
  const byRule = { [TrainingAnnotation.failureRules]: JSON.stringify(rules) };
  const byScope = { [TrainingAnnotation.restartScope]: 'job' };
  // A rule alone replaces only the evicted pods. Unless the job is elastic, their peers would then fail for having lost them.
  const hasPeers = drain.pods.some((pod) => isLive(pod) && !drain.evicted.includes(pod));
  // A launcher Job is the exception, since its next pod starts every rank again.
  const needsRestart = hasPeers && !hasLauncherJob(job.kind) && remainingWorkers(job, drain) === undefined;
  const isWhole = settingsOf(job).policy.restartScope === 'job';
  const candidates = needsRestart ? [byScope, isWhole ? byRule : { ...byScope, ...byRule }] : [byRule];
  for (const annotations of candidates) {
    const { outcome } = forecast(annotated(job, annotations), drain);
    if (outcome !== 'Fail' && outcome !== 'Unknown') return { annotations, outcome };
  }
  return undefined;
}

function annotated(job: JobWorkload, annotations: Readonly<Record<string, string>>): JobWorkload {
  const { object, trainJob } = job;
  const metadata = { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } };
  return trainJob
    ? trainJobWorkload({ ...trainJob, object: { ...trainJob.object, metadata } })
    : { ...job, object: { ...object, metadata } };
}
