import { describe, expect, test } from '@jest/globals';
import { formatProblem } from './problem.ts';
import { parseManifests } from './read/parse.ts';
import { renderManifests } from './render/render.ts';
import { unservedWarnings } from './served.ts';
import { runtimesIn } from './trainjob.ts';
import { validateFor } from './validate.ts';

const JOB = `apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: { name: j }
spec:
  runtimeRef: { name: r }
  trainer: { numNodes: 2 }
---
`;

const step = (name: string, label: string, more = '') => `
        - name: ${name}
          ${more}
          template:
            metadata: { labels: { ${label && `trainer.kubeflow.org/trainjob-ancestor-step: ${label}`} } }
            spec: { template: { spec: { containers: [{ name: ${label.endsWith('initializer') ? label : 'node'}, image: i }] } } }`;

const runtime = (policy: string, ...steps: string[]) => `apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: { name: r }
spec:
  mlPolicy: { ${policy}: {} }
  template:
    spec:
      replicatedJobs:${steps.join('')}
---
`;

const TORCH = runtime('torch', step('node', 'trainer'));
const parse = (text: string) => parseManifests(Buffer.from(text), 'f');

function validate(text: string, destination = {}): string[] {
  const manifests = parse(text);
  return manifests
    .flatMap((each) => [
      ...validateFor({ runtimes: runtimesIn(manifests), ...destination }, each),
      ...unservedWarnings(each),
    ])
    .map(formatProblem);
}

function render(text: string, options = {}) {
  const [{ objects, problems }] = renderManifests(parse(text), options);
  return {
    objects,
    names: objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`),
    messages: problems.map(({ message }) => message),
  };
}

describe('validate', () => {
  const RESERVED = JOB.replace('numNodes: 2', 'env: [{ name: PET_NNODES, value: "1" }]');

  test('checks a job against the runtime beside it', () => {
    expect(validate(JOB + TORCH)).toEqual([]);
    expect(validate(RESERVED + TORCH)).toEqual([
      expect.stringMatching(/^f:6:\d+: error: TrainJob j: spec\.trainer\.env/),
    ]);
  });

  test('says what it could not check without the runtime, unless that is known not to exist', () => {
    expect(validate(RESERVED)).toEqual([
      expect.stringMatching(/^f:5:\d+: warning: .*ClusterTrainingRuntime r is not in these files.*--served/),
    ]);
    expect(validate(JOB, { absentRuntime: 'missing' })).toEqual([
      expect.stringMatching(/error: .*there is no ClusterTrainingRuntime/),
    ]);
  });

  test("takes a TrainingRuntime only from the job's namespace", () => {
    const job = JOB.replace('{ name: r }', '{ name: r, kind: TrainingRuntime }');
    const own = TORCH.replace('ClusterTrainingRuntime', 'TrainingRuntime').replace(
      '{ name: r }',
      '{ name: r, namespace: a }',
    );
    expect(validate(job + own, { namespace: 'a' })).toEqual([]);
    expect(validate(job + own + TORCH, { namespace: 'b' })).toEqual([
      expect.stringContaining('is not in these files'),
    ]);
  });

  test("places a runtime's error in the runtime, and tells its job", () => {
    expect(validate(JOB + TORCH.replace('torch: {}', 'flux: {}'))).toEqual([
      expect.stringMatching(/^f:5:\d+: error: TrainJob j: .*ClusterTrainingRuntime r is invalid/),
      expect.stringMatching(/^f:12:\d+: error: ClusterTrainingRuntime r: spec\.mlPolicy\.flux/),
    ]);
  });

  test('warns of an annotation that is misspelt or misplaced, and of a restart in place that cannot be', () => {
    const job = JOB.replace(
      'name: j',
      'name: j, annotations: { muster/restart-strategy: in-place, muster.io/backoff-limit: "1" }',
    );
    const misplaced = TORCH.replace(
      '  template:\n',
      '  template:\n    metadata: { annotations: { muster/stall-timeout: 5m } }\n',
    );
    expect(validate(job + misplaced)).toEqual([
      expect.stringMatching(/warning: .*restart-strategy.*command/),
      expect.stringMatching(/warning: .*did you mean muster\/backoff-limit/),
      expect.stringMatching(/warning: ClusterTrainingRuntime r: .*have no effect here/),
    ]);
  });

  test("refuses a runtime's name that the API server would", () => {
    expect(validate(TORCH.replace('name: r', 'name: llama3.2-1b'))).toEqual([]);
    expect(validate(TORCH.replace('name: r', 'name: Llama_3'))).toEqual([
      expect.stringContaining('metadata.name: must be'),
    ]);
  });

  test('refuses a job that is too large', () => {
    const large = JOB.replace('numNodes: 2', `numNodes: 2, args: [${Array(3).fill('a'.repeat(600_000))}]`);
    expect(validate(large + TORCH)).toEqual([expect.stringContaining('error: TrainJob j: spec.trainer')]);
  });

  test.each([
    'spec: 1',
    'spec: { runtimeRef: r }',
    'spec: { runtimeRef: { name: [r] } }',
    'spec: { runtimeRef: { name: r }, runtimePatches: [1] }',
  ])('gives an error for %s', (spec) => {
    expect(validate(`${JOB.replace(/spec:[^]*/, spec)}\n---\n${TORCH}`)[0]).toContain(
      'error: TrainJob j: spec',
    );
  });
});

describe('render', () => {
  test("gives every step's pods, and says which come later", () => {
    const steps = [
      step('dataset-initializer', 'dataset-initializer'),
      step('node', '', 'dependsOn: [{ name: dataset-initializer, status: Complete }]'),
      step('launcher', 'trainer', 'dependsOn: [{ name: node, status: Ready }]'),
    ];
    const { names, messages } = render(JOB + runtime('mpi', ...steps));
    expect(names.filter((name) => name.startsWith('Pod/'))).toEqual([
      'Pod/j-dataset-initializer-0-0',
      'Pod/j-node-0-0',
      'Pod/j-node-0-1',
      'Pod/j-launcher-0-0',
    ]);
    expect(names.filter((name) => !name.startsWith('Pod/')).sort()).toEqual([
      'ConfigMap/j-mpi-hostfile',
      'ConfigMap/j-runtime-snapshot',
      'Secret/j-mpi-ssh-auth',
      'Service/j',
    ]);
    expect(messages).toEqual([
      expect.stringContaining('Secret j-mpi-ssh-auth is shown with no keys'),
      'the node pods are created only once dataset-initializer is complete',
      'the launcher pods are created only once node is ready',
    ]);
  });

  test("applies the runtime's defaults before the namespace's", () => {
    const job = JOB.replace('numNodes: 2', 'command: [train]');
    const namespace =
      'apiVersion: v1\nkind: Namespace\nmetadata: { name: default, annotations: { muster/restart-strategy: recreate } }\n';
    const inPlace = TORCH.replace(
      '{ name: r }',
      '{ name: r, annotations: { muster/restart-strategy: in-place } }',
    );
    const initContainersOn = (text: string) =>
      render(job + text + namespace, { settings: { restartWrapperImage: 'wrapper' } }).objects.at(-1).spec
        .initContainers;
    expect(initContainersOn(inPlace)).toMatchObject([{ image: 'wrapper' }]);
    expect(initContainersOn(TORCH)).toBeUndefined();
  });

  test('says how to give it the runtime', () => {
    expect(render(JOB)).toMatchObject({
      names: [],
      messages: [expect.stringContaining('kubectl get clustertrainingruntime r -o yaml')],
    });
  });

  test('says why a suspended job gets no pod', () => {
    const { names, messages } = render(JOB.replace('spec:', 'spec:\n  suspend: true') + TORCH);
    expect(names.join()).not.toContain('Pod/');
    expect(messages).toEqual([expect.stringContaining('suspended, so no pod')]);
  });
});
