import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export interface PathObserver {
  started(): void;
  finished(code: number, seconds: number): void;
  judged(allowed: boolean): void;
  threw(): void;
}

/** Registers the metrics of Go's controller-runtime for webhooks, and returns a maker of one path's observer. */
export function webhookMetrics(registry: Registry): (path: string) => PathObserver {
  const described = (name: string, help: string, ...more: string[]) => ({
    name,
    help,
    labelNames: ['webhook', ...more],
    registers: [registry],
  });
  const GO = 'controller_runtime_webhook';
  const requests = new Counter(described(`${GO}_requests_total`, 'Requests, by HTTP status.', 'code'));
  const inFlight = new Gauge(described(`${GO}_requests_in_flight`, 'Requests being answered.'));
  const latency = new Histogram(described(`${GO}_latency_seconds`, 'How long an answer took.'));
  const panics = new Counter(described(`${GO}_panics_total`, 'Reviews that ended in an exception.'));
  const verdicts = new Counter(described('muster_webhook_verdicts_total', 'Verdicts given.', 'allowed'));

  return (webhook) => {
    const labels = { webhook };
    // A series that first appears at 1 hides that first step from rate().
    for (const code of [200, 500]) requests.inc({ webhook, code }, 0);
    for (const allowed of ['true', 'false']) verdicts.inc({ webhook, allowed }, 0);
    panics.inc(labels, 0);
    inFlight.set(labels, 0);
    return {
      started: () => inFlight.inc(labels),
      finished(code, seconds) {
        inFlight.dec(labels);
        requests.inc({ webhook, code });
        latency.observe(labels, seconds);
      },
      judged: (allowed) => verdicts.inc({ webhook, allowed: String(allowed) }),
      threw: () => panics.inc(labels),
    };
  };
}
