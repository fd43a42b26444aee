export { TakeoverError } from './error.ts';
export { type OldName, type OldProgram, parseOldName } from './installation/old.ts';
export type { DeploymentSummary, Finding, Forecast, Report, Severity, Write } from './report.ts';
export { planRollback } from './rollback.ts';
export type { RunOptions } from './steps/run.ts';
export type { Outcome, Switch } from './switch.ts';
export { planTakeover, type ReleaseOptions, type TakeoverOptions } from './takeover.ts';
