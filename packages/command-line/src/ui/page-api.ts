// What the page of `kubectl muster ui` may import. It is bundled for a browser, so the values here import nothing.
export type { Diagnosis, Outlook, Unreadable } from '@muster/diagnosis';
export type { WorkloadName } from '../report/workload-name.ts';
export type { Attention } from '../fleet/attention.ts';
export type { FleetItem, FleetReport } from '../fleet/fleet-report.ts';
export { DRAIN_STEPS } from '../report/drain-steps.ts';
export type { JobReport } from '../report/job.ts';
export type { StateReport, TypeReport } from '../report/replicas.ts';
export type { DrainReport, ShuffleReport } from '../report/shuffle.ts';
export type { DiagnosedSummary, Summary } from '../report/summary.ts';
export type { JobUsage, NamespaceUsage, TimeSplit, Usage, UsageReport, UsageSum } from '../report/usage.ts';
export { plural, someOf } from '../terminal/text.ts';
export { formatDuration } from '../terminal/time.ts';
export type * from './replies.ts';
