import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parseManifests } from '../read/parse.ts';
import { renderManifests, type RenderOptions } from './render.ts';

function tfJob(replicas: number, runPolicy = {}) {
  const template = { spec: { containers: [{ name: 'tensorflow', image: 'train' }] } };
  const spec = { runPolicy, tfReplicaSpecs: { Worker: { replicas, template } } };
  return { apiVersion: 'kubeflow.org/v1', kind: 'TFJob', metadata: { name: 'j' }, spec };
}

function render(input: object | string, options?: RenderOptions) {
  const text = typeof input === 'string' ? input : JSON.stringify(input);
  const [{ objects, problems }] = renderManifests(parseManifests(Buffer.from(text), 'f'), options);
  return {
    names: objects.map(({ kind, metadata }) => `${kind}/${metadata?.name}`),
    messages: problems.map(({ message }) => message),
  };
}

test('shows the pods that follow once Volcano has admitted the group', () => {
  expect(render(tfJob(1), { settings: { gangScheduler: 'volcano' } }).names).toEqual([
    'PodGroup/j',
    'Pod/j-worker-0',
    'Service/j-worker-0',
  ]);
});

test('prints manifests, without the fields that an API server adds', () => {
  const [{ objects }] = renderManifests(parseManifests(Buffer.from(JSON.stringify(tfJob(1))), 'f'));
  expect(Object.keys(objects[0])).toEqual(['apiVersion', 'kind', 'metadata', 'spec']);
  for (const field of ['uid', 'resourceVersion', 'generation', 'creationTimestamp'])
    expect(objects[0].metadata).not.toHaveProperty(field);
});

test.each([
  ['scheduling.volcano.sh/v1beta1', [], [expect.stringContaining('PodGroup j already exists')]],
  ['scheduling.x-k8s.io/v1alpha1', ['PodGroup/j', 'Pod/j-worker-0', 'Service/j-worker-0'], []],
])("a PodGroup of %s takes the job's name only in its own API group", (apiVersion, names, messages) => {
  const owner = { apiVersion: 'v1', kind: 'Pod', name: 'other', uid: 'other', controller: true };
  const group = { apiVersion, kind: 'PodGroup', metadata: { name: 'j', ownerReferences: [owner] } };
  expect(render([group, tfJob(1)], { settings: { gangScheduler: 'volcano' } })).toEqual({ names, messages });
});

test('an exported job that has finished renders as a new one', () => {
  const status = { conditions: [{ type: 'Succeeded', status: 'True' }] };
  expect(render({ ...tfJob(2), status })).toEqual(render(tfJob(2)));
});

test('says why a suspended job gets nothing', () => {
  expect(render(tfJob(1, { suspend: true }))).toEqual({
    names: [],
    messages: [expect.stringContaining('suspended')],
  });
});

test('refuses a job whose objects would not fit in memory', () => {
  expect(render(tfJob(3000))).toEqual({ names: [], messages: [expect.stringContaining('more than 64 MiB')] });
});

test.each([
  [2_000_000_000, {}, 'at most 20000'],
  [10_000, {}, 'would make TF_CONFIG'],
  [3000, { settings: { clusterDomain: 'a.long.cluster.example' } }, 'would make TF_CONFIG'],
])('refuses %i workers that the operator would refuse, given %j', (replicas, options, words) => {
  expect(render(tfJob(replicas), options)).toEqual({ names: [], messages: [expect.stringContaining(words)] });
});

test('renders a shuffle service with or without its ConfigMap', () => {
  const text = readFileSync(new URL('../../../../docs/examples/shuffle.yaml', import.meta.url), 'utf8');
  const whole = render(text);
  expect(whole.names).toEqual(
    expect.arrayContaining(['StatefulSet/rss-shuffle-server-demo', 'Deployment/rss-coordinator-demo-0']),
  );
  expect(render(text.split('\n---\n')[1])).toEqual({
    names: whole.names,
    messages: [expect.stringContaining('not in these files')],
  });
});

function mpiJob(spec = {}) {
  const template = { spec: { containers: [{ name: 'mpi', image: 'i' }] } };
  const mpiReplicaSpecs = { Launcher: { template }, Worker: { replicas: 1, template } };
  return {
    apiVersion: 'kubeflow.org/v2beta1',
    kind: 'MPIJob',
    metadata: { name: 'j' },
    spec: { mpiReplicaSpecs, ...spec },
  };
}
const MPI_CHILDREN = ['Service/j', 'ConfigMap/j-config', 'Secret/j-ssh', 'Pod/j-worker-0', 'Job/j-launcher'];
const NO_KEYS = expect.stringContaining('Secret j-ssh is shown with no keys');

test.each([
  [{}, MPI_CHILDREN, [NO_KEYS]],
  [{ runPolicy: { managedBy: 'kubeflow.org/mpi-operator' } }, MPI_CHILDREN, [NO_KEYS]],
  [
    { launcherCreationPolicy: 'WaitForWorkersReady' },
    MPI_CHILDREN,
    [NO_KEYS, 'Job j-launcher is created only once every worker is ready'],
  ],
  [
    { runPolicy: { suspend: true } },
    MPI_CHILDREN.slice(0, 3),
    ['it is suspended, so no pod is created until it is resumed', NO_KEYS],
  ],
  [{ runPolicy: { managedBy: 'kueue.x-k8s.io/multikueue' } }, [], [expect.stringContaining('managed by')]],
])('shows the children of an MPIJob v2beta1 with %j', (spec, names, messages) => {
  expect(render(mpiJob(spec))).toEqual({ names, messages });
});

function inPlaceJob(annotations: object, container: object = { command: ['train'] }) {
  const job = tfJob(1, { backoffLimit: 3 });
  Object.assign(job.spec.tfReplicaSpecs.Worker.template.spec.containers[0], container);
  return { ...job, metadata: { name: 'j', annotations } };
}
const IN_PLACE = { 'muster/restart-strategy': 'in-place' };
const SIGNAL = { 'muster/checkpoint-signal': 'USR1' };
const inPlaceByDefault = {
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name: 'default', annotations: IN_PLACE },
};

test.each([
  [[inPlaceJob({ ...IN_PLACE, ...SIGNAL })], undefined],
  [[inPlaceByDefault, inPlaceJob(SIGNAL)], undefined],
  [[inPlaceJob(SIGNAL)], 'has no effect without muster/restart-strategy: in-place'],
  [[inPlaceJob(IN_PLACE, {})], 'has no command'],
  [[inPlaceByDefault, inPlaceJob({}, {})], 'has no command'],
])('warns once of a restart in place that will not be as asked (%#)', (input, words) => {
  expect(render(input).messages).toEqual(words ? [expect.stringContaining(words)] : []);
});
