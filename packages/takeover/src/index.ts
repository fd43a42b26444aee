export { TakeoverError } from './error.ts';
export type { Deployment } from './installation/deployment.ts';
export { type Invocation, invocationOf } from './installation/invocation.ts';
export {
  OLD_PROGRAMS,
  type OldName,
  type OldNames,
  type OldProgram,
  parseOldName,
  parseOldNames,
} from './installation/old.ts';
export { PARTS } from './parts.ts';
export type {
  DeploymentSummary,
  Finding,
  Part,
  PlannedWrites,
  SwitchReport,
  Severity,
  Write,
} from './report.ts';
export { planRollback } from './rollback.ts';
export type { PerformOptions } from './steps/step.ts';
export type { PodComparison, Switch } from './switch.ts';
export { planTakeover, type ReleaseOptions, type TakeoverOptions } from './takeover.ts';
export type * from './deprecated.ts';
