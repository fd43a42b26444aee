import { formatFieldErrors, readTrainingAnnotations, validateTrainJob } from '@muster/crd-schema';
import { quoted, sentence } from '../text.ts';
import type { Facts } from './facts.ts';

/** A running job goes on in spite of a bad annotation, so nothing else shows that a policy which it relies on is off. */
export function ignoredAnnotations({ job, trainJob, condition }: Facts): string[] {
  if (condition('Failed') || condition('Succeeded')) return [];
  // A TrainJob takes further keys, in place of a runPolicy.
  const problems = trainJob
    ? validateTrainJob(trainJob.object, { stored: true }).errors.filter(({ path }) =>
        path.startsWith('metadata.annotations'),
      )
    : readTrainingAnnotations(job.metadata.annotations).problems;
  return problems.map((problem) =>
    sentence(`An annotation is ignored, and its default applies: ${quoted(formatFieldErrors([problem]))}`),
  );
}
