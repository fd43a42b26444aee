import { isJsonObject } from '../patches/json.ts';
import { createMergePatch } from '../patches/merge-patch.ts';
import type { PatchAction } from '../reconcile/plan.ts';

/** These identify an object or are written by its own controller, so an update never sets them. */
const NOT_UPDATED = new Set(['apiVersion', 'kind', 'metadata', 'status']);

/**
 * The merge patch that gives `current` the fields that `wanted` states, or `undefined` if it has them. Defaults and
 * fields that others have added are left alone. To remove a field, state it as `null`.
 */
export function statedFieldsPatch(current: object, wanted: object): PatchAction['body'] | undefined {
  const stated = Object.fromEntries(Object.entries(wanted).filter(([key]) => !NOT_UPDATED.has(key)));
  return createMergePatch(pickStated(current, stated) as object, stated);
}

/** `current` without the fields, at any depth, of which `wanted` says nothing. */
function pickStated(current: unknown, wanted: unknown): unknown {
  if (Array.isArray(current) && Array.isArray(wanted))
    return current.map((item, index) => pickStated(item, wanted[index]));
  if (!isJsonObject(current) || !isJsonObject(wanted)) return current;
  const stated = Object.entries(current).filter(
    ([key]) => Object.hasOwn(wanted, key) && wanted[key] !== undefined,
  );
  return Object.fromEntries(stated.map(([key, value]) => [key, pickStated(value, wanted[key])]));
}
