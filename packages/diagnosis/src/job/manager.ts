import { MANAGED_BY_OPERATOR, MANAGED_BY_TRAINER } from '@muster/crd-schema';
import type { JobEvidence } from '../evidence.ts';

/** The job's `managedBy`, if that names another controller than its kind's operator. */
export function otherManagerOf({
  kind,
  job,
  trainJob,
}: Pick<JobEvidence, 'kind' | 'job' | 'trainJob'>): string | undefined {
  const [manager, own] = trainJob
    ? [trainJob.object.spec?.managedBy, MANAGED_BY_TRAINER]
    : [job.spec?.runPolicy?.managedBy, kind.managedBy ?? MANAGED_BY_OPERATOR];
  return manager === own ? undefined : manager;
}
