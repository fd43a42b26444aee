import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export type ReconcileResult = 'success' | 'error' | 'requeue_after';

export interface ReconcileObserver {
  started(): void;
  finished(result: ReconcileResult, seconds: number): void;
}

// The same bounds as in Go's controller-runtime, so that quantiles can be taken across replicas of both.
const BUCKETS = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25, 1.5,
  1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
];

/** Registers the `controller_runtime_*` family, and returns the function that makes one controller's observer. */
export function reconcileMetrics(
  registry: Registry,
): (controller: string, workers: number) => ReconcileObserver {
  const described = (name: string, help: string, ...more: string[]) => ({
    name,
    help,
    labelNames: ['controller', ...more],
    registers: [registry],
  });
  const total = new Counter(
    described('controller_runtime_reconcile_total', 'Reconciles, by result.', 'result'),
  );
  const errors = new Counter(
    described('controller_runtime_reconcile_errors_total', 'Reconciles that failed.'),
  );
  const active = new Gauge(described('controller_runtime_active_workers', 'Reconciles under way.'));
  const most = new Gauge(
    described('controller_runtime_max_concurrent_reconciles', 'Reconciles allowed at once.'),
  );
  const time = new Histogram({
    ...described('controller_runtime_reconcile_time_seconds', 'How long a reconcile took.'),
    buckets: BUCKETS,
  });

  return (controller, workers) => {
    const labels = { controller };
    // rate() cannot see the first increment of a series that appears at 1, so each starts at 0.
    for (const result of ['success', 'error', 'requeue', 'requeue_after'])
      total.inc({ controller, result }, 0);
    errors.inc(labels, 0);
    active.set(labels, 0);
    most.set(labels, workers);
    return {
      started: () => active.inc(labels),
      finished(result, seconds) {
        active.dec(labels);
        total.inc({ controller, result });
        if (result === 'error') errors.inc(labels);
        time.observe(labels, seconds);
      },
    };
  };
}
