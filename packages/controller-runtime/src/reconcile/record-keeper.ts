import { isDeepStrictEqual } from 'node:util';
import { RECORD_ANNOTATION, type RecordFormat, type Stamp } from '@muster/crd-schema';
import { warning } from './actions.ts';
import type { Notice, Plan } from './plan.ts';

/** The best that is known of an owner's record, and what is wrong with the stored one. */
export interface Recollection<T extends Stamp> {
  readonly record: T;
  /** The owner holds less than this process remembers. */
  readonly lost?: boolean;
  /** Why the stored text was not used. */
  readonly damage?: string;
}

/** For an owner's `trim`. `kubectl replace` erases the annotation, or puts an old one back, and keeps the uid. */
export function recall<T extends Stamp>(
  format: RecordFormat<T>,
  text: string | undefined,
  uid: string,
  remembered: T | undefined,
): Recollection<T> {
  const stored = format.parse(text, uid);
  const record = stored.kind === 'valid' ? stored.record : format.empty(uid);
  if (remembered && remembered.revision > record.revision) return { record: remembered, lost: true };
  return stored.kind === 'damaged' ? { record, damage: stored.problem } : { record };
}

/** The part of a plan that stores `next`. It writes nothing when the owner already holds it. */
export function keepRecord<T extends Stamp>(
  format: RecordFormat<T>,
  { record, lost, damage }: Recollection<T>,
  next: T,
  notices: readonly Notice[] = [],
): Pick<Plan, 'patch' | 'standing'> {
  const standing = damage
    ? [
        warning(
          'RecordDamaged',
          `The ${RECORD_ANNOTATION} annotation is ignored and starts afresh: ${damage}.`,
        ),
      ]
    : [];
  // Compared as data, so that the order of fields makes no difference.
  if (!lost && isDeepStrictEqual(JSON.parse(format.format(next)), JSON.parse(format.format(record))))
    return { standing };

  const restored = warning(
    'RecordRestored',
    `The ${RECORD_ANNOTATION} annotation was erased or set back, and has been restored. Use kubectl apply or patch rather than replace.`,
  );
  const annotations = { [RECORD_ANNOTATION]: format.format({ ...next, revision: record.revision + 1 }) };
  return {
    standing,
    patch: { value: { metadata: { annotations } }, onSuccess: lost ? [restored, ...notices] : notices },
  };
}
