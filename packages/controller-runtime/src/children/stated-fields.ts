import type { PatchAction } from '../reconcile/plan.ts';

/** These identify an object or are written by its own controller, so an update never sets them. */
const NOT_UPDATED = new Set(['apiVersion', 'kind', 'metadata', 'status']);

/**
 * A merge patch of each top-level field of `wanted` that `current` does not satisfy, or `undefined` if there is none.
 * Only what `wanted` states is compared, so defaults and fields that others have added are no difference.
 */
export function statedFieldsPatch(current: object, wanted: object): PatchAction['body'] | undefined {
  const differing = Object.entries(wanted).filter(
    ([key, value]) => !NOT_UPDATED.has(key) && !satisfies(Reflect.get(current, key), value),
  );
  return differing.length > 0 ? Object.fromEntries(differing) : undefined;
}

function satisfies(current: unknown, wanted: unknown): boolean {
  if (wanted === undefined) return true;
  if (Array.isArray(wanted)) {
    const items = current ?? [];
    return (
      Array.isArray(items) &&
      items.length === wanted.length &&
      wanted.every((item, index) => satisfies(items[index], item))
    );
  }
  // The API server drops empty lists and maps, so a missing one satisfies an empty one.
  if (typeof wanted === 'object' && wanted !== null) {
    const fields = current ?? {};
    return (
      typeof fields === 'object' &&
      Object.entries(wanted).every(([key, value]) => satisfies(Reflect.get(fields, key), value))
    );
  }
  // In a merge patch, `null` removes a field.
  return (current ?? null) === wanted;
}
