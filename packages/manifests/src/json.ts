export type Fields = Readonly<Record<string, unknown>>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** RFC 7386. With no `target`, it is `patch` without its nulls. */
export function merged(target: unknown, patch: unknown): unknown {
  if (Array.isArray(patch)) return patch.map((item) => merged(undefined, item));
  if (!isFields(patch)) return patch;
  const fields = new Map(isFields(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) fields.delete(key);
    else if (value !== undefined) fields.set(key, merged(fields.get(key), value));
  }
  return Object.fromEntries(fields);
}
