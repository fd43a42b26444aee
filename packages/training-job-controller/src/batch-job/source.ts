import { type CachedObject, managedSource } from '@muster/controller-runtime';
import { Jobs } from '@muster/kube-client';
import type { Job as BatchJob } from '@muster/kubernetes-api/batch/v1';
import { WATCH_LABELS } from '../child-resources/source.ts';

/** A batch Job as the cache keeps it. */
export interface CachedBatchJob extends CachedObject {
  readonly backoffLimit: number;
  readonly isSuspended: boolean;
  /** How many of its pods the Job controller has counted as failed. */
  readonly failed: number;
  readonly isComplete: boolean;
  readonly completionTime: string | undefined;
  /** Why it has failed, if it has, even while its pods are still stopping. It may be empty. */
  readonly failedReason: string | undefined;
}

export const batchJobs = managedSource<BatchJob, Omit<CachedBatchJob, 'metadata'>>(
  Jobs,
  WATCH_LABELS,
  ({ spec, status = {} }) => {
    const condition = (type: string) =>
      status.conditions?.find((each) => each.type === type && each.status === 'True');
    const failure = condition('Failed') ?? condition('FailureTarget');
    return {
      backoffLimit: spec?.backoffLimit ?? Infinity,
      isSuspended: spec?.suspend ?? false,
      failed: status.failed ?? 0,
      isComplete: condition('Complete') !== undefined,
      completionTime: status.completionTime,
      failedReason: failure && (failure.reason ?? ''),
    };
  },
);
