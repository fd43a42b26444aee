import type { FailureRule } from '@muster/crd-schema';
import type { JobPolicy } from '../policy.ts';
import type { Failure } from '../recovery/failure.ts';

/** `muster/failure-rules`: the first rule that matches a failure decides what it leads to. */
export const failureRules: JobPolicy = {
  decide({ job }, failure) {
    const rule = job.policy.failureRules.find((each) => matches(each, failure));
    // A rule can retry without limit, so without the delay a pod that fails at once would be replaced in a hot loop.
    return rule && { action: rule.action, isDelayed: true };
  },
};

function matches(rule: FailureRule, { exit, reasons, replica }: Failure): boolean {
  return (
    (rule.exitCodes?.some(([from, to]) => exit !== undefined && from <= exit.code && exit.code <= to) ??
      true) &&
    (rule.reasons?.some((reason) => reasons.includes(reason)) ?? true) &&
    (rule.replicaTypes?.includes(replica?.type.toLowerCase() ?? '') ?? true)
  );
}
