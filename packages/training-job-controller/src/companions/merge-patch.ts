import { parseQuantity } from '@muster/crd-schema';

type Fields = Readonly<Record<string, unknown>>;

const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** The merge patch that turns `current` into `wanted`, or `undefined` if the API server would see no difference. */
export function mergePatch(current: Fields, wanted: Fields): Fields | undefined {
  const changes = keysOf(current, wanted).flatMap((key): [string, unknown][] => {
    const [from, to] = [current[key], wanted[key]];
    if (isSame(from, to)) return [];
    return [
      [key, isFields(from) && isFields(to) && !Array.isArray(to) ? mergePatch(from, to) : (to ?? null)],
    ];
  });
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** The server drops empty values and respells quantities: `0.5` comes back as `500m`. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b || (isEmpty(a) && isEmpty(b))) return true;
  if (isFields(a) && isFields(b)) return keysOf(a, b).every((key) => isSame(a[key], b[key]));
  const amount = parseQuantity(a);
  return amount !== undefined && amount.nanos === parseQuantity(b)?.nanos;
}

function isEmpty(value: unknown): boolean {
  return value == null || value === '' || (isFields(value) && Object.values(value).every(isEmpty));
}

function keysOf(a: Fields, b: Fields): string[] {
  return [...new Set([...Object.keys(a), ...Object.keys(b)])];
}
