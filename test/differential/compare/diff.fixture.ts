/** What one operator has made, as plain JSON under keys such as `Pod/j-worker-0`. */
export type Snapshot = Readonly<Record<string, unknown>>;

export interface Difference {
  /** The key in the snapshot. */
  readonly object: string;
  /** Such as `spec.containers[0].env`. Empty when only one side has the object. */
  readonly path: string;
  /** Muster's value; `undefined` when it has none. */
  readonly ours: unknown;
  readonly theirs: unknown;
}

/**
 * The smallest parts in which two snapshots differ. Lists are compared by position, or as a whole when their
 * lengths differ. A map that one side lacks counts as empty, so that each of its keys is a difference of its own.
 */
export function diff(ours: Snapshot, theirs: Snapshot): Difference[] {
  return keysOf(ours, theirs).flatMap((object) => {
    const [a, b] = [ours[object], theirs[object]];
    const parts = a === undefined || b === undefined ? whole('', a, b) : compare('', a, b);
    return parts.map((part) => ({ object, ...part }));
  });
}

export function formatDifference({ object, path, ours, theirs }: Difference): string {
  const show = (value: unknown) => (value === undefined ? '(absent)' : JSON.stringify(value).slice(0, 400));
  return `${object} ${path}\n    Muster:   ${show(ours)}\n    upstream: ${show(theirs)}`;
}

type Part = Omit<Difference, 'object'>;

function compare(path: string, ours: unknown, theirs: unknown): Part[] {
  if (Array.isArray(ours) && Array.isArray(theirs) && ours.length === theirs.length)
    return ours.flatMap((item, index) => compare(`${path}[${index}]`, item, theirs[index]));

  const [a, b] = [ours === undefined ? {} : ours, theirs === undefined ? {} : theirs];
  if (!isMap(a) || !isMap(b)) return whole(path, ours, theirs);
  const keys = keysOf(a, b);
  // An empty map can mean something, as `emptyDir: {}` does.
  if (keys.length === 0) return ours && theirs ? [] : whole(path, ours, theirs);
  return keys.flatMap((key) => compare(path ? `${path}.${key}` : key, a[key], b[key]));
}

const whole = (path: string, ours: unknown, theirs: unknown): Part[] =>
  ours === theirs ? [] : [{ path, ours, theirs }];

const isMap = (value: unknown): value is Snapshot =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const keysOf = (a: Snapshot, b: Snapshot) => [...new Set([...Object.keys(a), ...Object.keys(b)])].sort();
