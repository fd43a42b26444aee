import type { Job } from '@muster/training-job-controller/engine';
import type { ResolvedJob } from './resolve/resolved-job.ts';
import type { EngineSpec } from './view/kind.ts';

/** The engine gives its policies and child resources a job of any kind. Those of this package only ever get a TrainJob. */
export const resolvedOf = (job: Job): ResolvedJob => (job.spec as EngineSpec).resolved;
