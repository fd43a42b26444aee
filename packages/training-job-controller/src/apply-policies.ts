import { combine, earliest } from '@muster/controller-runtime';
import type { TrainingRecord } from '@muster/crd-schema';
import type { JobPolicy, PolicyPlan, RecoveryContext } from './policy.ts';

/** The answer of the first policy that has one. */
export function firstAnswer<T>(
  policies: readonly JobPolicy[],
  ask: (policy: JobPolicy) => T | undefined,
): T | undefined {
  for (const policy of policies) {
    const answer = ask(policy);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** What all policies add to a plan, as one. */
export function combinePolicyPlans(
  policies: readonly JobPolicy[],
  ask: (policy: JobPolicy) => PolicyPlan | undefined,
): PolicyPlan {
  const plans = policies.flatMap((policy) => ask(policy) ?? []);
  const { actions, events } = combine(...plans);
  return {
    actions,
    events,
    polls: plans.flatMap(({ polls }) => polls ?? []),
    requeueAt: earliest(...plans.map(({ requeueAt }) => requeueAt)),
  };
}

/** `record` without what the policies have stored about the present pods. */
export function resetRecord(
  { policies }: RecoveryContext,
  record: TrainingRecord,
  cause: 'Restart' | 'Resume',
): TrainingRecord {
  return policies.reduce((next, policy) => policy.resetRecord?.(next, cause) ?? next, record);
}
