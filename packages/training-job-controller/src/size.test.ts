import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { frameworks, jax, mpi, mxnet, pytorch, tensorflow, xgboost } from './frameworks/all.ts';
import { checkSize } from './size.ts';
import { running, TestEnv } from './test-env.fixture.ts';

const LINUX_LIMIT = 131_072;
const bulk = (bytes) => ({ args: ['x'.repeat(bytes)] });
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const sidecars = (count) => ({
  containers: many(count, (index) => ({ name: index ? `c${index}` : 'xgboost', image: 'train' })),
});
const creations = ({ actions = [] }, kind = 'Pod') =>
  actions.filter(({ resource }) => resource.kind === kind).map(({ object }) => object);
const refusal = (env) => {
  const { actions = [], status } = env.plan();
  const { reason, message } = status.value.conditions.at(-1);
  return reason.endsWith('FailedValidation') && actions.length === 0 ? message : undefined;
};

test.each(frameworks.map((each) => [each.kind.kind, each]))(
  'a %s of two thousand million workers is failed with no child',
  (_, framework) => {
    const lead = { XGBoostJob: { Master: 1 }, MPIJob: { Launcher: 1 } }[framework.kind.kind];
    const env = new TestEnv(framework, { ...lead, Worker: 2_000_000_000 }, {}, { gangScheduler: 'volcano' });
    expect(refusal(env)).toContain('at most 20000');
  },
);

test.each([
  ['TF_CONFIG 263 KiB long.*enableDynamicWorker', tensorflow, { Worker: 10_000 }],
  ['TF_CONFIG', tensorflow, { PS: 10_000, Worker: 1 }, { enableDynamicWorker: true }],
  ['MX_CONFIG', mxnet, { Scheduler: 1, Worker: 10_000 }],
  ['WORKER_ADDRS', xgboost, { Master: 1, Worker: 10_000 }],
  ['PET_RDZV_ID', pytorch, { Worker: 1 }, { elasticPolicy: { rdzvId: 'é'.repeat(70_000) } }],
  ['a ConfigMap holds 1024 KiB', mpi, { Launcher: 1, Worker: 19_999 }, { slotsPerWorker: 1_000_000 }],
  ['etcd stores none over 1536 KiB', xgboost, { Master: { pod: sidecars(64) }, Worker: 4000 }],
  ['MiB in all', jax, { Worker: { replicas: 20_000, container: bulk(60_000) } }],
  [
    'ports in all',
    jax,
    { Worker: { replicas: 1000, container: { ports: many(500, (n) => ({ containerPort: n + 1 })) } } },
  ],
])('a job too large to run is failed with no child: %s', (words, framework, replicas, spec = {}) => {
  expect(refusal(new TestEnv(framework, replicas, spec))).toMatch(new RegExp(words));
});

test.each([
  [tensorflow, { PS: 100, Worker: 19_900 }, { enableDynamicWorker: true }],
  [pytorch, { Master: 1, Worker: { replicas: 19_999, container: bulk(20_000) } }, {}],
  [pytorch, { Worker: 2 }, { elasticPolicy: { minReplicas: 1, maxReplicas: 2_000_000_000, metrics: [] } }],
  [pytorch, { Master: 1, Worker: { replicas: 9999, container: bulk(5000) } }, {}],
  [mpi, { Launcher: 1, Worker: 15_000 }, {}],
])('a large job that can run is started (%#)', (framework, replicas, spec) => {
  const env = new TestEnv(framework, replicas, spec);
  expect(refusal(env)).toBeUndefined();
  expect(env.plan().actions.length).toBeGreaterThan(0);
});

test('a variable may be exactly as long as Linux allows', () => {
  const withId = (length) =>
    new TestEnv(pytorch, { Worker: 1 }, { elasticPolicy: { rdzvId: 'x'.repeat(length) } });
  const room = LINUX_LIMIT - 'PET_RDZV_ID=\0'.length;
  expect([refusal(withId(room)), refusal(withId(room + 1))]).toEqual([
    undefined,
    expect.stringContaining('128 KiB'),
  ]);
});

test.each([
  ['a large template', jax, { Worker: { replicas: 2000, container: bulk(400_000) } }],
  [
    'a peer list in each of many containers',
    xgboost,
    { Master: 1, Worker: { replicas: 900, pod: sidecars(32) } },
  ],
])('one plan holds a few megabytes of pods with %s', (_, framework, replicas) => {
  const pods = creations(new TestEnv(framework, replicas, {}, { writesPerReconcile: 500 }).plan());
  expect(pods.length).toBeGreaterThan(0);
  expect(JSON.stringify(pods).length).toBeLessThan(5_000_000);
});

describe('a running job that is edited past a limit keeps exactly its pods', () => {
  test.each([
    ['10,000 workers', (specs) => (specs.Worker.replicas = 10_000)],
    [
      'a type with an enormous name',
      (specs) => (specs['x'.repeat(100_000)] = { ...specs.Worker, replicas: 19_000 }),
    ],
    ['5,000 types', (specs) => many(5000, (index) => (specs[`t${index}`] = specs.Worker))],
  ])('with %s', (_, edit) => {
    const env = running(tensorflow, { Worker: 2 });
    edit(env.replicaSpecs);
    expect([env.settle().names(), env.conditions]).toEqual([['j-worker-0', 'j-worker-1'], 'Created Running']);
    expect(env.events('TFJobFailedValidation')[0].message).toContain('gets no new pods');
  });
});

test.each([
  [tensorflow, {}],
  [mxnet, { Scheduler: 1 }],
  [xgboost, { Master: 1 }],
])('the docs give the most workers that fit into a peer list (%#)', (framework, others) => {
  const page = readFileSync(new URL('../../../docs/limits.md', import.meta.url), 'utf8');
  const [, figure] = new RegExp(`^\\| ${framework.kind.kind} +\\|.*?\\| ([\\d,]+)`, 'm').exec(page);
  const fits = (Worker) => {
    const spec = {
      [framework.kind.replicaField]: new TestEnv(framework, { ...others, Worker }).replicaSpecs,
    };
    return checkSize(framework, { metadata: { name: 'train', namespace: 'default' }, spec }).length === 0;
  };
  const most = Number(figure.replace(',', ''));
  expect([fits(most), fits(most + 1)]).toEqual([true, false]);
});
