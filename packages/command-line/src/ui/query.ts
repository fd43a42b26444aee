import { findKind, KIND_NAMES } from '../cluster/kinds.ts';
import { Refusal } from './refusal.ts';

const DNS_LABEL = /^[a-z\d][a-z\d-]{0,62}$/;

/** Each parameter's test, and what to write if it fails. */
const PARAMETERS = {
  namespace: [DNS_LABEL, "a namespace's name"],
  kind: [{ test: (text: string) => findKind(text) !== undefined }, `one of ${KIND_NAMES}`],
  name: [/^[a-z\d][a-z\d.-]{0,252}$/, "an object's name"],
  replica: [/^[a-z][a-z\d-]{0,62}-(0|[1-9]\d{0,8})$/, 'a replica type and an index, such as worker-3'],
  attempt: [/^[1-9]\d{0,8}$/, 'a whole number, 1 or more'],
  container: [DNS_LABEL, "a container's name"],
  previous: [/^true$/, 'true'],
} as const;

type Parameter = keyof typeof PARAMETERS;

/** Refuses a parameter that is missing, repeated, malformed or not among these. */
export function parseQuery<Required extends Parameter = never, Optional extends Parameter = never>(
  query: URLSearchParams,
  required: readonly Required[] = [],
  optional: readonly Optional[] = [],
): Record<Required, string> & Partial<Record<Optional, string>> {
  const known: readonly Parameter[] = [...required, ...optional];
  for (const [key, value] of query) {
    const parameter = known.find((each) => each === key);
    if (!parameter) throw new Refusal(400, `The parameters here are: ${['token', ...known].join(', ')}.`);
    const [form, expected] = PARAMETERS[parameter];
    if (!form.test(value) || query.getAll(key).length > 1)
      throw new Refusal(400, `The parameter ${key} must be given once, and be ${expected}.`);
  }
  const missing = required.find((key) => !query.has(key));
  if (missing) throw new Refusal(400, `The parameter ${missing} is required.`);
  return Object.fromEntries(query) as Record<Required, string> & Partial<Record<Optional, string>>;
}
