import { quote } from './json.ts';

/** Kubernetes' own categories, plus `Unknown` for a field that the schema does not have. */
export type FieldErrorType =
  'Required' | 'Invalid' | 'NotSupported' | 'Forbidden' | 'Duplicate' | 'TooMany' | 'TypeInvalid' | 'Unknown';

export interface FieldError {
  readonly type: FieldErrorType;
  /** As Kubernetes writes it: `spec.tfReplicaSpecs[Worker].template.spec.containers[0].image`. */
  readonly path: string;
  /** What is allowed there. */
  readonly message: string;
}

/** What a check that is written as a generator gives. */
export type Problems = Generator<FieldError, void, undefined>;

export const invalid = (path: string, message: string): FieldError => ({ type: 'Invalid', path, message });

export function fieldPath(parent: string, field: string): string {
  return parent === '' ? field : `${parent}.${field}`;
}

export function entryPath(parent: string, key: string | number): string {
  return `${parent}[${key}]`;
}

export function isWithin(path: string, ancestor: string): boolean {
  return path === ancestor || path.startsWith(`${ancestor}.`) || path.startsWith(`${ancestor}[`);
}

/** One line, fit for a condition, an event or an admission response. */
export function formatFieldErrors(errors: readonly FieldError[]): string {
  return errors.map(({ path, message }) => (path === '' ? message : `${path}: ${message}`)).join('; ');
}

/** `A, B or C`. */
export function alternatives(values: readonly string[]): string {
  return values.length < 2 ? values.join('') : `${values.slice(0, -1).join(', ')} or ${values.at(-1)}`;
}

/** An absent value passes. */
export function* checkOneOf(value: string | undefined, path: string, allowed: readonly string[]): Problems {
  if (value !== undefined && !allowed.includes(value))
    yield { type: 'NotSupported', path, message: `must be ${alternatives(allowed)}, not ${quote(value)}` };
}
