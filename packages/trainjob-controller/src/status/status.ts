// Kubeflow's SDK says that a job is Running only while it has no condition at all. So of the engine's conditions only
// Trainer's own three are stored, and Suspended is removed again once a resumed job is ready.

import type { JobStatus, TrainingRecord, TrainJobCondition, TrainJobStatus } from '@muster/crd-schema';
import type { ReconcileContext } from '@muster/training-job-controller/engine';
import { conditionOf } from './conditions.ts';
import { asPodsStop, jobsStatusOf } from './jobs-status.ts';

const MAX_MESSAGE_LENGTH = 32_768;
const OWN_TYPES = ['Suspended', 'Complete', 'Failed'];

export interface StatusInputs {
  readonly context: ReconcileContext;
  readonly stored: TrainJobStatus;
  /** The record as it is about to be stored. */
  readonly record: TrainingRecord;
  /** The reason to give if the job fails validation. */
  readonly invalidReason: string;
}

/** The TrainJob's status, from the one that the engine would store. */
export function trainJobStatusOf(next: JobStatus, inputs: StatusInputs): TrainJobStatus {
  const { context, stored, record } = inputs;
  const { conditions: storedConditions = [], jobsStatus: storedJobs, ...others } = stored;
  const state = stateOf(next, inputs);
  const isSuspended = state?.type === 'Suspended' && state.status === 'True';
  const { entries, areAllReady } = context.job.isBuildable
    ? jobsStatusOf(context, storedJobs ?? [], { record, isSuspended, hasFailed: state?.type === 'Failed' })
    : { entries: asPodsStop(context, storedJobs ?? []), areAllReady: false };
  // Until the record has the time of the resume, this condition is all that the deadline can be counted from.
  const isResumeOver =
    state?.reason === 'Resumed' &&
    areAllReady &&
    Date.parse(context.record.startTime ?? '') >= Date.parse(state.lastTransitionTime);
  const conditions = [
    ...storedConditions.filter(({ type }) => !OWN_TYPES.includes(type)),
    ...(state && !isResumeOver ? [state] : []),
  ];
  return {
    ...others,
    ...(conditions.length > 0 && { conditions }),
    ...(entries.length > 0 && { jobsStatus: entries }),
  };
}

function stateOf(
  { conditions = [] }: JobStatus,
  { stored, invalidReason }: StatusInputs,
): TrainJobCondition | undefined {
  const ofType = (type: string) => conditions.find((each) => each.type === type);
  const source = ofType('Succeeded') ?? ofType('Failed') ?? ofType('Suspended');
  if (!source) return undefined;
  const { status, lastTransitionTime = '', message = '' } = source;
  const common = {
    status: status === 'True' ? status : 'False',
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    lastTransitionTime,
  } as const;
  if (source.type === 'Succeeded') return { type: 'Complete', reason: 'AllJobsCompleted', ...common };
  if (source.type === 'Failed') {
    const { reason = 'FailedJobs' } = source;
    return {
      type: 'Failed',
      reason: reason.endsWith('FailedValidation') ? invalidReason : reason,
      ...common,
    };
  }
  const before = conditionOf(stored, 'Suspended');
  return before?.status === status
    ? before
    : { type: 'Suspended', reason: status === 'True' ? 'Suspended' : 'Resumed', ...common };
}
