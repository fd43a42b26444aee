import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';
import type { QueueLoad, QueueObserver } from '../reconcile/work-queue.ts';

/** Registers the `workqueue_*` family, and returns the function that makes one queue's observer. */
export function queueMetrics(registry: Registry): (name: string) => QueueObserver {
  const shared = { labelNames: ['name', 'controller'], registers: [registry] };
  const loads = new Map<string, () => QueueLoad>();

  // Read at the scrape, so they cost nothing in between and show a reconcile that hangs.
  const gauge = (name: string, help: string, read: (load: QueueLoad) => number): Gauge =>
    new Gauge({
      ...shared,
      name,
      help,
      collect() {
        for (const [queue, load] of loads) this.set({ name: queue, controller: queue }, read(load()));
      },
    });
  gauge('workqueue_depth', 'Keys waiting for a reconcile.', ({ depth }) => depth);
  gauge(
    'workqueue_unfinished_work_seconds',
    'Summed age of the reconciles under way.',
    ({ runningSeconds }) => runningSeconds.reduce((sum, seconds) => sum + seconds, 0),
  );
  gauge('workqueue_longest_running_processor_seconds', 'Age of the oldest reconcile under way.', (load) =>
    Math.max(0, ...load.runningSeconds),
  );

  // Rounded, since repeated multiplication gives bounds such as 0.00009999999999999999.
  const buckets = exponentialBuckets(1e-8, 10, 12).map((bound) => Number(bound.toPrecision(1)));
  const histogram = (name: string, help: string): Histogram =>
    new Histogram({ ...shared, name, help, buckets });
  const waits = histogram('workqueue_queue_duration_seconds', 'How long a key waited for its reconcile.');
  const work = histogram('workqueue_work_duration_seconds', 'How long a key was worked on.');
  const adds = new Counter({ ...shared, name: 'workqueue_adds_total', help: 'Keys added to the queue.' });
  const retries = new Counter({
    ...shared,
    name: 'workqueue_retries_total',
    help: 'Keys put back with backoff.',
  });

  return (name) => {
    const labels = { name, controller: name };
    adds.inc(labels, 0);
    retries.inc(labels, 0);
    return {
      attached: (load) => void loads.set(name, load),
      added: () => adds.inc(labels),
      retried: () => retries.inc(labels),
      started: (seconds) => waits.observe(labels, seconds),
      finished: (seconds) => work.observe(labels, seconds),
    };
  };
}
