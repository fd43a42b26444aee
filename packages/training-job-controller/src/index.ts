export { trainingJobControllers, type TrainingOptions } from './controller.ts';
export { parseJobDefaults, setUpTraining, trainingFlags } from './flags.ts';
export * from './frameworks/all.ts';
export { trainingRules } from './rights.ts';
export { defaultSettings, type Settings } from './settings.ts';
export { checkSize } from './size.ts';

// For adding a framework
export {
  type CachedCompanion,
  type Companion,
  type CompanionContext,
  companionSource,
  type WantedCompanion,
} from './companions/companion.ts';
export { defineFramework, type Env, type Framework, type Habits, type Replica } from './framework.ts';
export { type Group, type Job, perJob } from './job.ts';
export type { CachedJob } from './job-source.ts';
export type { Census, Member, MemberState } from './pods/census.ts';
