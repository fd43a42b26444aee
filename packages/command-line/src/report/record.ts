import { RECORD_ANNOTATION, type RecordFormat, shuffleRecord, trainingRecord } from '@muster/crd-schema';
import type { RecordHeader } from '@muster/labels';
import { labelOf, type Workload } from '../cluster/workload.ts';
import type { Output } from '../terminal/output.ts';

export interface ReadRecord<T> {
  /** Empty if the stored record cannot be read. */
  readonly record: T;
  /** Why it cannot be read. */
  readonly damage?: string;
  /** Whether the reason is that a newer release wrote it. */
  readonly isNewer?: boolean;
}

export function recordOf<T extends RecordHeader>(
  format: RecordFormat<T>,
  { object: { metadata } }: Workload,
): ReadRecord<T> {
  const parsed = format.parse(metadata.annotations?.[RECORD_ANNOTATION], metadata.uid);
  if (parsed.kind === 'valid') return { record: parsed.record };
  const record = format.empty(metadata.uid);
  if (parsed.kind === 'absent') return { record };
  const isNewer = parsed.newerVersion !== undefined;
  const problem = isNewer
    ? `has version ${parsed.newerVersion}, which is newer than this kubectl muster reads`
    : `is damaged (${parsed.problem})`;
  return { record, damage: `its ${RECORD_ANNOTATION} ${problem}`, isNewer };
}

/** An operator leaves a workload alone if its record is newer than the operator, so a request may go unanswered. */
export function warnOfNewerRecord(output: Output, workload: Workload): void {
  const { isNewer } =
    workload.type === 'job' ? recordOf(trainingRecord, workload) : recordOf(shuffleRecord, workload);
  if (!isNewer) return;
  output.warn(
    `a newer release of Muster wrote the record of ${labelOf(workload)}; an older operator leaves it alone until that operator is upgraded`,
  );
}
