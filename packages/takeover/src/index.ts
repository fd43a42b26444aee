export { TakeoverError } from './error.ts';
export { OLD_PROGRAMS, type OldName, type OldProgram, parseOldName } from './installation/old.ts';
export type { DeploymentSummary, Finding, PlannedWrites, SwitchReport, Severity, Write } from './report.ts';
export { planRollback } from './rollback.ts';
export type { PerformOptions } from './steps/step.ts';
export type { PodComparison, Switch } from './switch.ts';
export { planTakeover, type ReleaseOptions, type TakeoverOptions } from './takeover.ts';
export type * from './deprecated.ts';
