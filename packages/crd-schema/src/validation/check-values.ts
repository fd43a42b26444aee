import type * as z from 'zod';
import type { OpenApiSchema } from '../schema/open-api-schema.ts';
import { alternatives, entryPath, fieldPath, type FieldError } from './field-error.ts';
import { quote } from './json.ts';

/** Checks what zod knows about values, such as ranges and enums. Shape has been checked already. */
export function checkValues(
  type: z.ZodType,
  schema: OpenApiSchema,
  value: unknown,
  root: string,
): FieldError[] {
  const issues = type.safeParse(value, { reportInput: true }).error?.issues ?? [];
  return issues
    .filter((issue) => issue.input !== undefined)
    .map((issue) => ({
      type: issue.code === 'invalid_value' ? 'NotSupported' : 'Invalid',
      path: pathOf(schema, issue.path, root),
      message: messageOf(issue),
    }));
}

function messageOf(issue: z.core.$ZodIssue): string {
  const found = `not ${quote(issue.input)}`;
  if (issue.code === 'invalid_value') {
    // An empty string means "unset", which nobody needs to be told to write.
    return `must be ${alternatives(issue.values.map(String).filter(Boolean))}, ${found}`;
  }
  if (issue.code === 'too_small' && issue.origin === 'number') {
    return `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}, ${found}`;
  }
  if (issue.code === 'too_big' && issue.origin === 'number') {
    return `must be ${issue.inclusive ? 'at most' : 'below'} ${issue.maximum}, ${found}`;
  }
  if (issue.code === 'too_small' && issue.minimum === 1) return 'must not be empty';
  if (issue.code === 'too_big' && issue.origin === 'string')
    return `must be at most ${issue.maximum} characters`;
  return issue.message;
}

/** Kubernetes writes a map's key as `[key]` and a field as `.field`. zod's paths do not say which a step is, so the schema is asked. */
function pathOf(
  schema: OpenApiSchema | undefined,
  [step, ...rest]: readonly PropertyKey[],
  path: string,
): string {
  if (step === undefined) return path;
  const entry = schema?.items ?? schema?.additionalProperties;
  const key = String(step);
  return entry
    ? pathOf(entry, rest, entryPath(path, key))
    : pathOf(schema?.properties?.[key], rest, fieldPath(path, key));
}
