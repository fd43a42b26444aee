import { spawnSync } from 'node:child_process';
import { describe, expect, test } from '@jest/globals';
import { running, started } from '../../test-env.fixture.ts';
import { parseInitTemplate } from './init-template.ts';
import { pytorch } from './pytorch.ts';

describe('the init container', () => {
  const Worker = { pod: { initContainers: [{ name: 'mine', image: 'x' }] } };
  const env = started(pytorch, { Master: 1, Worker }, {}, { pytorchInitMaxTries: 3 });

  test("follows the user's on workers only, and gets no variables", () => {
    expect(env.pod('master-0').spec.initContainers).toBeUndefined();
    expect(env.pod('worker-0').spec.initContainers).toEqual([
      { name: 'mine', image: 'x' },
      {
        name: 'init-pytorch',
        image: 'alpine:3.10',
        imagePullPolicy: 'IfNotPresent',
        command: ['sh', '-c', expect.any(String)],
        resources: { requests: { cpu: '50m', memory: '10Mi' }, limits: { cpu: '100m', memory: '20Mi' } },
      },
    ]);
  });

  test.each([
    [3, 0, 3],
    [4, 1, 3],
    [1, 0, 1],
  ])('with an answer at look-up %i exits %i after %i', (answerAt, code, lookups) => {
    const stubs = `n=0; nslookup() { n=$((n + 1)); echo "asked $1"; [ $n -ge ${answerAt} ]; }; sleep() { :; }\n`;
    const { status, stdout } = spawnSync(
      'sh',
      ['-c', stubs + env.pod('worker-0').spec.initContainers[1].command[2]],
      { encoding: 'utf8' },
    );
    expect([status, stdout.match(/asked j-master-0/g).length]).toEqual([code, lookups]);
  });
});

describe("an administrator's template", () => {
  const parse = (text) => parseInitTemplate(text, { pytorchInitImage: 'img:1', pytorchInitMaxTries: 7 });

  test('replaces the init container', () => {
    const text =
      "- name: wait\r\n  image: {{.InitContainerImage}}\r\n  command: ['wait', '{{ .MasterAddr }}', 'x {{- .MaxTries -}} y']\r\n";
    const env = started(pytorch, { Master: 1, Worker: 1 }, {}, { pytorchInitContainers: parse(text) });
    expect(env.pod('worker-0').spec.initContainers).toEqual([
      { name: 'wait', image: 'img:1', command: ['wait', 'j-master-0', 'x7y'] },
    ]);
  });

  test('gives a bare number or boolean as text where Kubernetes takes only text', () => {
    const text = [
      '- name: wait',
      '  image: x',
      '  command: [sleep, 1.10]',
      '  args: [{{.MaxTries}}, true]',
      '  env: [{name: TRIES, value: {{.MaxTries}} }]',
      '  securityContext: {runAsUser: 7, runAsNonRoot: true}',
    ].join('\n');
    expect(parse(text)('m')).toEqual([
      {
        name: 'wait',
        image: 'x',
        command: ['sleep', '1.10'],
        args: ['7', 'true'],
        env: [{ name: 'TRIES', value: '7' }],
        securityContext: { runAsUser: 7, runAsNonRoot: true },
      },
    ]);
  });

  test('turns it off when empty', () => {
    expect(parse('# none\n')('m')).toEqual([]);
  });

  test.each([
    ['- name: {{.Name}}', '"{{.Name}}" is not a placeholder; use {{.MasterAddr}}'],
    ['name: a', 'must be a list of containers'],
    ['- name: a', 'container 1 needs its image'],
    ['- name: [a', 'it is not YAML'],
  ])('%j is refused', (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });
});

describe('the autoscaler', () => {
  const metrics = [
    { type: 'Resource', resource: { name: 'cpu', target: { type: 'AverageValue', averageValue: '0.5' } } },
  ];
  const elastic = () =>
    running(pytorch, { Worker: 2 }, { elasticPolicy: { minReplicas: 1, maxReplicas: 4, metrics } });
  const autoscaler = (env) => env.get('horizontalpodautoscalers', 'j');

  test('targets the job and follows its policy', () => {
    const env = elastic();
    env.job.spec.elasticPolicy.maxReplicas = 8;
    expect(autoscaler(env.settle()).spec).toEqual({
      scaleTargetRef: { apiVersion: 'kubeflow.org/v1', kind: 'PyTorchJob', name: 'j' },
      minReplicas: 1,
      maxReplicas: 8,
      metrics,
    });
  });

  test('is not rewritten because the API server respelt a quantity, or someone tuned its behaviour', () => {
    const env = elastic();
    const respelt = JSON.parse(JSON.stringify(metrics).replace('0.5', '500m'));
    env.edit('horizontalpodautoscalers', 'j', { spec: { metrics: respelt } });
    expect(
      env
        .edit('horizontalpodautoscalers', 'j', { spec: { behavior: { scaleUp: { selectPolicy: 'Max' } } } })
        .reconcile(),
    ).toBe(0);
  });

  test.each([
    ['the job ends', (env) => env.setPod('worker-0', 'Succeeded', { code: 0 })],
    ['the job is suspended', (env) => (env.job.spec.runPolicy = { suspend: true })],
    ['the metrics are removed', (env) => delete env.job.spec.elasticPolicy.metrics],
    ['the policy is removed', (env) => delete env.job.spec.elasticPolicy],
  ])('is deleted when %s', (_, change) => {
    const env = elastic();
    expect(autoscaler(env)).toBeDefined();
    change(env);
    expect(autoscaler(env.settle())).toBeUndefined();
  });
});
