import {
  type ObservedState,
  type Plan,
  planForNewerRecord,
  planForRestoredRecord,
  waiting,
  warning,
} from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import { type ClassifiedChildren, classifyChildren, isControlledBy, isTerminating } from '@muster/labels';
import { batchJobStateOf, withBatchJobPods } from './batch-job/state.ts';
import { parseTime } from './deadline.ts';
import { chooseDefaults } from './defaults/choose-defaults.ts';
import { describeJob } from './describe-job.ts';
import type { Engine, ReconcileContext } from './engine.ts';
import { planWithLogs } from './failure-logs/plan-with-logs.ts';
import type { Job } from './job.ts';
import { type CachedJob, type CachedJobMetadata, isManagedHere } from './job-source.ts';
import type { CachedPod } from './pods/cached-pod.ts';
import type { RecoveryContext } from './policy.ts';
import { serviceLayoutOf } from './services/shared-service.ts';
import { type JobState, nextStep, stateOf, type Step } from './state-machine.ts';
import { lifecycleOf } from './status/lifecycle.ts';
import { nameWaits } from './status/name-waits.ts';
import { title } from './status/status.ts';
import { cleanUp } from './steps/clean-up.ts';
import { finish, reject } from './steps/finish.ts';
import { beginRestart, continueRestart, endRestart, recreatePods } from './steps/restart.ts';
import { awaitRootCause, run } from './steps/run.ts';
import { resume, suspend } from './steps/suspend.ts';
import { validate } from './validation.ts';

/** Turns a plan into one for the object that is stored, whose status may have another form than the engine's. */
export type Publish<Status> = (context: ReconcileContext, plan: Plan<JobStatus>) => Plan<Status>;

/** Plans one reconcile of one job. The result depends on the arguments alone. */
export function plan(
  engine: Engine,
  cached: CachedJob,
  observed: ObservedState,
  now: number,
): Plan<JobStatus> {
  if (!isManagedHere(cached)) return {};
  return ifReconcilable(cached, () => planJob(engine, cached, observed, now, nameWaits));
}

/** Calls `planner`, unless the job is being deleted, or its record has to be dealt with first. */
export function ifReconcilable<Status>(cached: CachedJobMetadata, planner: () => Plan<Status>): Plan<Status> {
  if (isTerminating(cached)) return {};
  const leftAlone = planForNewerRecord(cached.loadedRecord);
  if (leftAlone) return leftAlone;
  const { restoredRecord } = cached;
  if (!restoredRecord) return planner();
  if (restoredRecord.kind === 'inherited') return planForRestoredRecord(restoredRecord);
  // With no record to inherit, the job's past is already known. So it goes on even if the mark cannot be removed.
  const { withoutPatch, requeueAt } = planner();
  return { ...planForRestoredRecord(restoredRecord), withoutPatch, requeueAt };
}

export function planJob<Status>(
  engine: Engine,
  cached: CachedJob,
  observed: ObservedState,
  now: number,
  publish: Publish<Status>,
): Plan<Status> {
  const { context, state, step, problems } = evaluate(engine, cached, observed, now);
  const { awaitedUntil } = context.defaults;
  if (awaitedUntil !== undefined && step.kind !== 'Suspend') return { requeueAt: awaitedUntil };
  const planned = planWithLogs(context, step, {
    nextStep: (withLogs) => nextStep(state, withLogs, lifecycleOf(context.status), problems),
    planStep,
  });
  if (problems === undefined || step.kind === 'Reject') return publish(context, planned);

  const { job, framework } = context;
  const reason = framework.upstreamCompat?.invalidReason ?? `${job.kind}FailedValidation`;
  const invalid = job.isBuildable
    ? warning(reason, `${title(job)} is invalid, and goes on: ${problems}`)
    : waiting(reason, `${title(job)} is invalid, and gets no new pods until that is corrected: ${problems}`);
  return publish(context, { ...planned, events: [invalid, ...(planned.events ?? [])] });
}

export interface Evaluation {
  readonly context: ReconcileContext;
  readonly state: JobState;
  readonly step: Step;
  /** Why the job is invalid, if it is. */
  readonly problems: string | undefined;
}

/** Gathers what is known of the job, and asks the state machine where it is and what to do. */
export function evaluate(
  engine: Engine,
  cached: CachedJob,
  observed: ObservedState,
  now: number,
): Evaluation {
  const { status, loadedRecord, wasUp } = cached;
  const lifecycle = lifecycleOf(status);
  const candidates = observed.children(engine.sources.pods);
  const defaults = chooseDefaults(engine.settings, cached, observed, now);
  // After a crash, a wrapper waits for a whole-job restart. So one follows even if the annotation has since been removed.
  const hasWrappers = candidates.some((pod) => pod.wrapper && isControlledBy(pod, cached.metadata));
  const described = describeJob(engine, cached, defaults.values, {
    services: serviceLayoutOf(candidates, cached),
    restartScope: hasWrappers ? 'job' : undefined,
  });
  const { job, problems } = lifecycle.finalCondition
    ? { job: described, problems: undefined }
    : validate(engine.framework, cached, described);

  const batch = batchJobStateOf(job, cached, candidates, observed);
  const recovery: RecoveryContext = {
    framework: engine.framework,
    policies: engine.policies,
    writeLimit: engine.writeLimit,
    job,
    record: loadedRecord.record,
    pods: withBatchJobPods(classifyPods(candidates, job), batch),
    batch,
    isPodWatchFailing:
      observed.watchState(engine.sources.pods).kind === 'failing' ||
      observed.waits.some(({ reason }) => reason === 'WatchBehind'),
    deletedPods: observed.deleted(engine.sources.pods),
    findPod: (name) => observed.find(engine.sources.pods, name),
    hasService: (name) =>
      engine.framework.kind.hasServices && observed.find(engine.sources.services, name) !== undefined,
    observed,
    startedAt: parseTime(status.startTime),
    now,
  };
  const state = stateOf(recovery, lifecycle);
  const step = nextStep(state, recovery, lifecycle, problems);
  return {
    context: {
      ...engine,
      ...recovery,
      loadedRecord,
      defaults,
      createdAt: cached.metadata.creationTimestamp,
      status,
      wasUp,
    },
    state,
    step,
    problems,
  };
}

function classifyPods(pods: readonly CachedPod[], job: Job): ClassifiedChildren<CachedPod> {
  // When the replica counts cannot be trusted, no pod is classed as surplus, and so none is deleted for its index.
  const own = job.groups.filter(({ inBatchJob }) => !inBatchJob);
  const groups = job.isBuildable ? own : own.map((group) => ({ ...group, replicas: Infinity }));
  return classifyChildren(pods, { owner: job, selector: job.selector, groups });
}

function planStep(context: ReconcileContext, step: Step): Plan<JobStatus> {
  switch (step.kind) {
    case 'Run':
      return run(context, step);
    case 'AwaitRootCause':
      return awaitRootCause(context, step);
    case 'BeginRestart':
      return beginRestart(context, step);
    case 'ContinueRestart':
      return continueRestart(context);
    case 'RecreatePods':
      return recreatePods(context, step);
    case 'EndRestart':
      return endRestart(context);
    case 'Suspend':
      return suspend(context);
    case 'Resume':
      return resume(context);
    case 'Succeed':
    case 'Fail':
      return finish(context, step);
    case 'Reject':
      return reject(context, step);
    case 'CleanUp':
      return cleanUp(context, step);
  }
}
