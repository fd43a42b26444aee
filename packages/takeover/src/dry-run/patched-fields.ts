type Fields = Readonly<Record<string, unknown>>;

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A merge patch, and as much of a strategic one as the planners use: their lists are whole, or one deletion. */
export function patched(base: unknown, patch: unknown): unknown {
  if (Array.isArray(patch)) return patch.filter((item) => !isFields(item) || item['$patch'] === undefined);
  if (!isFields(patch)) return patch;
  const { $patch: directive, ...changes } = patch;
  const merged = new Map(isFields(base) && directive !== 'replace' ? Object.entries(base) : []);
  for (const [key, change] of Object.entries(changes)) {
    if (change === null) merged.delete(key);
    else if (change !== undefined) merged.set(key, patched(merged.get(key), change));
  }
  return Object.fromEntries(merged);
}

/** What a patch sets, to two levels, and to the key for a label or an annotation. */
export function fieldsOf(patch: unknown, path: readonly string[] = []): string[] {
  const depth = path[0] === 'metadata' ? 3 : 2;
  if (!isFields(patch) || path.length === depth) return [path.join('.')];
  return Object.entries(patch)
    .filter(([key, value]) => value !== undefined && !['$patch', 'resourceVersion', 'uid'].includes(key))
    .flatMap(([key, value]) => fieldsOf(value, [...path, key]));
}
