// Writing a controller
export * from './children/index.ts';
export * from './reconcile/actions.ts';
export * from './reconcile/child-source.ts';
export type * from './reconcile/controller.ts';
export type * from './reconcile/plan.ts';
export type { Poll, Probe, Reading } from './reconcile/poller.ts';
export * from './reconcile/record-keeper.ts';
export * from './patches/index.ts';
export type * from './cache/source.ts';
export type * from './events/recorder.ts';

// Running it
export { runControllers, type RunOptions } from './program/run-controllers.ts';
export * from './program/run-program.ts';
export { flag, type Flag, type FlagSpecs, type FlagValues } from './flags/flag.ts';
export { helpText } from './flags/help-text.ts';
export { klogFlags } from './flags/klog-flags.ts';
export { nearest } from './flags/nearest.ts';
export { type ParsedFlags, parseFlags } from './flags/parse-flags.ts';
export { serverFlags } from './flags/server-flags.ts';
export { UsageError } from './flags/usage-error.ts';
export type { Logger } from './logger.ts';
export { createLogger } from './logging/create-logger.ts';
export { type CounterSpec, type HistogramSpec, Metrics } from './metrics/metrics.ts';

// The parts, each usable alone
export { Informer, type InformerOptions } from './cache/informer.ts';
export { isNewer } from './cache/resource-version.ts';
export { Store } from './cache/store.ts';
export { type Clock, sleep, systemClock, timestamp } from './clock.ts';
export type { Handover } from './election/handover.ts';
export { type ElectionOptions, runElected, type Term } from './election/run-elected.ts';
export { NotLeadingError } from './election/tenure.ts';
export { EventRecorder, type EventRecorderOptions } from './events/event-recorder.ts';
export { ManualClock } from './manual-clock.ts';
export { isLive, type Outcome, perform } from './reconcile/perform.ts';
export type { Queue } from './reconcile/queue.ts';
export { Reconciler, type ReconcilerOptions } from './reconcile/reconciler.ts';
export { noticesFor, report, type Reporters } from './reconcile/report.ts';
export { slowStart } from './reconcile/slow-start.ts';
export { type QueueObserver, WorkQueue } from './reconcile/work-queue.ts';
export { serveEndpoints } from './serving/serve-endpoints.ts';
