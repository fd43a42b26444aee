import { type ParsedRecord, RECORD_ANNOTATION } from '@muster/crd-schema';
import type { Finding } from './finding.ts';

/**
 * What to add to a finding when the workload's record cannot be read.
 *
 * A newer version does not become the cause. It blocks the workload only if the operator is older than the record,
 * and the operator may well be newer than this program.
 */
export function recordNotes(parsed: ParsedRecord<unknown>): Pick<Finding, 'evidence' | 'next'> {
  if (parsed.kind !== 'damaged') return { evidence: [], next: [] };
  const annotation = `Its ${RECORD_ANNOTATION} annotation`;
  if (parsed.newerVersion === undefined) {
    return { evidence: [`${annotation} is damaged and was left out (${parsed.problem}).`], next: [] };
  }
  return {
    evidence: [
      `${annotation} has version ${parsed.newerVersion}, from a newer release of Muster, and was left out. An operator that is older than the record does not reconcile it.`,
    ],
    next: [
      'Upgrade kubectl muster, and the operator if it was rolled back, to the release that wrote the record.',
    ],
  };
}
