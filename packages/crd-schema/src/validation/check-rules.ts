import type { OpenApiSchema, Selector } from '../schema/open-api-schema.ts';
import { entryPath, fieldPath, type FieldError } from './field-error.ts';
import { isRecord, own } from './json.ts';
import type { Rule } from './rule.ts';
import { listKey } from './structure.ts';

/** A value, paired with what the same field held before the update. */
interface FieldValues {
  readonly schema: OpenApiSchema | undefined;
  readonly path: string;
  readonly value: unknown;
  readonly old: unknown;
}

/** Evaluates rules as the API server evaluates their CEL. */
export function checkRules(
  rules: readonly Rule[],
  schema: OpenApiSchema,
  object: unknown,
  previous: unknown,
): FieldError[] {
  return rules.flatMap((rule) =>
    select({ schema, path: '', value: object, old: previous }, rule.at)
      .filter((values) => !passes(rule, values))
      .flatMap(({ path, value, old }) =>
        (rule.blame?.(value, old) ?? [rule.field ?? '']).map((field) => ({
          type: rule.type,
          path: `${path}${field}`.replace(/^\./, ''),
          message: rule.message,
        })),
      ),
  );
}

function passes({ always, onUpdate }: Rule, { value, old }: FieldValues): boolean {
  if (old !== undefined && onUpdate) return onUpdate.holds(value, old);
  return !always || always.holds(value) || (old !== undefined && !always.holds(old));
}

function select(parent: FieldValues, [step, ...rest]: Selector): FieldValues[] {
  if (parent.value === undefined) return [];
  if (step === undefined) return [parent];
  return children(parent, step).flatMap((child) => select(child, rest));
}

function children({ schema, path, value, old }: FieldValues, step: string): FieldValues[] {
  if (Array.isArray(value)) {
    const oldItems: unknown[] = Array.isArray(old) ? old : [];
    return value.map((item: unknown, index) => {
      const key = listKey(schema, item);
      return {
        schema: schema?.items,
        path: entryPath(path, index),
        value: item,
        old: key === undefined ? undefined : oldItems.find((other) => listKey(schema, other) === key),
      };
    });
  }
  if (!isRecord(value)) return [];
  return (step === '*' ? Object.keys(value) : [step]).map((key) => ({
    schema: step === '*' ? schema?.additionalProperties : schema?.properties?.[key],
    path: step === '*' ? entryPath(path, key) : fieldPath(path, key),
    value: own(value, key),
    old: isRecord(old) ? own(old, key) : undefined,
  }));
}
