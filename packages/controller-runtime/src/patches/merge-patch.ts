import { parseQuantity } from '@muster/kubernetes-api';
import jsonMergePatch from 'json-merge-patch';
import { isJsonObject, type JsonObject } from './json.ts';

/** Applies a JSON merge patch (RFC 7386). */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  return unescapeKeys(jsonMergePatch.apply(escapeKeys(target), escapeKeys(patch)));
}

/**
 * The merge patch that turns `current` into `wanted`, or `undefined` if the API server would store no change.
 *
 * The API server drops empty values and respells quantities: `0.5` comes back as `500m`. Such values count as equal
 * here, or a controller would send the same patch on every reconcile. No schema is consulted, so any two values that
 * read as the same quantity are equal.
 */
export function createMergePatch(current: object, wanted: object): JsonObject | undefined {
  const before = escapeKeys(current);
  const patch = jsonMergePatch.generate(before, withStoredSpellings(escapeKeys(wanted), before));
  return unescapeKeys(patch) as JsonObject | undefined;
}

/** `wanted`, with the stored value in place of each value that the API server would treat as equal to it. */
function withStoredSpellings(wanted: unknown, stored: unknown): unknown {
  if (isEquivalent(wanted, stored)) return stored;
  if (!isJsonObject(wanted) || !isJsonObject(stored)) return wanted;
  const fields = keysOf(stored, wanted).map((key) => [key, withStoredSpellings(wanted[key], stored[key])]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

function isEquivalent(a: unknown, b: unknown): boolean {
  if (a === b || (isEmpty(a) && isEmpty(b))) return true;
  if (isObjectOrList(a) && isObjectOrList(b))
    return keysOf(a, b).every((key) => isEquivalent(a[key], b[key]));
  const amount = parseQuantity(a);
  return amount !== undefined && amount.nanos === parseQuantity(b)?.nanos;
}

function isEmpty(value: unknown): boolean {
  return value == null || value === '' || (isObjectOrList(value) && Object.values(value).every(isEmpty));
}

function isObjectOrList(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null;
}

function keysOf(a: JsonObject, b: JsonObject): string[] {
  return [...new Set([...Object.keys(a), ...Object.keys(b)])];
}

// Users choose the keys of labels and ConfigMaps, and `constructor`, `prototype` and `__proto__` are valid ones.
// The library ignores the rest of a patch when it meets one of those, so it is given a copy with every key prefixed.
const escapeKeys = (value: unknown): unknown => mapKeys(value, (key) => `.${key}`);
const unescapeKeys = (value: unknown): unknown => mapKeys(value, (key) => key.slice(1));

function mapKeys(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => mapKeys(item, rename));
  if (!isJsonObject(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.map(([key, field]) => [rename(key), mapKeys(field, rename)]));
}
