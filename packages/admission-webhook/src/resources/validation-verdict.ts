import { type FieldError, formatFieldErrors } from '@muster/crd-schema';
import type { Verdict } from '../review/verdict.ts';

/** One mistake in a long list can repeat thousands of times. */
const MAX_ERRORS = 50;
/** The API server passes on only 4,096 characters of warnings. */
const MAX_POD_WARNINGS = 10;

export function podWarnings(podErrors: readonly FieldError[] = []): string[] {
  return podErrors
    .slice(0, MAX_POD_WARNINGS)
    .map(
      (error) =>
        `the API server will refuse the pods, unless a webhook corrects them: ${formatFieldErrors([error])}`,
    );
}

export function verdictOn(kind: string, errors: readonly FieldError[], warnings: readonly string[]): Verdict {
  if (errors.length === 0) return { allowed: true, warnings };
  const more = errors.length > MAX_ERRORS ? `; and ${errors.length - MAX_ERRORS} more` : '';
  const message = `the ${kind} is invalid: ${formatFieldErrors(errors.slice(0, MAX_ERRORS))}${more}`;
  return { allowed: false, reason: 'Invalid', message, warnings };
}
