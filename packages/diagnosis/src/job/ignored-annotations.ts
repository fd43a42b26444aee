import { formatFieldErrors, readTrainingAnnotations } from '@muster/crd-schema';
import { quoted, sentence } from '../text.ts';
import type { Facts } from './facts.ts';

/** A running job goes on in spite of a bad annotation, so nothing else shows that a policy which it relies on is off. */
export function ignoredAnnotations({ job, condition }: Facts): string[] {
  if (condition('Failed') || condition('Succeeded')) return [];
  return readTrainingAnnotations(job.metadata.annotations).problems.map((problem) =>
    sentence(`An annotation is ignored, and its default applies: ${quoted(formatFieldErrors([problem]))}`),
  );
}
