export { checkTrainJob, type TrainJobCheck } from './check.ts';
export { trainJobController } from './controller.ts';
export type { TrainJobOptions } from './engine.ts';
export { setUpTrainJobs, type TrainJobFlags, trainJobFlags } from './flags.ts';
export { trainJobRules } from './rbac.ts';
export type { CheckedRuntime } from './runtimes/checked-runtime.ts';
export { runtimeControllers } from './runtimes/controllers.ts';
export type { CachedRuntime } from './runtimes/sources.ts';
export type { CachedTrainJob } from './trainjob-source.ts';

// For reading a TrainJob
export { resolveTrainJob } from './resolve/resolve.ts';
export type * from './resolve/resolved-job.ts';
export { asTrainingJob } from './view/as-training-job.ts';
export { type EngineSpec, trainJobKind } from './view/kind.ts';
