import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export interface PathObserver {
  started(): void;
  finished(code: number, seconds: number): void;
  answered(allowed: boolean): void;
  threw(): void;
}

/**
 * Registers the webhook metrics of Go's controller-runtime, and returns a function that makes the observer for one
 * path.
 */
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
    // Start every series at 0. If one first appeared at 1, rate() would miss that first increase.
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
      answered: (allowed) => verdicts.inc({ webhook, allowed: String(allowed) }),
      threw: () => panics.inc(labels),
    };
  };
}
