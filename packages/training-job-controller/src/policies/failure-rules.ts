import type { FailureAction, FailureRule } from '@muster/crd-schema';
import type { Failure } from '../recovery/failure.ts';

/** The action of the first rule that matches. */
export function ruleFor(
  rules: readonly FailureRule[],
  { exit, reasons, member }: Failure,
): FailureAction | undefined {
  return rules.find(
    (rule) =>
      (rule.exitCodes?.some(([from, to]) => exit !== undefined && from <= exit.code && exit.code <= to) ??
        true) &&
      (rule.reasons?.some((reason) => reasons.includes(reason)) ?? true) &&
      (rule.replicaTypes?.includes(member?.type.toLowerCase() ?? '') ?? true),
  )?.action;
}
