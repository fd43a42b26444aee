import { expect, test } from '@jest/globals';
import { parseManifests } from './read/parse.ts';
import { validateManifest } from './validate.ts';

const JOB = `apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: j
  annotations:
    muster/stall-timeout: soon
    muster/avoid-node-after: 2
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: two
      template:
        spec:
          containers:
            - name: jax
              imgae: train
`;

const check = (text: string) => parseManifests(Buffer.from(text), 'f').flatMap(validateManifest);

test('locates each error at its key, and a missing field at its parent', () => {
  expect(check(JOB).map(({ line, column, path }) => `${line}:${column} ${path?.split('.').at(-1)}`)).toEqual([
    '6:5 annotations[muster/stall-timeout]',
    '7:5 annotations[muster/avoid-node-after]',
    '11:7 replicas',
    '15:15 image',
    '16:15 imgae',
  ]);
});

test('a mistake in the case of a kind is an error, not another kind', () => {
  expect(check(JOB.replace('JAXJob', 'JaxJob'))[0]).toMatchObject({ line: 2, path: 'kind' });
});

function checkMpiJob(version: string, spec: object = {}, worker: object = {}) {
  const template = { spec: { containers: [{ name: 'mpi', image: 'i' }] } };
  const mpiReplicaSpecs = {
    Launcher: { replicas: 1, template },
    Worker: { replicas: 2, template, ...worker },
  };
  const job = { apiVersion: `kubeflow.org/${version}`, kind: 'MPIJob', metadata: { name: 'pi' } };
  return check(JSON.stringify({ ...job, spec: { mpiReplicaSpecs, ...spec } })).map(
    ({ path, message }) => `${path}: ${message}`,
  );
}

test.each([
  [
    'v1',
    { sshAuthMountPath: '/a' },
    {},
    /^spec.sshAuthMountPath: is a field of MPIJob kubeflow.org\/v2beta1, .*set apiVersion/,
  ],
  ['v2beta1', { cleanPodPolicy: 'All' }, {}, /^spec.cleanPodPolicy: .*move it into spec.runPolicy/],
  ['v2beta1', { mainContainer: 'mpi' }, {}, /^spec.mainContainer: is a field of MPIJob kubeflow.org\/v1, /],
  [
    'v2beta1',
    {},
    { restartPolicy: 'ExitCode' },
    /restartPolicy: .*Never.*only MPIJob kubeflow.org\/v1 has that value$/,
  ],
  [
    'v1',
    { runPolicy: { managedBy: 'kubeflow.org/mpi-operator' } },
    {},
    /only MPIJob kubeflow.org\/v2beta1 has/,
  ],
  [
    'v2',
    { sshAuthMountPath: '/a' },
    {},
    /^apiVersion: must be kubeflow.org\/v2beta1 or kubeflow.org\/v1, not/,
  ],
  ['v2beta1', { launcherCreationPolicy: 'Wait' }, {}, /not "Wait"$/],
  ['v2beta1', { slots: 1 }, {}, /^spec.slots: is not a known field \(/],
  ['v2beta1', {}, { restartPolicy: 'Sometimes' }, /Sometimes"$/],
  ['v2beta1', {}, { replicas: 19_000 }, /a ConfigMap holds .*use fewer workers/],
])('an MPIJob %s with %j and workers with %j has one error', (version, spec, worker, error) => {
  expect(checkMpiJob(version, spec, worker)).toEqual([expect.stringMatching(error)]);
});

test.each([
  [2_000_000_000, 'at most 20000'],
  [10_000, 'set enableDynamicWorker'],
])('refuses a TFJob of %i workers, with the field and the fix', (replicas, words) => {
  const template = { spec: { containers: [{ name: 'tensorflow', image: 'train' }] } };
  const spec = { tfReplicaSpecs: { Worker: { replicas, template } } };
  const job = { apiVersion: 'kubeflow.org/v1', kind: 'TFJob', metadata: { name: 'j' }, spec };
  expect(check(JSON.stringify(job))).toMatchObject([
    { severity: 'error', path: 'spec.tfReplicaSpecs', message: expect.stringContaining(words) },
  ]);
});

test.each([
  [{ workloadRef: { name: 'w' } }, {}, 'warning', 'only if the installed CRD and the cluster have it'],
  [{ nodeSelecter: {} }, {}, 'error', 'did you mean nodeSelector?'],
  [{ vloumes: [] }, {}, 'error', 'did you mean volumes?'],
  [{ hostIpc: true }, {}, 'error', 'did you mean hostIPC?'],
  [{ volumeMounts: [] }, {}, 'error', 'is one of a container; check its indentation'],
  [{}, { runPolicy: { retryStrategy: 'x' } }, 'error', 'the fields here are'],
])('an unknown field in a pod %j or a spec %j has the severity %s', (pod, fields, severity, words) => {
  const template = { spec: { containers: [{ name: 'jax', image: 'train' }], ...pod } };
  const spec = { jaxReplicaSpecs: { Worker: { template } }, ...fields };
  const job = { apiVersion: 'kubeflow.org/v1', kind: 'JAXJob', metadata: { name: 'j' }, spec };
  expect(check(JSON.stringify(job))).toMatchObject([{ severity, message: expect.stringContaining(words) }]);
});

test("an unknown field beside a template's spec is an error, since it would never reach the pod", () => {
  const problems = check(JOB.replace('      template:\n', '      template:\n        kind: Pod\n'));
  expect(problems.filter(({ path }) => path?.endsWith('template.kind'))).toMatchObject([
    { severity: 'error' },
  ]);
});

const jaxJob = (metadata: object, runPolicy: object = {}, podMetadata: object = {}) => {
  const template = { metadata: podMetadata, spec: { containers: [{ name: 'jax', image: 'train' }] } };
  const spec = { runPolicy, jaxReplicaSpecs: { Worker: { template } } };
  return JSON.stringify({
    apiVersion: 'kubeflow.org/v1',
    kind: 'JAXJob',
    metadata: { name: 'j', ...metadata },
    spec,
  });
};

test.each([
  'muster.io/stall-timeout',
  'muster.kubeflow.org/stall-timout',
  'Muster/stallTimeout',
  'muster-stall-timeout',
  'mustre/stall-timeout',
  'stall-timeout',
])('suggests the annotation that %s was meant to be, as a warning', (key) => {
  expect(check(jaxJob({ annotations: { [key]: '5m' } }))).toMatchObject([
    {
      severity: 'warning',
      path: `metadata.annotations[${key}]`,
      message: 'has no effect; did you mean muster/stall-timeout?',
    },
  ]);
});

test.each(['example.com/stall-timeout', 'cluster/services', 'services', 'muster.io/owner'])(
  "leaves another tool's annotation %s alone",
  (key) => expect(check(jaxJob({ annotations: { [key]: 'x' } }))).toEqual([]),
);

test("warns of an annotation that is written as a label, or in a pod's template", () => {
  const keys = { 'muster/stall-timeout': '5m' };
  expect(
    check(jaxJob({ labels: keys }, {}, { annotations: keys })).map(
      ({ severity, path }) => `${severity} ${path}`,
    ),
  ).toEqual([
    'warning metadata.labels[muster/stall-timeout]',
    'warning spec.jaxReplicaSpecs[Worker].template.metadata.annotations[muster/stall-timeout]',
  ]);
});

test.each([
  [{}, {}, 1],
  [{ 'muster/identical-failure-limit': 'off' }, { backoffLimit: null }, 1],
  [{ 'muster/identical-failure-limit': '3' }, {}, 0],
  [{}, { backoffLimit: 0 }, 0],
  [{}, { activeDeadlineSeconds: 60 }, 0],
  [{ 'muster/restart-scope': 'pod' }, {}, 0],
])(
  'whole-job restarts with %j and %j get %i warnings of having no bound',
  (annotations, runPolicy, count) => {
    const problems = check(
      jaxJob({ annotations: { 'muster/restart-scope': 'job', ...annotations } }, runPolicy),
    );
    expect(problems).toMatchObject(
      Array(count).fill({
        severity: 'warning',
        message: expect.stringContaining('restart the job for ever'),
      }),
    );
  },
);

test.each([
  ['loss=\\d+', 1],
  ['step .* loss', 1],
  ['[train] loss=', 0],
])('the progress text %s gets %i warnings of being a regular expression', (text, count) => {
  const problems = check(jaxJob({ annotations: { 'muster/progress-text': text } }));
  expect(problems).toMatchObject(
    Array(count).fill({ severity: 'warning', message: expect.stringContaining('plain text') }),
  );
});

test.each([
  [{ 'muster/restart-strategy': 'inplace' }, 'error', 'must be recreate or in-place'],
  [{ 'muster/restart-grace': '5' }, 'error', 'such as 90s'],
  [{ 'muster/checkpoint-signal': 'SIGKILL' }, 'error', 'SIGUSR1, SIGUSR2'],
  [{ 'muster/checkpoint-signal': 'SIGUSR1' }, 'warning', 'has no effect'],
  [{ 'muster/restart-strategy': 'in-place' }, 'warning', 'has no command'],
  [{ 'muster/restart-strategy': 'in-place' }, 'warning', 'restart the job for ever'],
])('%j gets the %s "%s", at that annotation', (annotations, severity, words) => {
  const path = `metadata.annotations[${Object.keys(annotations)[0]}]`;
  expect(check(jaxJob({ annotations }))).toContainEqual(
    expect.objectContaining({ severity, path, message: expect.stringContaining(words) }),
  );
});
