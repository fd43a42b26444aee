import { beforeAll, describe, expect, test } from '@jest/globals';
import { webhookFlags } from '@muster/admission-webhook';
import { parseFlags, serverFlags } from '@muster/controller-runtime';
import { validateRuntime } from '@muster/crd-schema';
import { trainJobFlags, trainJobRules } from '@muster/trainjob-controller';
import { templateChart } from './helm.ts';
import { TRAINER_LEASE_RULE } from './rbac.ts';
import { flattenRules, render } from './rendered.fixture.ts';
import { RUNTIME_IMAGE_KEYS, RUNTIME_NAMES, RUNTIMES } from './runtimes.ts';

const OPERATOR = 'muster-trainjob-operator';
const OFF = { enabled: false };

const runtimesIn = ({ objects }) => objects.filter(({ kind }) => kind === 'ClusterTrainingRuntime');
const imagesOf = ({ spec }) =>
  spec.template.spec.replicatedJobs.map(({ template }) => template.spec.template.spec.containers[0].image);

test.each(RUNTIMES)('the runtime $metadata.name has no error and no warning', (runtime) => {
  expect(validateRuntime(runtime)).toEqual({ errors: [], warnings: [] });
});

test('a release whose values are from before the switch has nothing for TrainJob', async () => {
  const { objects } = await render({ crds: { install: true }, trainJobOperator: null });
  expect(JSON.stringify(objects)).not.toMatch(/trainjob|trainer\.kubeflow|jobset/i);
});

describe('alone, on an empty cluster', () => {
  let chart;
  beforeAll(async () => {
    const jobDefaults = { 'muster/stall-timeout': '30m' };
    chart = await render({
      crds: { install: true },
      trainingOperator: OFF,
      rssOperator: OFF,
      trainJobOperator: { enabled: true, jobSetCrd: true, jobDefaults },
      flowSchema: true,
      monitoring: { serviceMonitor: true, alerts: true },
    });
  });

  test('it has its own Deployment, image, flags and permissions', () => {
    expect(chart.names('Deployment')).toEqual([OPERATOR, 'muster-webhook-server']);
    expect(chart.deployments[0].spec.template.spec.containers[0].image).toMatch(/\/trainjob-operator:/);
    expect(() => parseFlags({ ...serverFlags, ...trainJobFlags }, chart.argsOf(OPERATOR))).not.toThrow();
    expect(chart.argsOf(OPERATOR)).toContain('--job-default=muster/stall-timeout=30m');
    expect(chart.permissionsOf(OPERATOR)).toEqual(flattenRules([...trainJobRules(), TRAINER_LEASE_RULE]));
  });

  test("the webhook serves Trainer's group", () => {
    const args = chart.argsOf('muster-webhook-server');
    expect(args.filter((arg) => arg.startsWith('--api-group'))).toEqual(['--api-group=trainer.kubeflow.org']);
    expect(() => parseFlags({ ...serverFlags, ...webhookFlags }, args)).not.toThrow();
  });

  test('it has the flow schema and an alert', () => {
    for (const kind of ['FlowSchema', 'PrometheusRule'])
      expect(JSON.stringify(chart.objects.find((each) => each.kind === kind))).toContain(OPERATOR);
  });

  test('it has the CRDs, and every runtime as a hook that runs after them', () => {
    expect(chart.names('CustomResourceDefinition').sort()).toEqual([
      'clustertrainingruntimes.trainer.kubeflow.org',
      'jobsets.jobset.x-k8s.io',
      'trainingruntimes.trainer.kubeflow.org',
      'trainjobs.trainer.kubeflow.org',
    ]);
    expect(chart.names('ClusterTrainingRuntime').sort()).toEqual([...RUNTIME_NAMES].sort());
    for (const runtime of runtimesIn(chart)) {
      expect(runtime).toMatchObject(RUNTIMES.find(({ metadata }) => metadata.name === runtime.metadata.name));
      expect(runtime.metadata.annotations['helm.sh/hook']).toBe('post-install,post-upgrade');
    }
  });
});

describe('in one namespace, on a cluster that has the CRDs', () => {
  const rules = [{ action: 'Fail', exitCodes: [1] }];
  let chart;
  beforeAll(async () => {
    const runtimes = {
      images: Object.fromEntries(RUNTIME_IMAGE_KEYS.map((key) => [key, `example.com/${key}`])),
      annotations: {
        'jax-distributed': { 'muster/failure-rules': rules, 'muster/progress-text': '{{ a }}: "b"' },
      },
    };
    chart = await render(
      {
        crds: { install: true },
        watchNamespace: 'work',
        userRoles: false,
        trainJobOperator: { enabled: true, namespaceDefaults: false, runtimes },
      },
      { args: ['--api-versions=trainer.kubeflow.org/v1alpha1/ClusterTrainingRuntime'] },
    );
  });

  test('the operator can only read the runtimes that all namespaces share', () => {
    const onShared = chart
      .permissionsOf(OPERATOR)
      .filter((line) => line.startsWith('clustertrainingruntimes '));
    expect(onShared.map((line) => line.split(' ')[2])).toEqual(['get', 'list', 'watch']);
  });

  test('every image can be replaced', () => {
    const images = runtimesIn(chart).flatMap(imagesOf);
    expect(new Set(images)).toEqual(new Set(RUNTIME_IMAGE_KEYS.map((key) => `example.com/${key}`)));
  });

  test('annotations go on the runtime that they name, as text, and no runtime is a hook', () => {
    const added = runtimesIn(chart).flatMap(({ metadata: { name, annotations } }) =>
      Object.entries(annotations).flatMap(([key, text]) =>
        /^muster|hook/.test(key) ? [[name, key, text]] : [],
      ),
    );
    expect(added).toEqual([
      ['jax-distributed', 'muster/failure-rules', JSON.stringify(rules)],
      ['jax-distributed', 'muster/progress-text', '{{ a }}: "b"'],
    ]);
  });

  test('only what is cluster-scoped is granted everywhere', () => {
    const resources = new Set(chart.permissionsOf(OPERATOR, '').map((line) => line.split(' ')[0]));
    expect([...resources]).toEqual([
      'clustertrainingruntimes',
      'customresourcedefinitions',
      'leases',
      'nodes',
      'priorityclasses',
    ]);
    expect(chart.argsOf(OPERATOR)).toContain('--namespace-defaults=false');
    expect(JSON.stringify(chart.objects)).not.toContain('system:authenticated');
  });
});

test.concurrent.each([
  [{ runtimes: { install: ['torch'] } }, '/trainJobOperator/runtimes/install/0'],
  [
    { runtimes: { annotations: { 'jax-distributed': { 'muster/restart-scope': 'all' } } } },
    'trainJobOperator.runtimes.annotations.jax-distributed: muster/restart-scope must be',
  ],
  [
    { runtimes: { install: [], annotations: { 'jax-distributed': {} } } },
    'jax-distributed is not in trainJobOperator.runtimes.install',
  ],
  [
    { jobDefaults: { 'muster/stall-timeout': '30min' } },
    'trainJobOperator.jobDefaults: muster/stall-timeout must be',
  ],
  [{ extraArgs: ['--namespace-defaults=false'] }, 'use trainJobOperator.namespaceDefaults'],
  [{ replicas: null }, 'upgrade it with --reset-then-reuse-values'],
])('%j is refused, naming %s', async (values, words) => {
  await expect(templateChart({ values: { trainJobOperator: { enabled: true, ...values } } })).rejects.toThrow(
    words,
  );
});

test.concurrent.each([
  [false, [], 'Set trainJobOperator.jobSetCrd=true'],
  [true, [], 'accepted'],
  [false, ['--api-versions=jobset.x-k8s.io/v1alpha2'], 'accepted'],
])('beside Kueue, with jobSetCrd %s and %j, the answer is: %s', async (jobSetCrd, more, words) => {
  const trainJobOperator = { enabled: true, jobSetCrd, runtimes: { install: [] } };
  const values = { crds: { install: false }, trainJobOperator };
  const args = ['--api-versions=kueue.x-k8s.io/v1beta2', ...more];
  expect(await templateChart({ values, args }).then(() => 'accepted', String)).toContain(words);
});
