import { Counter, Histogram, type Registry } from 'prom-client';

export interface RequestSample {
  readonly method: string;
  /** Not a label, since client-go's series have none for it. */
  readonly resource: string;
  /** `error` when no answer came. */
  readonly status: number | 'error';
  readonly seconds: number;
  /** Time spent waiting for a slot or a token before it was sent. */
  readonly waitedSeconds: number;
}

const BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60];

/** Registers the `rest_client_*` family, and returns the function that feeds it. */
export function requestMetrics(registry: Registry): (request: RequestSample, host: string) => void {
  const registers = [registry];
  const histogram = (name: string, help: string): Histogram =>
    new Histogram({ name, help, labelNames: ['verb', 'host'], buckets: BUCKETS, registers });
  const durations = histogram('rest_client_request_duration_seconds', 'How long an API request took.');
  const waits = histogram(
    'rest_client_rate_limiter_duration_seconds',
    'How long a request was held back here.',
  );
  const total = new Counter({
    name: 'rest_client_requests_total',
    help: 'API requests, by status code.',
    labelNames: ['code', 'method', 'host'],
    registers,
  });

  return ({ method, status, seconds, waitedSeconds }, host) => {
    total.inc({ code: status === 'error' ? '<error>' : status, method, host });
    const labels = { verb: method, host };
    durations.observe(labels, seconds);
    waits.observe(labels, waitedSeconds);
  };
}
