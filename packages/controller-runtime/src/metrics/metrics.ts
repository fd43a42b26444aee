import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { QueueObserver } from '../reconcile/work-queue.ts';
import { reconcileMetrics, type ReconcileObserver } from './reconcile-metrics.ts';
import { queueMetrics } from './queue-metrics.ts';
import { requestMetrics, type RequestSample } from './request-metrics.ts';

/** A counter as plain data, so that a pure plan can name it. */
export interface CounterSpec {
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly string[];
}

/** A histogram of seconds, as plain data too. */
export interface HistogramSpec extends CounterSpec {
  readonly buckets: readonly number[];
}

/** An amount that is added to one series of a gauge. */
export interface GaugeSample {
  readonly labels: Readonly<Record<string, string>>;
  readonly value: number;
}

export interface MetricsOptions {
  /** Also serve prom-client's `process_*` and `nodejs_*` metrics. */
  readonly processMetrics?: boolean;
}

/** One program's metrics, under the names that dashboards for Go's controller-runtime expect. */
export class Metrics {
  readonly registry = new Registry();
  readonly #queue = queueMetrics(this.registry);
  readonly #reconciles = reconcileMetrics(this.registry);
  readonly #request = requestMetrics(this.registry);
  readonly #counters = new Map<string, { readonly spec: CounterSpec; readonly counter: Counter }>();
  readonly #histograms = new Map<string, Histogram>();
  readonly #gauges = new Map<string, Gauge>();
  /** By a gauge's name, what gives its samples. */
  readonly #samplers = new Map<string, Set<() => Iterable<GaugeSample>>>();
  readonly #leading = new Gauge({
    name: 'leader_election_master_status',
    help: '1 while this replica holds the named Lease, else 0.',
    labelNames: ['name'],
    registers: [this.registry],
  });
  readonly #running = new Gauge({
    name: 'muster_controller_running',
    help: "1 while this replica runs the controller's workers, else 0.",
    labelNames: ['controller'],
    registers: [this.registry],
  });
  readonly #failingWatches = new Gauge({
    name: 'muster_controller_failing_watches',
    help: 'How many of the watches that the controller needs are failing.',
    labelNames: ['controller'],
    registers: [this.registry],
  });

  constructor({ processMetrics = false }: MetricsOptions = {}) {
    if (processMetrics) collectDefaultMetrics({ register: this.registry });
  }

  queue(name: string): QueueObserver {
    return this.#queue(name);
  }

  reconciles(controller: string, workers: number): ReconcileObserver {
    return this.#reconciles(controller, workers);
  }

  /** @deprecated Use `reconciles`. */
  passes(controller: string, workers: number): ReconcileObserver {
    return this.reconciles(controller, workers);
  }

  /** `host` is the API server's `host:port`. */
  request(request: RequestSample, host: string): void {
    this.#request(request, host);
  }

  leading(name: string, leading: boolean): void {
    this.#leading.set({ name }, leading ? 1 : 0);
  }

  running(controller: string, isRunning: boolean): void {
    this.#running.set({ controller }, isRunning ? 1 : 0);
  }

  failingWatches(controller: string, count: number): void {
    this.#failingWatches.set({ controller }, count);
  }

  /** Serves the counter before anything is counted. Declaring it again changes nothing. */
  declare(spec: CounterSpec): void {
    this.#counter(spec);
  }

  count(spec: CounterSpec, labels: Readonly<Record<string, string>> = {}, by = 1): void {
    this.#counter(spec).inc(labels, by);
  }

  observe(
    { name, help, labelNames = [], buckets }: HistogramSpec,
    labels: Readonly<Record<string, string>>,
    seconds: number,
  ): void {
    const histogram =
      this.#histograms.get(name) ??
      new Histogram({ name, help, labelNames, buckets: [...buckets], registers: [this.registry] });
    this.#histograms.set(name, histogram);
    // A duration may be negative or NaN, since its ends come from different machines' clocks and from stored text.
    if (Number.isFinite(seconds)) histogram.observe(labels, Math.max(0, seconds));
  }

  /** Sets a gauge that has no labels. */
  set({ name, help }: CounterSpec, value: number): void {
    const gauge = this.#gauges.get(name) ?? new Gauge({ name, help, registers: [this.registry] });
    this.#gauges.set(name, gauge);
    gauge.set(value);
  }

  /** Adds `sample`'s amounts to a gauge at each scrape, until the returned function is called. A sum of 0 has no series. */
  sum({ name, help, labelNames = [] }: CounterSpec, sample: () => Iterable<GaugeSample>): () => void {
    const samplers = this.#samplers.get(name) ?? new Set();
    if (!this.#samplers.has(name)) {
      this.#samplers.set(name, samplers);
      const gauge: Gauge = new Gauge({
        name,
        help,
        labelNames,
        registers: [this.registry],
        collect() {
          gauge.reset();
          for (const each of samplers)
            for (const { labels, value } of each()) if (value) gauge.inc(labels, value);
        },
      });
    }
    samplers.add(sample);
    return () => samplers.delete(sample);
  }

  #counter(spec: CounterSpec): Counter {
    const known = this.#counters.get(spec.name);
    if (known) {
      if (known.spec === spec || labelList(known.spec) === labelList(spec)) return known.counter;
      throw new Error(`the counter ${spec.name} already has the labels [${labelList(known.spec)}]`);
    }
    const { name, help, labelNames = [] } = spec;
    const counter = new Counter({ name, help, labelNames, registers: [this.registry] });
    this.#counters.set(name, { spec, counter });
    return counter;
  }
}

function labelList({ labelNames = [] }: CounterSpec): string {
  return labelNames.toSorted().join(', ');
}
