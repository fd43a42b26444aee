/** A title, a Grafana unit, and each query by its legend. The template fills in $SERIES. */
type Panel = readonly [title: string, unit: string, queries: Readonly<Record<string, string>>];

const WINDOW = '[$__rate_interval]';
const rate = (metric: string, by: string) => `sum by (${by}) (rate(${metric}{$SERIES}${WINDOW}))`;
const hourly = (metric: string, by: string) => `sum by (${by}) (increase(${metric}{$SERIES}[1h]))`;
const current = (gauge: string, by: string) => `sum by (${by}) (${gauge}{$SERIES})`;
const lostHours = (counter: string) =>
  `sum by (job_namespace, phase) (increase(${counter}{$SERIES, phase=~"stalled|recovering"}[1h])) / 3600`;
const p95 = (histogram: string, by: string) =>
  `histogram_quantile(0.95, ${rate(`${histogram}_bucket`, `le, ${by}`)})`;

// prettier-ignore
const PANELS: readonly Panel[] = [
  ['Stuck jobs', 'short', { '{{job_namespace}}: {{reason}}': current('muster_training_stuck_jobs', 'job_namespace, reason') }],
  ['Unfinished jobs by phase', 'short', { '{{phase}}': current('muster_training_jobs', 'phase') }],
  ['Accelerators by phase', 'short', { '{{phase}}': current('muster_training_accelerators', 'phase') }],
  ['Accelerators by namespace, without those of queued jobs', 'short', {
    '{{job_namespace}}': 'sum by (job_namespace) (muster_training_accelerators{$SERIES, phase!="queued"})',
  }],
  ['Accelerator-hours lost, in stalls and recoveries that ended in the last hour', 'short', {
    '{{job_namespace}}: {{phase}}': lostHours('muster_training_accelerator_seconds_total'),
  }],
  ['Job-hours lost, in stalls and recoveries that ended in the last hour', 'short', {
    '{{job_namespace}}: {{phase}}': lostHours('muster_training_job_seconds_total'),
  }],
  ['Jobs in the last hour', 'short', Object.fromEntries(['created', 'successful', 'failed'].map((what) =>
    [`{{framework}} ${what}`, hourly(`training_operator_jobs_${what}_total`, 'framework')]))],
  ['Restarts in the last hour', 'short', { '{{scope}}: {{cause}}': hourly('muster_training_restarts_total', 'scope, cause') }],
  ['Time until all replicas run, p95', 's', {
    '{{framework}} start': p95('muster_training_time_to_running_seconds', 'framework'),
    '{{framework}} recovery': p95('muster_training_time_to_recover_seconds', 'framework'),
  }],
  ['Drains in the last hour', 'short', {
    'started: {{cause}}': hourly('muster_shuffle_drains_started_total', 'cause'),
    'finished: {{outcome}}': hourly('muster_shuffle_drains_finished_total', 'outcome'),
  }],
  ['Drain time, p95', 's', { '{{cause}}': p95('muster_shuffle_drain_duration_seconds', 'cause') }],
  ['Webhook verdicts', 'reqps', { '{{webhook}} allowed={{allowed}}': rate('muster_webhook_verdicts_total', 'webhook, allowed') }],
  ['Reconciles', 'ops', { '{{controller}} {{result}}': rate('controller_runtime_reconcile_total', 'controller, result') }],
  ['Queue depth', 'short', { '{{controller}}': 'max by (controller) (workqueue_depth{$SERIES})' }],
  ['API requests', 'reqps', { '{{deployment}} {{code}}': rate('rest_client_requests_total', 'deployment, code') }],
  ['Leaders', 'short', { '{{pod}}': 'max by (pod) (leader_election_master_status{$SERIES})' }],
  ['CPU, cores', 'short', { '{{pod}}': rate('process_cpu_seconds_total', 'pod') }],
  ['Heap in use', 'bytes', { '{{pod}}': 'max by (pod) (nodejs_heap_size_used_bytes{$SERIES})' }],
];

/** Grafana's JSON model, three panels to a row. */
export function dashboard(): object {
  const datasource = { type: 'prometheus', uid: '${datasource}' };
  return {
    schemaVersion: 39,
    tags: ['muster'],
    time: { from: 'now-6h', to: 'now' },
    refresh: '1m',
    templating: { list: [{ name: 'datasource', type: 'datasource', query: 'prometheus' }] },
    panels: PANELS.map(([title, unit, queries], index) => ({
      id: index + 1,
      type: 'timeseries',
      title,
      datasource,
      gridPos: { x: (index % 3) * 8, y: Math.floor(index / 3) * 8, w: 8, h: 8 },
      fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
      targets: Object.entries(queries).map(([legendFormat, expr], at) => ({
        refId: 'ABCDEF'.charAt(at),
        legendFormat,
        expr,
      })),
    })),
  };
}
