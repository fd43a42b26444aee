import { type Observed, type Plan, warning } from '@muster/controller-runtime';
import {
  type FieldError,
  formatFieldErrors,
  type JobStatus,
  MANAGED_BY_OPERATOR,
  validateJob,
} from '@muster/crd-schema';
import { arrange, isTerminating } from '@muster/labels';
import { describeJob, type Job } from './job.ts';
import type { CachedJob } from './job-source.ts';
import { cleanUp } from './lifecycle/clean-up.ts';
import { reject } from './lifecycle/finish.ts';
import { continueRestart } from './lifecycle/restart.ts';
import { run } from './lifecycle/run.ts';
import { resume, suspend } from './lifecycle/suspend.ts';
import type { CachedPod } from './pods/pod-source.ts';
import { layoutOf } from './policies/service-per-job.ts';
import type { Engine, Scene } from './scene.ts';
import { sizeErrors } from './size.ts';
import { endingOf, trueCondition } from './status/conditions.ts';
import { title } from './status/status.ts';

/** A job with many faults must still fit into a condition. */
const ERRORS_SHOWN = 10;

/** False when another controller, such as MultiKueue, runs the job and writes its status. */
export function isManagedHere({ spec }: CachedJob): boolean {
  return (spec?.runPolicy?.managedBy ?? MANAGED_BY_OPERATOR) === MANAGED_BY_OPERATOR;
}

/** Decides one pass over one job. */
export function plan(engine: Engine, cached: CachedJob, observed: Observed, now: number): Plan<JobStatus> {
  if (!isManagedHere(cached) || isTerminating(cached)) return {};
  const candidates = observed.children(engine.sources.pods);
  const described = describeJob(engine.framework, cached, engine.settings, layoutOf(candidates, cached));
  const ending = endingOf(cached.status);
  const excess = ending ? [] : sizeErrors(engine.framework, described);
  const problems = ending ? undefined : problemsOf(engine, cached, excess);
  const isUnbuildable = excess.length > 0 || (problems !== undefined && hasEmptyLead(engine, described));
  const job = isUnbuildable ? { ...described, isBuildable: false } : described;
  const { status, recollection, wasUp } = cached;
  const scene: Scene = {
    ...engine,
    job,
    status,
    recollection,
    wasUp,
    pods: arranged(candidates, job),
    observed,
    now,
  };
  if (ending) return cleanUp(scene, ending);
  if (!problems) return advance(scene);
  if (mayReject(scene)) return reject(scene, problems);

  const effect = job.isBuildable ? 'goes on' : 'gets no new pods until that is corrected';
  const complaint = warning(
    `${job.kind}FailedValidation`,
    `${title(job)} is invalid, and ${effect}: ${problems}`,
  );
  const planned = advance(scene);
  return { ...planned, standing: [complaint, ...(planned.standing ?? [])] };
}

function advance(scene: Scene): Plan<JobStatus> {
  if (scene.job.runPolicy.suspend) return suspend(scene);
  if (trueCondition(scene.status, 'Suspended')) return resume(scene);
  return scene.recollection.record.restarting ? continueRestart(scene) : run(scene);
}

/** Zero leaders are complete at once, so believing an invalid job that has none would report a false success. */
function hasEmptyLead({ framework }: Engine, job: Job): boolean {
  return job.group(framework.lead(job))?.replicas === 0;
}

function arranged(pods: readonly CachedPod[], job: Job): Scene['pods'] {
  // Counts that cannot be trusted make no pod surplus.
  const groups = job.isBuildable ? job.groups : job.groups.map((group) => ({ ...group, replicas: Infinity }));
  return arrange(pods, { owner: job, selector: job.selector, groups });
}

function problemsOf(
  { framework: { kind } }: Engine,
  { metadata, annotations, spec }: CachedJob,
  excess: readonly FieldError[],
): string | undefined {
  const job = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { name: metadata.name, annotations },
    spec,
  };
  const errors = [...excess, ...validateJob(kind, job, { stored: true }).errors];
  const more = errors.length > ERRORS_SHOWN ? `; and ${errors.length - ERRORS_SHOWN} more` : '';
  return errors.length > 0 ? formatFieldErrors(errors.slice(0, ERRORS_SHOWN)) + more : undefined;
}

/** Our rules are stricter than the Go operator's, so they end only a job that it would not have been running or holding. */
function mayReject({ job, status, pods }: Scene): boolean {
  const hasStarted = status.startTime !== undefined || pods.owned.length > 0;
  const wasAccepted = (status.conditions?.length ?? 0) > 0;
  return !hasStarted && (!wasAccepted || !job.isBuildable);
}
