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
  return {
    mainContainer,
    podsPerJob,
    dependsOn: dependsOn.map(({ name: type, status }) => ({ type, status })),
    isPreparation: preparationsOf(resolved).has(name),
  };
}

/**
 * The initializers, and any other replicated job that must be complete before another starts. One that follows the
 * training, such as an evaluation, is none: it has to run again if the training does.
 */
function preparationsOf(resolved: ResolvedJob): Set<string> {
  const { replicatedJobs } = resolved;
  const lead = leadOf(resolved);
  const awaited = new Set(
    replicatedJobs.flatMap(({ dependsOn }) =>
      dependsOn.filter(({ status }) => status === 'Complete').map(({ name }) => name),
    ),
  );
  const preparations = new Set<string>();
  // A dependency is always earlier in the list, so one pass is enough.
  for (const { name, step, dependsOn } of replicatedJobs) {
    const prepares = name !== lead?.name && (awaited.has(name) || !!step?.endsWith('-initializer'));
    if (prepares && dependsOn.every((each) => preparations.has(each.name))) preparations.add(name);
  }
  return preparations;
}
