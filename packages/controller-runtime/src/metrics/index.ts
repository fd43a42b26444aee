export * from './metrics.ts';
export type { ReconcileObserver, ReconcileResult } from './reconcile-metrics.ts';
export type { RequestSample } from './request-metrics.ts';
