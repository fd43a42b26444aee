import type { FailureAction, PodFailureRule } from '@muster/crd-schema';
import type { CachedPod, Failure, Job } from '@muster/training-job-controller/engine';
import { replicatedJobNamed } from '../groups.ts';
import { resolvedOf } from '../resolved-of.ts';

export interface MatchedRule {
  readonly action: string;
  readonly index: number;
  /** As the Job controller words it, because a runtime's `onJobFailureMessagePatterns` are written against that. */
  readonly message: string;
}

/** What the failure of one pod leads to, if no `muster/failure-rules` entry says. `jobFailures` may then fail its Job. */
export function failureAction(job: Job, failure: Failure): FailureAction {
  const { action } = matchingRule(job, failure) ?? {};
  // A Job counts a pod that someone deletes. A job that restarts as a whole, of any kind, is not held to blame for one.
  const isBlameless = !action && failure.kind === 'PodDeleted' && job.policy.restartScope === 'job';
  return action === 'Ignore' || isBlameless ? 'RestartFree' : 'Restart';
}

/** The first rule of the replica's `podFailurePolicy` that matches. */
export function matchingRule(job: Job, { replica, exit }: Failure): MatchedRule | undefined {
  if (!replica?.pod) return undefined;
  const { pod, type } = replica;
  const { rules = [] } = replicatedJobNamed(resolvedOf(job), type)?.podFailurePolicy ?? {};
  // Under the wrapper a container is started again, so only the failure still has its exit code.
  const exits = [...(pod.exits ?? []), pod.failedInit, exit].filter((each) => each !== undefined);
  const name = `${job.namespace}/${pod.metadata.name}`;
  for (const [index, rule] of rules.entries()) {
    const ended = exits.find((each) => matchesExit(rule, each));
    const condition = rule.onPodConditions?.find((each) => hasCondition(pod, each));
    const what = ended
      ? `Container ${ended.container} for pod ${name} failed with exit code ${ended.code}`
      : condition && `Pod ${name} has condition ${condition.type}`;
    if (what)
      return {
        action: rule.action,
        index,
        message: `${what} matching ${rule.action} rule at index ${index}`,
      };
  }
  return undefined;
}

function matchesExit({ onExitCodes }: PodFailureRule, exit: { container: string; code: number }): boolean {
  if (!onExitCodes || exit.code === 0) return false;
  const { containerName = exit.container, operator, values } = onExitCodes;
  return containerName === exit.container && values.includes(exit.code) === (operator === 'In');
}

function hasCondition(
  { conditions }: CachedPod,
  { type, status = 'True' }: { type: string; status?: string },
): boolean {
  return conditions?.[type] === status;
}
