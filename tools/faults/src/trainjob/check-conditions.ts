import { isDeepStrictEqual } from 'node:util';
import type { TestEnv } from '../env/env.ts';
import { finalCondition, type Job } from './layout.ts';

/** Trainer's conditions, each as its type, status and reason. Every job here is valid. */
const CONDITIONS = [
  'Suspended True Suspended',
  'Suspended False Resumed',
  'Complete True AllJobsCompleted',
  'Failed True FailedJobs',
  'Failed True ReachedMaxRestarts',
  'Failed True FailJobSetFailurePolicyAction',
  'Failed True DeadlineExceeded',
];

/** Checks one change of a TrainJob's status, whatever came before it. */
export function checkConditions({ violated }: TestEnv, job: Job, old: Job): void {
  const other = job.status?.conditions?.find(
    ({ type, status, reason }) => !CONDITIONS.includes(`${type} ${status} ${reason}`),
  );
  if (other) violated("the status has only Trainer's conditions", `it has ${JSON.stringify(other)}`);
  if (!finalCondition(old)) return;

  // A finished job's status still shows its pods stop.
  const outcome = ({ status }: Job) => [
    status?.conditions,
    status?.jobsStatus?.map(({ active, ready, ...others }) => others),
  ];
  const hasRisen = job.status?.jobsStatus?.some(
    ({ active }, index) => active > (old.status?.jobsStatus?.[index]?.active ?? 0),
  );
  if (hasRisen || !isDeepStrictEqual(outcome(job), outcome(old)))
    violated('a finished job stays finished', `its status became ${JSON.stringify(job.status)}`);
}
