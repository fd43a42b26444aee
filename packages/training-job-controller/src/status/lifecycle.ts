import type { JobStatus } from '@muster/crd-schema';
import type { Lifecycle } from '../state-machine.ts';
import { finalConditionOf, trueCondition } from './conditions.ts';

export function lifecycleOf(status: JobStatus): Lifecycle {
  return {
    isAccepted: (status.conditions?.length ?? 0) > 0,
    hasStartTime: status.startTime !== undefined,
    isSuspended: trueCondition(status, 'Suspended') !== undefined,
    finalCondition: finalConditionOf(status),
  };
}

/** Whether any operator has started the job, or has ended it without. */
export function hasStarted(status: JobStatus): boolean {
  return status.startTime !== undefined || finalConditionOf(status) !== undefined;
}
