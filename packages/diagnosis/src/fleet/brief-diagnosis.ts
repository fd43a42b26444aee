import type { Diagnosis } from '../diagnose.ts';

/** The part of a diagnosis that a fleet's trimmed evidence supports. The advice needs the whole pods. */
export type BriefDiagnosis = Pick<
  Diagnosis,
  'cause' | 'outlook' | 'summary' | 'error' | 'silentSince' | 'unseen'
>;

export function briefOf({ cause, outlook, summary, error, silentSince, unseen }: Diagnosis): BriefDiagnosis {
  return { cause, outlook, summary, ...(error && { error }), ...(silentSince && { silentSince }), unseen };
}
