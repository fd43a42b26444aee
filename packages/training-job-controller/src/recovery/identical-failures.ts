import type { FailureDecision, RecoveryContext } from '../policy.ts';
import { explain } from './explanation.ts';
import { incidentThatCaused, repeatsOf } from './history.ts';

/** If these failures reach `muster/identical-failure-limit`, a clause that completes "failed because". */
export function exceededIdenticalFailureLimit(
  context: RecoveryContext,
  decisions: readonly FailureDecision[],
): string | undefined {
  const { job, record, now } = context;
  const limit = job.policy.identicalFailureLimit;
  const failures = decisions.map(({ failure }) => failure);
  const [first, ...secondary] = failures;
  if (limit === undefined || !first || incidentThatCaused(context, record, failures)) return undefined;

  const { signature } = explain(context, [first, ...secondary]);
  const repeats = repeatsOf(record, first, signature, now);
  if (signature === undefined || repeats < limit) return undefined;
  return repeats === 1
    ? 'it has reached its identical failure limit of 1'
    : `${repeats} attempts in a row ended with the same error`;
}
