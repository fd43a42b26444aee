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
 * The API server drops empty fields and respells quantities: `0.5` comes back as `500m`. Such values count as equal
 * here, or a controller would send the same patch on every reconcile. No schema is consulted: quantities and maps of
 * text are recognised by the names that Kubernetes gives their fields.
 */
export function createMergePatch(current: object, wanted: object): JsonObject | undefined {
  const patch = jsonMergePatch.generate(
    escapeKeys(current),
    escapeKeys(withStoredSpellings(wanted, current, [])),
  );
  return unescapeKeys(patch) as JsonObject | undefined;
}

/** The name of a value's field, then the name of its parent's, and so on. */
type FieldNames = readonly string[];

/** Maps from a resource's name to a quantity, as in a container, a quota, a LimitRange and a PodGroup. */
const QUANTITY_MAPS =
  /^(requests|limits|overhead|hard|capacity|min|max|default|defaultRequest|minResources)$/;
const QUANTITY_FIELDS = /^(sizeLimit|divisor|averageValue)$/;
/** Maps whose keys and values are stored exactly as they are written, empty ones too. */
const TEXT_MAPS = /^(data|binaryData|labels|annotations|matchLabels|nodeSelector)$/;

/** `wanted`, with the stored value in place of each value that the API server would treat as equal to it. */
function withStoredSpellings(wanted: unknown, stored: unknown, names: FieldNames): unknown {
  if (isEquivalent(wanted, stored, names)) return stored;
  if (!isJsonObject(wanted) || !isJsonObject(stored)) return wanted;
  return Object.fromEntries(
    keysOf(stored, wanted).map((key) => [
      key,
      withStoredSpellings(fieldOf(wanted, key), fieldOf(stored, key), [key, ...names]),
    ]),
  );
}

function isEquivalent(a: unknown, b: unknown, names: FieldNames): boolean {
  if (a === b) return true;
  if (isObjectOrList(a) || isObjectOrList(b)) {
    // An absent object is the same as one whose fields are all empty.
    const [left, right] = [a ?? {}, b ?? {}];
    if (!isObjectOrList(left) || !isObjectOrList(right)) return false;
    if (Array.isArray(left) && Array.isArray(right) && left.length !== right.length) return false;
    return keysOf(left, right).every((key) =>
      isEquivalent(fieldOf(left, key), fieldOf(right, key), [key, ...names]),
    );
  }
  return isEquivalentScalar(a, b, names);
}

function isEquivalentScalar(a: unknown, b: unknown, [name = '', parent = '']: FieldNames): boolean {
  if (TEXT_MAPS.test(parent)) return a == null && b == null;
  if ((a ?? '') === (b ?? '')) return true;
  // An autoscaler's `target.value` is a quantity, but an environment variable's `value` is not.
  const isQuantity =
    QUANTITY_MAPS.test(parent) || QUANTITY_FIELDS.test(name) || (parent === 'target' && name === 'value');
  const amount = isQuantity ? parseQuantity(a) : undefined;
  return amount !== undefined && amount.nanos === parseQuantity(b)?.nanos;
}

function fieldOf(object: JsonObject, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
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
