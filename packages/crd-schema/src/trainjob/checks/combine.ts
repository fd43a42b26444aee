import type { JobValidation } from '../../training/validate-job.ts';
import { type FieldError, formatFieldErrors, isWithin } from '../../validation/field-error.ts';
import type { NewerField } from '../../validation/newer-fields.ts';

export interface Findings {
  /** From `validateResource`, which has left out what the previous object already had. */
  readonly schema: { readonly errors: FieldError[]; readonly newerFields?: NewerField[] };
  readonly errors: readonly FieldError[];
  /** What the same checks find in the previous object. An update is not refused for those. */
  readonly previousErrors: readonly FieldError[];
  readonly podErrors: Iterable<FieldError>;
  readonly warnings: Iterable<string>;
}

const identity = (error: FieldError): string => formatFieldErrors([error]);

export function combine({ schema, previousErrors, ...findings }: Findings): JobValidation {
  const known = new Set([...previousErrors, ...schema.errors].map(identity));
  // The checks see a value of the wrong type as absent. Their errors about it, or about a missing one, would repeat the schema's.
  const unusable = schema.errors.filter(({ type }) => type === 'TypeInvalid' || type === 'Required');
  const errors = [
    ...schema.errors,
    ...findings.errors.filter(
      (error) => !known.has(identity(error)) && !unusable.some(({ path }) => isWithin(error.path, path)),
    ),
  ];
  const reported = new Set(errors.map(({ path }) => path));
  const podErrors = [...findings.podErrors].filter(({ path }) => !reported.has(path));
  return {
    errors,
    warnings: [...findings.warnings],
    ...(schema.newerFields && { newerFields: schema.newerFields }),
    ...(podErrors.length > 0 && { podErrors }),
  };
}
