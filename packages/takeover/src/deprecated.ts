import type { PlannedWrites, SwitchReport } from './report.ts';
import type { PerformOptions } from './steps/step.ts';
import type { PodComparison } from './switch.ts';

/** @deprecated Use `PlannedWrites`. */
export type Forecast = PlannedWrites;
/** @deprecated Use `PodComparison`. */
export type Outcome = PodComparison;
/** @deprecated Use `SwitchReport`. */
export type Report = SwitchReport;
/** @deprecated Use `PerformOptions`. */
export type RunOptions = PerformOptions;
