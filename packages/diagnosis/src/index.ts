export * from './deprecated.ts';
export { diagnose, type Diagnosis } from './diagnose.ts';
export type * from './evidence.ts';
export { type Cause, CAUSES, type Finding, type Outlook } from './finding.ts';
export { gatherJob } from './gather/job.ts';
export { gatherShuffleService } from './gather/shuffle-service.ts';
export { type DrainProgress, type ShuffleProgress, shuffleProgressOf } from './shuffle/progress.ts';
export { type SyncAdvice, syncAdviceFor } from './shuffle/sync-advice.ts';
