import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from '@jest/globals';
import { MPIJob, MPIJobV2beta1 } from '@muster/crd-schema';
import { standInFor } from '@muster/local-cluster';
import { parse } from 'yaml';
import { requireRuntimes } from '../target/trainjobs.ts';
import { readManifest } from './manifest.ts';

const JOB = `apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: j
spec:
  jaxReplicaSpecs:
    Worker:
      template:
        spec:
          containers:
            - name: jax
              image: busybox
              args:
                - |
                  echo é
`;
const job = parse(JOB) as object;
const CONFIG_MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: c }\n';

const folder = mkdtempSync(join(tmpdir(), 'manifests-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(content: string | Buffer) {
  writeFileSync(join(folder, 'job.yaml'), content);
  return readManifest(join(folder, 'job.yaml'), 'job.yaml');
}

test.each([
  ['CRLF and a byte-order mark', `\ufeff${JOB.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${JOB}`, 'utf16le')],
  ['empty documents', `---\n# nothing\n---\n${JOB}---\n`],
  ['JSON indented with tabs', JSON.stringify(job, null, '\t')],
  ['a JSON array', JSON.stringify([job])],
  ['a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [job] })],
  [
    'an export with a status',
    `${JOB.replace('name: j\n', 'name: j\n  uid: old\n')}status: { conditions: [] }\n`,
  ],
])('reads the same job from %s', (_, content) => expect(read(content).objects).toEqual([job]));

test('keeps the other objects, and lists the images', () => {
  expect(read(`${CONFIG_MAP}---\n${JOB}`)).toMatchObject({
    objects: [{ kind: 'ConfigMap' }, job],
    jobs: [{ job }],
    images: ['busybox'],
  });
});

test('reads bare words and numbers as kubectl does', () => {
  const [object] = read(`${CONFIG_MAP}data: [yes, off, 0755, "no", 1:30, 2024-01-02]\n---\n${JOB}`).objects;
  expect(object).toMatchObject({ data: [true, false, 0o755, 'no', '1:30', '2024-01-02'] });
});

test.each([
  ['an empty file', '', 'this file is empty'],
  ['a file with no job', CONFIG_MAP, 'has only v1 ConfigMap'],
  ['another version', JOB.replace('/v1', '/v2beta1'), 'has only kubeflow.org/v2beta1 JAXJob'],
  ['prose', 'hello', 'line 1: this is not a Kubernetes object'],
  ['broken YAML', JOB.replace('  name: j', '\tname: j'), 'line 4'],
  ['an unknown alias', `${JOB}other: *nothing\n`, 'nothing'],
  ['another encoding', Buffer.from(JOB, 'latin1'), 'save it as UTF-8'],
  ['a job without a name', JOB.replace('name: j\n', 'labels: {}\n'), 'needs a metadata.name'],
  ['a misspelt field', JOB.replace('image:', 'imgae:'), 'containers[0].imgae'],
])('refuses %s in one line', (_, content, cause) => {
  expect(() => read(content)).toThrow(cause);
  expect(() => read(content)).toThrow(/^job\.yaml: .*$/);
});

test('refuses a file with both versions of MPIJob, and reads each alone as its own version', () => {
  const launcher = { template: { spec: { containers: [{ name: 'mpi', image: 'busybox' }] } } };
  const [v1, v2beta1] = ['v1', 'v2beta1'].map((version) => ({
    apiVersion: `kubeflow.org/${version}`,
    kind: 'MPIJob',
    metadata: { name: version },
    spec: { mpiReplicaSpecs: { Launcher: launcher } },
  }));
  expect(read(JSON.stringify(v1)).jobs[0]?.kind).toBe(MPIJob);
  expect(read(JSON.stringify(v2beta1)).jobs[0]?.kind).toBe(MPIJobV2beta1);
  expect(() => read(JSON.stringify([v1, v2beta1]))).toThrow('run each version from a file of its own');
});

const trainJob = (name: string, trainer = {}) =>
  JSON.stringify({
    apiVersion: 'trainer.kubeflow.org/v1alpha1',
    kind: 'TrainJob',
    metadata: { name: 't' },
    spec: { runtimeRef: { name }, trainer },
  });

test("a TrainJob has the images of the chart's runtime, unless it names its own", () => {
  expect(read(trainJob('torch-distributed')).images).toEqual([expect.stringMatching(/^pytorch\/pytorch:/)]);
  expect(read(trainJob('torch-distributed', { image: 'busybox' })).images).toEqual(['busybox']);
});

test('a TrainJob is checked against its runtime, which only the local cluster must have', () => {
  expect(() => read(trainJob('torch-distributed', { env: [{ name: 'PET_NNODES' }] }))).toThrow(
    'spec.trainer.env',
  );
  const manifest = read(trainJob('elsewhere'));
  expect(() => requireRuntimes(manifest)).toThrow('spec.runtimeRef');
});

test('names a missing file', () => {
  expect(() => readManifest(join(folder, 'absent.yaml'), 'absent.yaml')).toThrow(
    'absent.yaml: there is no such file',
  );
});

const examples = fileURLToPath(new URL('../../../../docs/examples/', import.meta.url));
test.each(
  readdirSync(examples).filter((name) => /^(pytorch|jax|tensorflow|xgboost|mpi).*\.yaml$/.test(name)),
)('the example %s is valid, and the local node has its image', (name) =>
  expect(readManifest(join(examples, name)).images.map(standInFor)).toEqual([expect.anything()]),
);

test.each(readdirSync(examples).filter((name) => /^trainjob.*\.yaml$/.test(name)))(
  'the example %s is valid, and the local node has its runtime and its images',
  (name) => {
    const { images } = readManifest(join(examples, name));
    expect(images).not.toEqual([]);
    expect(images.filter((image) => !standInFor(image))).toEqual([]);
  },
);
