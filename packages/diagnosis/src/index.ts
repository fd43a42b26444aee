export * from './deprecated.ts';
export { diagnose, type Diagnosis } from './diagnose.ts';
export type * from './evidence.ts';
export { type Cause, CAUSES, type Finding, type Outlook } from './finding.ts';
export { type BriefDiagnosis, briefOf } from './fleet/brief-diagnosis.ts';
export { gatherFromLists, type ListedEvidence, type WorkloadObject } from './fleet/gather.ts';
export { findNameHolders, type LookupResult, readFleetLogs } from './fleet/lookups.ts';
export type { ListSource, SharedLists } from './fleet/shared-lists.ts';
export { describeFailure } from './gather/best-effort-reader.ts';
export type { ContestedName } from './gather/needs.ts';
export { gatherJob, gatherJobLogs } from './gather/job.ts';
export { gatherShuffleService } from './gather/shuffle-service.ts';
export { isContainerExit } from './job/errors.ts';
export { type JobProgress, jobProgressOf, type OutdatedPods } from './job/progress.ts';
export type { LastLine, LastOutput } from './logs/last-output.ts';
export { type DrainProgress, type ShuffleProgress, shuffleProgressOf } from './shuffle/progress.ts';
export { type SyncAdvice, syncAdviceFor } from './shuffle/sync-advice.ts';
export {
  hasLauncherJob,
  launcherJobName,
  launchersInOrder,
  predates,
  type WithCreationTime,
} from './mpi/launcher-pods.ts';
