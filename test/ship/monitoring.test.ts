import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { findTool, run } from '@muster/local-cluster';
import { type Monitoring, renderMonitoring, unknownIn } from './monitoring.fixture.ts';

jest.setTimeout(600_000);

const directory = mkdtempSync(join(tmpdir(), 'muster-alerts-'));
let monitoring: Monitoring;

function write(name: string, content: object): string {
  writeFileSync(join(directory, name), JSON.stringify(content));
  return join(directory, name);
}
const promtool = async (...args: string[]) => run([await findTool('promtool'), ...args]);

beforeAll(async () => {
  monitoring = await renderMonitoring();
  write('rules.json', { groups: monitoring.groups });
});
afterAll(() => rmSync(directory, { recursive: true }));

test("promtool accepts the alerts and the dashboard's queries", async () => {
  const rules = monitoring.queries.map((expr, index) => ({ record: `panel:${index}`, expr }));
  const file = write('all.json', { groups: [...monitoring.groups, { name: 'dashboard', rules }] });
  const count = rules.length + (monitoring.groups[0]?.rules.length ?? NaN);
  expect(await promtool('check', 'rules', '--lint-fatal', file)).toContain(`SUCCESS: ${count} rules found`);
});

/** A sample a minute for two hours. */
const HEALTHY: Readonly<Record<string, string>> = {
  'up deployment="muster-training-operator"': '1x120',
  'up deployment="muster-rss-operator"': '1x120',
  'up deployment="muster-webhook-server"': '1x120',
  'leader_election_master_status deployment="a",pod="1"': '1x120',
  'leader_election_master_status deployment="a",pod="2"': '0x120',
  'muster_controller_failing_watches controller="a"': '0x115 1x5',
  'controller_runtime_reconcile_total controller="a"': '0+10x120',
  'controller_runtime_reconcile_errors_total controller="a"': '0+1x120',
  'workqueue_longest_running_processor_seconds controller="a"': '2x120',
  'rest_client_requests_total deployment="a",code="409"': '0+5x120',
  'controller_runtime_webhook_requests_total webhook="a",code="200"': '0+5x120',
  'muster_webhook_certificate_expiry_timestamp_seconds pod="1"': '9000000x120',
  'muster_training_stuck_jobs job_namespace="a",reason="Stalled"': '_x115 1x5',
  // Eight accelerators are held for two hours, and lose about one between them. Their running time is not counted yet.
  'muster_training_accelerators job_namespace="a",phase="running"': '8x120',
  'muster_training_accelerators job_namespace="a",phase="queued"': '800x120',
  'muster_training_accelerator_seconds_total job_namespace="a",phase="running"': '0x120',
  'muster_training_accelerator_seconds_total job_namespace="a",phase="queued"': '0+48000x120',
  'muster_training_accelerator_seconds_total job_namespace="a",phase="recovering"': '0x60 4000x60',
  // One accelerator loses a third of its time, which is too little to alert on.
  'muster_training_accelerators job_namespace="b",phase="running"': '1x120',
  'muster_training_accelerator_seconds_total job_namespace="b",phase="stalled"': '0x60 2400x60',
  'muster_shuffle_drains_finished_total outcome="Empty"': '0+1x120',
  'muster_shuffle_drains_finished_total outcome="Deadline"': '1x120',
};

const CASES = [
  ['nothing', 'up deployment="muster-rss-operator"', '1x117 0 0 0'],
  ['MusterDown', 'up deployment="muster-rss-operator"', '1x100 0x20'],
  ['MusterDown', 'up deployment="muster-webhook-server"', '1x100 stale'],
  ['MusterNoLeader', 'leader_election_master_status deployment="a",pod="1"', '1x100 0x20'],
  ['MusterWatchFailing', 'muster_controller_failing_watches controller="a"', '0x100 1x20'],
  ['MusterPassesFailing', 'controller_runtime_reconcile_errors_total controller="a"', '0+9x120'],
  ['MusterPassStuck', 'workqueue_longest_running_processor_seconds controller="a"', '0+60x120'],
  ['MusterRequestsRefused', 'rest_client_requests_total deployment="a",code="403"', '0+1x120'],
  ['MusterWebhookFailing', 'controller_runtime_webhook_requests_total webhook="a",code="500"', '0+1x120'],
  ['MusterCertificateExpiring', 'muster_webhook_certificate_expiry_timestamp_seconds pod="1"', '90000x120'],
  ['MusterJobsStuck', 'muster_training_stuck_jobs job_namespace="a",reason="Stalled"', '_x100 1x20'],
  [
    'MusterAcceleratorTimeLost',
    'muster_training_accelerator_seconds_total job_namespace="a",phase="stalled"',
    '0x90 4000x30',
  ],
  ['MusterServerRemovedUndrained', 'muster_shuffle_drains_finished_total outcome="Override"', '_x115 1x5'],
  ['MusterServerRemovedUndrained', 'muster_shuffle_drains_finished_total outcome="Deadline"', '1x115 2x5'],
] as const;

test.each(CASES)('%s fires, and no other alert, when %s is %s', async (alert, changed, samples) => {
  const input_series = Object.entries({ ...HEALTHY, [changed]: samples }).map(([series, values]) => ({
    series: `${series.replace(' ', '{namespace="muster-system",job="muster-metrics",')}}`,
    values,
  }));
  const check = {
    expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
    eval_time: '2h',
    exp_samples: alert === 'nothing' ? [] : [{ labels: `{alertname="${alert}"}`, value: 1 }],
  };
  const tests = [{ interval: '1m', input_series, promql_expr_test: [check] }];
  const file = write('test.json', { rule_files: ['rules.json'], tests });
  expect(await promtool('test', 'rules', file)).toContain('SUCCESS');
});

test('every alert has a case', () => {
  const alerts = monitoring.groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
  expect(new Set(CASES.map(([alert]) => alert))).toEqual(new Set(['nothing', ...alerts]));
});

test('a misspelt metric or label would be noticed', () => {
  const queries = ['sum by (cod) (calls{job="a", verb=~"b"})', 'call{job="a"}'];
  const page = '# TYPE calls counter\ncalls{code="1",verb="b"} 1\n';
  expect(unknownIn({ groups: [], queries }, page)).toEqual(['calls{cod}', 'call']);
});
