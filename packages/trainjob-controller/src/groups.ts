// Each replicated job is one group of the engine. The pods of its Jobs are numbered one after another.

import type { Group } from '@muster/training-job-controller/engine';
import type { ReplicatedJob, ResolvedJob } from './resolve/resolved-job.ts';

/** The trainer, or in a runtime that has none, the last replicated job. */
export function leadOf({ replicatedJobs }: ResolvedJob): ReplicatedJob | undefined {
  return replicatedJobs.find(({ step }) => step === 'trainer') ?? replicatedJobs.at(-1);
}

export function replicatedJobNamed({ replicatedJobs }: ResolvedJob, name: string): ReplicatedJob | undefined {
  return replicatedJobs.find((each) => each.name === name);
}

/** Which of its group's Jobs a replica belongs to. */
export function jobIndexOf({ podsPerJob }: Pick<Group, 'podsPerJob'>, index: number): number {
  return Math.floor(index / (podsPerJob || 1));
}

export function describeGroup(resolved: ResolvedJob, name: string): Partial<Group> {
  const { mainContainer, podsPerJob, dependsOn = [] } = replicatedJobNamed(resolved, name) ?? {};
  const isPreparation = isPreparationOf(resolved, name);
  return {
    mainContainer,
    podsPerJob,
    dependsOn: dependsOn.map(({ name: type, status }) => ({ type, status })),
    runsOnce: isPreparation || isAwaitedAsComplete(resolved, name),
    isPreparation,
  };
}

function isAwaitedAsComplete({ replicatedJobs }: ResolvedJob, name: string): boolean {
  return replicatedJobs.some(({ dependsOn }) =>
    dependsOn.some((each) => each.name === name && each.status === 'Complete'),
  );
}

/** Whether it is an initializer, or must be complete before another starts, and the same holds for all that it depends on. */
function isPreparationOf(resolved: ResolvedJob, name: string): boolean {
  const mayPrepare = ({ name: own, step }: ReplicatedJob): boolean =>
    own !== leadOf(resolved)?.name &&
    (!!step?.endsWith('-initializer') || isAwaitedAsComplete(resolved, own));
  const needed = new Set([name]);
  // A dependency is always earlier in the list, so one pass from its end meets all that this one needs.
  for (const each of resolved.replicatedJobs.toReversed()) {
    if (!needed.has(each.name)) continue;
    if (!mayPrepare(each)) return false;
    for (const dependency of each.dependsOn) needed.add(dependency.name);
  }
  return true;
}
