import type { Census } from '../pods/census.ts';
import { hasSucceeded, isSurvivable } from '../policies/success-policy.ts';
import { charge, type Charge } from '../recovery/charge.ts';
import { crashOf, type Failure } from '../recovery/failure.ts';
import { attemptFailure, replicaFailures } from '../recovery/failures.ts';
import { lastIncident } from '../recovery/history.ts';
import { byBlame, gatherUntil } from '../recovery/root-cause.ts';
import type { Scene } from '../scene.ts';
import { passedDeadline } from './deadline.ts';

export type Verdict =
  | { readonly kind: 'succeeded' }
  /** `limit` completes "because" when it is a limit that ends the job, rather than the `failures` alone. */
  | { readonly kind: 'failed'; readonly failures: readonly Failure[]; readonly limit?: string | undefined }
  /** Every replica restarts. */
  | {
      readonly kind: 'restarts';
      readonly failures: readonly [Failure, ...Failure[]];
      readonly isFree: boolean;
    }
  | { readonly kind: 'gathers'; readonly until: number }
  /** `charges` are the new failures that single pods recover from. */
  | { readonly kind: 'continues'; readonly charges: readonly Charge[] };

/** Whether a job that has not finished does so now. Work that is done stays done, so success comes first. */
export function judge(scene: Scene, census: Census): Verdict {
  const { job, recollection, now } = scene;
  // The record is written before the status, and what it went by may be gone since.
  const last = lastIncident(recollection.record);
  if (last?.action === 'Fail') return { kind: 'failed', failures: [], limit: last.limit };
  if (hasSucceeded(scene, census)) return { kind: 'succeeded' };

  const charges = replicaFailures(scene, census)
    .map((failure) => charge(scene, failure))
    .filter((each) => isNews(scene, each));
  const mayBeBlamedWrongly =
    census.inState('running').length > 0 &&
    job.total > 1 &&
    census.members.every(({ pod, isPresent }) => isPresent || !pod);
  const until = charges[0] && mayBeBlamedWrongly ? gatherUntil(charges[0].failure, now) : undefined;
  if (until !== undefined) return { kind: 'gathers', until };

  const verdict = respond(scene, census, charges);
  const limit = verdict.kind === 'failed' ? undefined : passedDeadline(scene);
  return limit ? { kind: 'failed', failures: [], limit } : verdict;
}

function respond(scene: Scene, census: Census, charges: readonly Charge[]): Verdict {
  const [root, ...dragged] = charges;
  if (root && scene.job.policy.restartScope === 'job') return respondAsOne(scene, root, dragged);

  const failures = charges.map(({ failure }) => failure);
  if (charges.some(({ action }) => action === 'Fail')) return { kind: 'failed', failures };
  const exhausted = scene.job.policy.restartScope === 'pod' && passedBackoffLimit(scene, census, charges);
  if (exhausted) return exhausted;
  const overall = root ? undefined : attemptFailure(scene, census);
  return overall ? respondAsOne(scene, charge(scene, overall), []) : { kind: 'continues', charges };
}

/** The first failure alone decides, so one incident counts once however many ranks it takes down. */
function respondAsOne({ job, recollection }: Scene, root: Charge, dragged: readonly Charge[]): Verdict {
  const failures = [root.failure, ...dragged.map(({ failure }) => failure)] as const;
  if (root.action === 'Fail') return { kind: 'failed', failures };
  const isFree = root.action === 'RestartFree';
  const limit = job.runPolicy.backoffLimit ?? Infinity;
  return isFree || recollection.record.replacements < limit
    ? { kind: 'restarts', failures, isFree }
    : { kind: 'failed', failures, limit: reached(limit) };
}

/** Failures that nothing is done about stay in sight. A crash is news until the history has it. */
function isNews({ recollection }: Scene, { action, failure }: Charge): boolean {
  return (
    action !== 'Survive' && (action !== 'Leave' || (failure.at ?? '') > (recollection.record.notedUpTo ?? ''))
  );
}

const reached = (limit: number): string => `it has reached its backoff limit of ${limit}`;

function passedBackoffLimit(scene: Scene, census: Census, charges: readonly Charge[]): Verdict | undefined {
  const { job, recollection } = scene;
  const limit = job.runPolicy.backoffLimit;
  if (limit === undefined) return undefined;

  const excused = new Set(
    charges.filter(({ action }) => action === 'RestartFree').map(({ failure }) => failure.member),
  );
  const restarted = census
    .inState('running')
    .filter(
      (member) => member.pod?.restarts && member.group.restartPolicy !== 'Never' && !excused.has(member),
    );
  const restarts = restarted.reduce((sum, { pod }) => sum + (pod?.restarts ?? 0), 0);
  if (restarts > 0 && restarts >= limit) {
    const failures = byBlame(restarted.flatMap((member) => crashOf(member) ?? []));
    return {
      kind: 'failed',
      failures,
      limit: `${reached(limit)}, with containers restarted ${restarts === 1 ? 'once' : `${restarts} times`}`,
    };
  }

  const survived =
    limit === 0
      ? replicaFailures(scene, census).filter(
          ({ manner, member }) => manner === 'ended' && member && isSurvivable(scene, member),
        )
      : [];
  const retriesLeft = Math.max(0, limit - restarts - recollection.record.replacements);
  const isExhausted =
    survived.length + charges.filter(({ action }) => action === 'Restart').length > retriesLeft;
  return isExhausted
    ? {
        kind: 'failed',
        failures: byBlame([...charges.map(({ failure }) => failure), ...survived]),
        limit: reached(limit),
      }
    : undefined;
}
