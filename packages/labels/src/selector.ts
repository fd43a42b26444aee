import type { Labels } from './metadata.ts';

const NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const PREFIX = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;

export function isLabelValue(value: string): boolean {
  return value === '' || NAME.test(value);
}

export function isLabelKey(key: string): boolean {
  const slash = key.indexOf('/');
  return NAME.test(key.slice(slash + 1)) && (slash < 0 || PREFIX.test(key.slice(0, slash)));
}

export function matches(labels: Labels | undefined, selector: Labels): boolean {
  for (const key in selector) if (labels?.[key] !== selector[key]) return false;
  return true;
}

export function sameLabels(a: Labels = {}, b: Labels = {}): boolean {
  return matches(a, b) && matches(b, a);
}

/** `key=value` pairs in key order, as Kubernetes prints them. */
export function formatSelector(selector: Labels): string {
  return Object.entries(selector)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, value]) => `${checkedKey(key)}=${checkedValue(value)}`)
    .join(',');
}

/** Selects objects whose label has any one of the values. */
export function formatOneOf(key: string, values: readonly string[]): string {
  // Kubernetes reads `in ()` as "the label is empty", which is never what the caller wants.
  if (values.length === 0) throw new RangeError(`a selector on ${key} needs at least one value`);
  return `${checkedKey(key)} in (${values.map(checkedValue).join(',')})`;
}

// Selectors have no escapes, so text that would change their meaning can only be refused.
function checkedKey(key: string): string {
  if (isLabelKey(key)) return key;
  throw new RangeError(
    `${JSON.stringify(key)} is not a label key: use a name, or a DNS prefix, "/" and a name`,
  );
}

function checkedValue(value: string): string {
  if (isLabelValue(value)) return value;
  throw new RangeError(
    `${JSON.stringify(value)} is not a label value: use up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end`,
  );
}
