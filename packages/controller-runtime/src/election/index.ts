export type { Handover } from './handover.ts';
export type { Election } from './lease-lock.ts';
export { NotLeadingError } from './lease-renewer.ts';
export * from './run-elected.ts';
