export type * from './resolve/resolved-job.ts';
