import { isRecord } from '../validation/json.ts';

/**
 * How much of a record its unknown fields may take, as UTF-8. An object's annotations are limited to 256 KiB in all. If
 * unknown fields could fill that, the controller could not record the next failure, and so could not act on it.
 */
export const MAX_UNKNOWN_BYTES = 32 * 1024;

interface UnknownField {
  readonly parent: Record<string, unknown>;
  readonly key: string;
  readonly value: unknown;
}

/**
 * Puts back into `parsed` the fields of `json` that a schema stripped from it, at any depth. If they take more than
 * `MAX_UNKNOWN_BYTES`, the largest are left out.
 */
export function restoreUnknownFields(parsed: unknown, json: unknown): void {
  const encoder = new TextEncoder();
  const fields = strippedFields(parsed, json).map((field) => ({
    ...field,
    bytes: encoder.encode(JSON.stringify({ [field.key]: field.value })).length,
  }));
  let total = 0;
  const kept = new Set(
    fields.toSorted((a, b) => a.bytes - b.bytes).filter(({ bytes }) => (total += bytes) <= MAX_UNKNOWN_BYTES),
  );
  // In their stored order, so that a record that has not changed is written as the same text.
  for (const field of fields) if (kept.has(field)) field.parent[field.key] = field.value;
}

function strippedFields(parsed: unknown, json: unknown): UnknownField[] {
  if (parsed === json) return [];
  if (Array.isArray(parsed) && Array.isArray(json)) {
    return parsed.flatMap((item, index) => strippedFields(item, json[index]));
  }
  // A Map is made from all the keys of its JSON, so none of them is unknown.
  if (!isRecord(parsed) || !isRecord(json) || parsed instanceof Map) return [];
  return Object.entries(json).flatMap(([key, value]) => {
    if (Object.hasOwn(parsed, key)) return strippedFields(parsed[key], value);
    // Assigning to `__proto__` would replace the object's prototype, and so supply known fields that were not checked.
    return key === '__proto__' ? [] : [{ parent: parsed, key, value }];
  });
}
