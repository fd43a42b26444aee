export type * from '../logger.ts';
export * from './create-logger.ts';
export * from './log-flags.ts';
