export { resolveTrainJob } from './resolve/resolve.ts';
export type * from './resolve/resolved-job.ts';
