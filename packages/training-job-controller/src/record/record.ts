import { isDeepStrictEqual } from 'node:util';
import { type Notice, type Plan, warning } from '@muster/controller-runtime';
import {
  emptyRecord,
  formatRecord,
  parseRecord,
  RECORD_ANNOTATION,
  type TrainingRecord,
} from '@muster/crd-schema';

/** The best that is known of a job's record, and what is wrong with the stored one. */
export interface Recollection {
  readonly record: TrainingRecord;
  /** The job holds less than this process remembers. */
  readonly lost?: boolean;
  /** Why the stored text was not used. */
  readonly damage?: string;
}

/** `kubectl replace` erases the annotation, or puts an old one back, and keeps the uid. */
export function recall(
  text: string | undefined,
  uid: string,
  remembered: TrainingRecord | undefined,
): Recollection {
  const stored = parseRecord(text, uid);
  const record = stored.kind === 'valid' ? stored.record : emptyRecord(uid);
  if (remembered && remembered.revision > record.revision) return { record: remembered, lost: true };
  return stored.kind === 'damaged' ? { record, damage: stored.problem } : { record };
}

/** The part of a plan that stores `next`. It writes nothing when the job already holds it. */
export function keepRecord(
  { record, lost, damage }: Recollection,
  next: TrainingRecord,
  notices: readonly Notice[] = [],
): Pick<Plan, 'patch' | 'standing'> {
  const standing = damage
    ? [
        warning(
          'RecordDamaged',
          `The ${RECORD_ANNOTATION} annotation is ignored, so retries are counted afresh: ${damage}. Remove it.`,
        ),
      ]
    : [];
  if (!lost && isDeepStrictEqual(next, record)) return { standing };

  const restored = warning(
    'RecordRestored',
    `The ${RECORD_ANNOTATION} annotation was erased or set back, and has been restored. Use kubectl apply or patch rather than replace.`,
  );
  const annotations = { [RECORD_ANNOTATION]: formatRecord({ ...next, revision: record.revision + 1 }) };
  return {
    standing,
    patch: { value: { metadata: { annotations } }, onSuccess: lost ? [restored, ...notices] : notices },
  };
}
