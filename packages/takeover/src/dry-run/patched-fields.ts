const NOT_CHANGES = ['$patch', 'resourceVersion', 'uid'];

/**
 * The fields that a patch sets. Paths have two levels, or three under `metadata` so as to name a label or annotation.
 */
export function patchedFields(patch: unknown, path: readonly string[] = []): string[] {
  const depth = path[0] === 'metadata' ? 3 : 2;
  const isObject = typeof patch === 'object' && patch !== null && !Array.isArray(patch);
  if (!isObject || path.length === depth) return [path.join('.')];
  return Object.entries(patch)
    .filter(([key, value]) => value !== undefined && !NOT_CHANGES.includes(key))
    .flatMap(([key, value]) => patchedFields(value, [...path, key]));
}
