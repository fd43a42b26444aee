// Writing a controller
export * from './children/index.ts';
export * from './patches/index.ts';
export * from './reconcile/actions.ts';
export * from './reconcile/child-source.ts';
export * from './reconcile/controller.ts';
export * from './reconcile/metadata-patch.ts';
export type * from './reconcile/observed.ts';
export { ownerOf, ownerKey } from './reconcile/owner-key.ts';
export * from './reconcile/owner-source.ts';
export type * from './reconcile/plan.ts';
export type { Poll, PollBackOff, PollContext, PollResult, PollSource } from './reconcile/poller.ts';
export * from './reconcile/record.ts';
export * from './reconcile/related-source.ts';
export * from './reconcile/restored-record.ts';
export * from './reconcile/trim.ts';
export * from './reconcile/waits.ts';
export { exposeOldNames } from './reconcile/deprecated-members.ts';
export { groupOf } from './cache/resource-name.ts';
export type * from './events/recorder.ts';

// Running it
export { runControllers, type RunOptions } from './program/run-controllers.ts';
export * from './program/run-program.ts';
export { type Clock, earliest, sleep, systemClock, timestamp, withTimeout } from './clock.ts';
export { ManualClock } from './manual-clock.ts';

// The parts, each usable alone. Each folder's index is also a subpath of the package.
export * from './cache/index.ts';
export * from './election/index.ts';
export * from './events/index.ts';
export * from './flags/index.ts';
export * from './logging/index.ts';
export * from './metrics/index.ts';
export type { ReconcileDependencies } from './reconcile/executor.ts';
export type { EventHandlerOptions } from './reconcile/event-handlers.ts';
export { isLive, perform, type WriteOutcome } from './reconcile/perform.ts';
export type { Queue, QueuePriority } from './reconcile/queue.ts';
export { Reconciler, type ReconcilerOptions } from './reconcile/reconciler.ts';
export { answerTo, report, type Reporters, reportsFor } from './reconcile/report.ts';
export * from './reconcile/slow-start.ts';
export * from './reconcile/work-queue.ts';
export * from './serving/serve-endpoints.ts';
export * from './serving/watchdog.ts';

export * from './deprecated.ts';
