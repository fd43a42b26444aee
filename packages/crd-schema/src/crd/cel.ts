import { changeAt, type CelRule, type OpenApiSchema } from '../schema/open-api-schema.ts';
import type { FieldErrorType } from '../validation/field-error.ts';
import type { Rule } from '../validation/rule.ts';

// A CEL rule can give only these reasons and the default, FieldValueInvalid.
const REASONS: Partial<Record<FieldErrorType, string>> = {
  Required: 'FieldValueRequired',
  Forbidden: 'FieldValueForbidden',
};

export function withRules(schema: OpenApiSchema, rules: readonly Rule[]): OpenApiSchema {
  return rules.reduce(
    (root, rule) =>
      changeAt(root, rule.at, (node) => ({
        ...node,
        'x-kubernetes-validations': [...(node['x-kubernetes-validations'] ?? []), ...toCel(rule)],
      })),
    schema,
  );
}

/**
 * A plain rule that a stored object breaks would refuse every later write to it. So each rule becomes two: one
 * for a value that is new, and one for a value that is updated. A single rule would have to read
 * `oldSelf.value()`, whose size the API server cannot estimate, so it refuses a loop over that as too costly.
 */
function toCel({ always, onUpdate, type, field, message }: Rule): CelRule[] {
  const reason = REASONS[type];
  const report = {
    message,
    ...(reason && { reason }),
    ...(field && { fieldPath: field.replaceAll(/\[(.*?)]/g, "['$1']") }),
  };
  const update = onUpdate?.cel ?? (always && `(${always.cel('self')}) || !(${always.cel('oldSelf')})`);
  return [
    ...(always
      ? [{ rule: `oldSelf.hasValue() || (${always.cel('self')})`, optionalOldSelf: true, ...report }]
      : []),
    ...(update ? [{ rule: update, ...report }] : []),
  ];
}
