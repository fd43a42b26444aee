import { spawnSync } from 'node:child_process';
import { describe, expect, test } from '@jest/globals';
import { annotated } from '../../recovery/recovery.fixture.ts';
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

  /** Runs a worker's script on a clock of its own. The name resolves from `answerAt` seconds on. */
  function runWait(pod, answerAt, { takesFractions = true } = {}) {
    const stubs = `ms=0; asked=0; trap 'echo "$ms $asked" >&3' EXIT
      nslookup() { asked=$((asked + 1)); echo "asked $1"; [ "$1" = j-master-0 ] && [ $ms -ge ${answerAt * 1000} ]; }
      sleep() { case $1 in 2) ms=$((ms + 2000)) ;; 0.?) ${takesFractions} && ms=$((ms + \${1#0.}00)) ;; *) exit 9 ;; esac; }
    `;
    const script = stubs + pod.spec.initContainers.at(-1).command[2];
    const { status, output } = spawnSync('sh', ['-c', script], {
      stdio: Array(4).fill('pipe'),
      encoding: 'utf8',
    });
    const [ms, lookUps] = output[3].split(' ').map(Number);
    return { status, seconds: ms / 1000, lookUps, printed: output[1].match(/asked/g).length };
  }
  const workerOf = (workers) => started(pytorch, { Master: 1, Worker: workers }).pod('worker-0');

  test.each([
    [0, { status: 0, seconds: 0, printed: 1 }],
    [0.3, { status: 0, seconds: 0.4, printed: 1 }],
    [4, { status: 0, seconds: 4, printed: 3 }],
    [7, { status: 1, seconds: 6, printed: 3 }],
  ])('with three tries and an answer after %d s, ends with %j', (answerAt, outcome) => {
    expect(runWait(env.pod('worker-0'), answerAt)).toMatchObject(outcome);
  });

  test('asks often only in the first seconds, and less often in a large job', () => {
    expect(runWait(workerOf(2), 999)).toEqual({ status: 1, seconds: 200, lookUps: 145, printed: 100 });
    expect(runWait(workerOf(200), 999)).toEqual({ status: 1, seconds: 200, lookUps: 120, printed: 100 });
    expect(runWait(workerOf(501), 999)).toEqual({ status: 1, seconds: 200, lookUps: 100, printed: 100 });
  });

  test('waits as long in an image whose sleep takes no fraction', () => {
    expect(runWait(env.pod('worker-0'), 7, { takesFractions: false })).toMatchObject({
      status: 1,
      seconds: 6,
    });
  });

  test.each([
    ['OnFailure', 0],
    ['Never', 1],
  ])(
    'in a job that restarts as a whole, a slow master makes a worker under %s exit with %i',
    (restartPolicy, status) => {
      const job = annotated(pytorch, { Master: 1, Worker: { restartPolicy } }, { 'restart-scope': 'job' });
      expect(job.pod('worker-0').spec.restartPolicy).toBe('Never');
      expect(runWait(job.pod('worker-0'), 300)).toMatchObject({ status });
    },
  );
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

  test.each([
    ['- { name: wait, image: x }', 'OnFailure'],
    ['# none', 'Never'],
  ])('%j leaves the workers of a job that restarts as a whole under %s', (text, restartPolicy) => {
    const options = { pytorchInitContainers: parse(text) };
    const env = annotated(pytorch, { Master: 1, Worker: 1 }, { 'restart-scope': 'job' }, {}, options);
    expect(env.all('pods').map(({ spec }) => spec.restartPolicy)).toEqual(['Never', restartPolicy]);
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
