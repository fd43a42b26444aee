import { schemaOf, type ResourceDefinition } from '../schema/resource-definition.ts';
import { checkRules } from './check-rules.ts';
import { checkValues } from './check-values.ts';
import { isWithin, type FieldError, type FieldErrorType } from './field-error.ts';
import { isRecord, quote } from './json.ts';
import { type NewerField, newerFieldsAmong } from './newer-fields.ts';
import { checkStructure } from './structure.ts';

export interface ValidationOptions {
  /** The stored object, for an update. Then only new violations count, and immutable fields are compared. */
  readonly previous?: unknown;
  /** The object comes from an API server, which may have Kubeflow's or Uniffle's CRD. What only our CRDs refuse is then accepted. */
  readonly stored?: boolean;
  /** Unknown fields inside Kubernetes' own types are then listed in `newerFields`, and are no errors. */
  readonly acceptNewerFields?: boolean;
}

/** An object's name and spec, with nothing of the wrong type left in them. */
export interface Pruned {
  readonly metadata: { readonly name?: string };
  readonly spec?: unknown;
}

const CRD_DEPENDENT_ERRORS: readonly FieldErrorType[] = ['Unknown', 'Duplicate', 'TooMany'];

// The API server cuts `generateName` to this length, then appends five characters.
const MAX_NAME_PREFIX = 58;

/** Reports the errors that an API server with this resource's CRD would report. Never throws. */
export function validateResource(
  definition: ResourceDefinition,
  object: unknown,
  { previous, stored = false, acceptNewerFields = false }: ValidationOptions = {},
): { errors: FieldError[]; pruned?: Pruned; newerFields?: NewerField[] } {
  if (!isRecord(object)) {
    const message = `a ${definition.kind} must be an object, not ${quote(object)}`;
    return { errors: [{ type: 'TypeInvalid', path: '', message }] };
  }
  const now = checkSchema(definition, object);
  const before = isRecord(previous) ? checkSchema(definition, previous) : undefined;
  const known = new Set(before?.errors.map(identity));
  const newerFields = acceptNewerFields ? newerFieldsAmong(definition, now.unknownFields) : [];
  const accepted = new Set(newerFields.map(({ path }) => path));
  const schemaErrors = now.errors.filter(
    (error) =>
      !known.has(identity(error)) &&
      !accepted.has(error.path) &&
      !(stored && CRD_DEPENDENT_ERRORS.includes(error.type)),
  );
  // Rules see a value of the wrong type as absent. Their errors about it, or about a missing value, would repeat the schema's.
  const unusable = now.errors.filter(({ type }) => type === 'TypeInvalid' || type === 'Required');
  const ruleErrors = checkRules(definition.rules, schemaOf(definition), now.pruned, before?.pruned).filter(
    (error) => !unusable.some(({ path }) => isWithin(error.path, path)),
  );
  return {
    errors: [...schemaErrors, ...ruleErrors],
    pruned: now.pruned,
    ...(newerFields.length > 0 && { newerFields }),
  };
}

/** The spec with nothing of the wrong type left in it. A required field may be missing. Undefined if `object` is not an object. */
export function prunedSpecOf<Spec>(definition: ResourceDefinition<Spec>, object: unknown): Spec | undefined {
  if (!isRecord(object)) return undefined;
  const schema = schemaOf(definition).properties?.['spec'] ?? {};
  return (checkStructure(schema, object['spec'], 'spec').value ?? {}) as Spec;
}

function identity({ path, message }: FieldError): string {
  return `${path}: ${message}`;
}

function checkSchema(definition: ResourceDefinition, object: Record<string, unknown>) {
  const schema = schemaOf(definition).properties?.['spec'] ?? {};
  const { value: spec, errors, unknownFields } = checkStructure(schema, object['spec'], 'spec');
  const name = nameOf(object['metadata']);
  const pruned: Pruned = { metadata: { name }, spec };
  return {
    pruned,
    unknownFields,
    errors: [
      ...checkEnvelope(definition, object, name),
      ...errors,
      ...checkValues(definition.spec, schema, spec, 'spec'),
    ],
  };
}

function checkEnvelope(definition: ResourceDefinition, object: Record<string, unknown>, name?: string) {
  const errors: FieldError[] = [];
  // Both may be absent, because the items of a list need not repeat them.
  for (const path of ['apiVersion', 'kind'] as const) {
    if (object[path] == null || object[path] === definition[path]) continue;
    errors.push({
      type: 'Invalid',
      path,
      message: `must be ${definition[path]}, not ${quote(object[path])}`,
    });
  }
  const fields = Object.keys(schemaOf(definition).properties ?? {});
  for (const path of Object.keys(object).filter((key) => !fields.includes(key))) {
    const message = `is not a known field (the fields here are: ${fields.join(', ')})`;
    errors.push({ type: 'Unknown', path, message });
  }
  if (name === undefined) {
    errors.push({
      type: 'Required',
      path: 'metadata.name',
      message: 'is required, unless generateName is set',
    });
  }
  return errors;
}

function nameOf(metadata: unknown): string | undefined {
  if (!isRecord(metadata)) return undefined;
  const { name, generateName } = metadata;
  if (typeof name === 'string' && name !== '') return name;
  if (typeof generateName !== 'string' || generateName === '') return undefined;
  return `${generateName.slice(0, MAX_NAME_PREFIX)}xxxxx`;
}
