import type { TrainingRecord } from '@muster/crd-schema';
import type { Labels } from '@muster/labels';
import type { Job } from '../job.ts';

/** On a pod: the attempt that it was created for, or has been restarted in place for, from 1. */
export const ATTEMPT_ANNOTATION = 'muster/attempt';

/** The number that a pod gets if it is created now. Every incident raises it, even one that replaces a single pod. */
export const currentAttempt = ({ incidents = 0 }: TrainingRecord): number => incidents + 1;

/**
 * The attempt that the last whole-job restart began, or 1 if the record knows of none. A pod of an earlier attempt
 * should have been deleted by that restart. One can exist all the same, if a create request that timed out was
 * carried out late.
 */
export function oldestLiveAttempt(record: TrainingRecord): number {
  const restart = record.history?.findLast(({ scope, action }) => scope === 'job' && action !== 'Fail');
  // The minimum guards against an edited record, under which every new pod would be deleted as an old one.
  return Math.min((restart?.attempt ?? 0) + 1, currentAttempt(record));
}

/** Whether a pod belongs to an attempt before this one. */
export const isFromBefore = (pod: { readonly attempt?: number | undefined }, attempt: number): boolean =>
  pod.attempt !== undefined && pod.attempt < attempt;

/**
 * The annotation for a new pod. A job that does not restart as a whole, and never has, gets none, so that its pods
 * are the same as Kubeflow's operator would create. A pod without the annotation belongs to the present attempt.
 */
export function attemptAnnotations({ policy }: Job, record: TrainingRecord): Labels {
  const isNumbered = policy.restartScope === 'job' || oldestLiveAttempt(record) > 1;
  return isNumbered ? { [ATTEMPT_ANNOTATION]: String(currentAttempt(record)) } : {};
}

/** Anyone who may edit the pod may have written the annotation. Anything but a positive number counts as absent. */
export function parseAttempt(annotations: Labels | undefined): number | undefined {
  const text = annotations?.[ATTEMPT_ANNOTATION];
  return text !== undefined && /^[1-9]\d{0,9}$/.test(text) ? Number(text) : undefined;
}
