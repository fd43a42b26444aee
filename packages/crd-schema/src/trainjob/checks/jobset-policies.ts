// What JobSet's webhook would refuse in the policies of a runtime's template.

import { checkOneOf, entryPath, invalid, type Problems } from '../../validation/field-error.ts';
import { quote } from '../../validation/json.ts';
import type { JobSetFailurePolicy, JobSetSpec } from '../jobset-spec.ts';
import { patternProblem } from '../message-pattern.ts';
import { JOBSET_PATH, type LocatedJob } from './located.ts';
import { checkDns1035Label, checkNamesJob } from './replicated-jobs.ts';

const RULE_NAME = /^[A-Za-z]([A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?$/;
const JOB_FAILURE_REASONS = [
  'BackoffLimitExceeded',
  'DeadlineExceeded',
  'PodFailurePolicy',
  'FailedIndexes',
  'MaxFailedIndexesExceeded',
];
/** Over all rules. Each pattern is bounded too, so this bounds the time that one failure takes to judge. */
const MAX_PATTERNS = 32;

export function* checkJobSetPolicies(spec: JobSetSpec, jobs: readonly LocatedJob[]): Problems {
  const { network, successPolicy, failurePolicy, coordinator } = spec;
  yield* checkDns1035Label(network?.subdomain, `${JOBSET_PATH}.network.subdomain`);
  yield* checkTargets(successPolicy, `${JOBSET_PATH}.successPolicy`, jobs);
  if (failurePolicy) yield* checkFailureRules(failurePolicy, jobs);
  if (!coordinator) return;

  const path = `${JOBSET_PATH}.coordinator`;
  const { replicatedJob, jobIndex = 0, podIndex = 0 } = coordinator;
  yield* checkNamesJob(replicatedJob, `${path}.replicatedJob`, jobs);
  const replicas = jobs.find(({ name }) => name === replicatedJob)?.spec.replicas || 1;
  if (jobIndex < 0 || jobIndex >= replicas)
    yield invalid(`${path}.jobIndex`, `must be from 0 to ${replicas - 1}, not ${jobIndex}`);
  // The upper bound depends on the job's numNodes.
  if (podIndex < 0) yield invalid(`${path}.podIndex`, `must be at least 0, not ${podIndex}`);
}

function* checkTargets(
  policy: { readonly targetReplicatedJobs?: readonly string[] | undefined } | undefined,
  path: string,
  jobs: readonly LocatedJob[],
): Problems {
  for (const [index, name] of (policy?.targetReplicatedJobs ?? []).entries())
    yield* checkNamesJob(name, entryPath(`${path}.targetReplicatedJobs`, index), jobs);
}

function* checkFailureRules({ rules = [] }: JobSetFailurePolicy, jobs: readonly LocatedJob[]): Problems {
  const rulesPath = `${JOBSET_PATH}.failurePolicy.rules`;
  const hasTooManyPatterns =
    rules.flatMap((rule) => rule.onJobFailureMessagePatterns ?? []).length > MAX_PATTERNS;
  if (hasTooManyPatterns)
    yield invalid(
      rulesPath,
      `must have at most ${MAX_PATTERNS} onJobFailureMessagePatterns in all; join some with |`,
    );

  const names = new Set<string>();
  for (const [index, rule] of rules.entries()) {
    const { name, onJobFailureReasons = [], onJobFailureMessagePatterns = [] } = rule;
    const path = entryPath(rulesPath, index);
    // JobSet makes up a name for a rule whose name is empty.
    if (name && !RULE_NAME.test(name))
      yield invalid(
        `${path}.name`,
        `must be at most 128 letters, digits, "_", "," and ":", start with a letter and not end with "," or ":", not ${quote(name)}`,
      );
    if (name && names.has(name))
      yield invalid(`${path}.name`, 'is the name of an earlier rule; choose another');
    names.add(name);
    yield* checkTargets(rule, path, jobs);
    for (const [at, reason] of onJobFailureReasons.entries())
      yield* checkOneOf(reason, entryPath(`${path}.onJobFailureReasons`, at), JOB_FAILURE_REASONS);
    if (hasTooManyPatterns) continue;
    for (const [at, pattern] of onJobFailureMessagePatterns.entries()) {
      const problem = patternProblem(pattern);
      if (problem) yield invalid(entryPath(`${path}.onJobFailureMessagePatterns`, at), problem);
    }
  }
}
