import { isDeepStrictEqual } from 'node:util';
import { earliest, type Plan, type StatusWrite, waitsOf } from '@muster/controller-runtime';
import type { JobStatus, TrainingRecord, TrainJobStatus } from '@muster/crd-schema';
import type { ReconcileContext } from '@muster/training-job-controller/engine';
import { expireChildren } from '../children/expiry.ts';
import { finalConditionOf } from './conditions.ts';
import { asPodsStop } from './jobs-status.ts';
import { recordAfter, storing, waitsField } from './record-fields.ts';
import { type StatusInputs, trainJobStatusOf } from './status.ts';

/** Turns the engine's plan for an unfinished job into one for the stored TrainJob. */
export function publish(
  context: ReconcileContext,
  plan: Plan<JobStatus>,
  job: Pick<StatusInputs, 'stored' | 'invalidReason'>,
): Plan<TrainJobStatus> {
  const { loadedRecord, observed } = context;
  const { status, withoutPatch, ...rest } = plan;
  const record = recordAfter(plan, loadedRecord);
  const translate = (
    { value, onSuccess }: StatusWrite<JobStatus>,
    of: TrainingRecord,
  ): StatusWrite<TrainJobStatus> => ({
    value: trainJobStatusOf(value, { ...job, context, record: of }),
    onSuccess,
  });

  const next = status && translate(status, record);
  const isSame = withoutPatch?.status === status;
  const translated: Plan<TrainJobStatus> = {
    ...rest,
    status: next,
    withoutPatch: withoutPatch && {
      actions: withoutPatch.actions,
      status:
        isSame && !plan.patch
          ? next
          : withoutPatch.status && translate(withoutPatch.status, loadedRecord.record),
    },
  };
  // The engine writes nothing for a moment while it waits for the cause of a failure.
  if (!status || !next) return translated;

  const isEnding = finalConditionOf(next.value) !== undefined;
  const complete = {
    ...record,
    startTime: isEnding ? record.startTime : status.value.startTime,
    waits: isEnding ? undefined : waitsField(waitsOf(plan, observed)),
  };
  return withReportsSent(storing(translated, loadedRecord, complete), job.stored);
}

/** A finished job's status still shows its pods stop, because Kueue and users wait for that. */
export function publishFinished(
  context: ReconcileContext,
  plan: Plan<JobStatus>,
  stored: TrainJobStatus,
): Plan<TrainJobStatus> {
  const { jobsStatus } = stored;
  const status = { value: { ...stored, jobsStatus: jobsStatus && asPodsStop(context, jobsStatus) } };
  const expiry = expireChildren(context);
  const actions = [...(plan.actions ?? []), ...(expiry.actions ?? [])];
  return {
    events: plan.events,
    status,
    actions,
    withoutStatus: { actions },
    requeueAt: earliest(plan.requeueAt, expiry.requeueAt),
  };
}

/** A status reports only once it is stored, and a TrainJob's changes less often than the engine's. The record then reports. */
function withReportsSent(plan: Plan<TrainJobStatus>, stored: TrainJobStatus): Plan<TrainJobStatus> {
  const { patch, status } = plan;
  if (!patch || !status?.onSuccess?.length || !isDeepStrictEqual(status.value, stored)) return plan;
  return { ...plan, patch: { ...patch, onSuccess: [...(patch.onSuccess ?? []), ...status.onSuccess] } };
}
