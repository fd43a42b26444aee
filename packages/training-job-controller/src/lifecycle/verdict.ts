import { type Census, decidingExit, type Member } from '../pods/census.ts';
import { describeFailure, describeFailures } from '../pods/pod-events.ts';
import type { Scene } from '../scene.ts';

export type Verdict =
  | { readonly kind: 'succeeded' }
  /** `culprits` are the pods whose policy allows no retry. A limit that was passed has none. */
  | { readonly kind: 'failed'; readonly cause: string; readonly culprits: readonly Member[] }
  /** `replace` are newly failed pods that get another try. */
  | { readonly kind: 'continues'; readonly replace: readonly Member[] };

/** Codes from here up mean that a signal ended the process, which is seldom the program's fault. */
const FIRST_SIGNAL_CODE = 128;

/** Whether a job that has not finished does so now. Work that is done stays done, so success comes first. */
export function judge(scene: Scene, census: Census): Verdict {
  const { framework, job } = scene;
  const lead = framework.lead(job);
  const isCounted = job.count(lead) > 0 || (job.has(lead) && job.isBuildable);
  const isComplete = isCounted && census.counts(lead).succeeded === job.count(lead);
  if (isComplete || framework.succeedsEarly?.(job, census)) return { kind: 'succeeded' };

  const failures = census.inState('failed', 'disrupted');
  const culprits = failures.filter((member) => !isRetryable(member) && !isSurvivable(scene, member));
  const replace = failures.filter(isRetryable);
  const limit = passedBackoffLimit(scene, census, replace) ?? passedDeadline(scene);
  if (culprits.length > 0) return { kind: 'failed', cause: describeFailures(culprits), culprits };
  return limit ? { kind: 'failed', cause: limit, culprits } : { kind: 'continues', replace };
}

/** In milliseconds since the epoch. */
export function deadlineOf({ job }: Scene, startTime: string | undefined): number | undefined {
  const seconds = job.runPolicy.activeDeadlineSeconds;
  return seconds === undefined || !startTime ? undefined : Date.parse(startTime) + seconds * 1000;
}

function isRetryable(member: Member): boolean {
  const policy = member.group.restartPolicy;
  if (policy === 'ExitCode') return (decidingExit(member)?.code ?? FIRST_SIGNAL_CODE) >= FIRST_SIGNAL_CODE;
  return policy === 'OnFailure' || policy === 'Always';
}

export function isSurvivable({ framework, job }: Scene, { group }: Member): boolean {
  return group.restartPolicy === 'Never' && (framework.survivesLossOf?.(job, group.type) ?? false);
}

function passedBackoffLimit(
  { job, recollection }: Scene,
  census: Census,
  replace: readonly Member[],
): string | undefined {
  const limit = job.runPolicy.backoffLimit;
  if (limit === undefined) return undefined;
  const reached = `it has reached its backoff limit of ${limit}`;

  const inPlace = census.inState('running').filter(({ group }) => group.restartPolicy !== 'Never');
  const restarts = inPlace.reduce((sum, { pod }) => sum + (pod?.restarts ?? 0), 0);
  if (restarts > 0 && restarts >= limit) {
    const worst = inPlace.reduce((a, b) => ((b.pod?.restarts ?? 0) > (a.pod?.restarts ?? 0) ? b : a));
    return `${reached}: containers were restarted ${restarts === 1 ? 'once' : `${restarts} times`}, most often in pod ${worst.pod?.metadata.name}`;
  }

  // A pod that others removed costs no retry.
  const charged = (limit === 0 ? census.members : replace).filter(({ state }) => state === 'failed');
  const retriesLeft = Math.max(0, limit - restarts - recollection.record.replacements);
  const refused = charged[retriesLeft];
  return refused && `${reached}: ${describeFailure(refused)}`;
}

function passedDeadline(scene: Scene): string | undefined {
  const deadline = deadlineOf(scene, scene.status.startTime);
  if (deadline === undefined || !(scene.now >= deadline)) return undefined;
  return `it was active for longer than its deadline of ${scene.job.runPolicy.activeDeadlineSeconds} s`;
}
