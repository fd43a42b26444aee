import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { muster } from '../run.fixture.ts';

const JOB = `apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: { name: j }
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - { name: jax, image: train, args: ["a\\e[2J\\n\\n", "no", "0o17", "1e3"] }
`;

test('validate accepts a valid job with no kubeconfig', async () => {
  expect(await muster(['validate', '-f', '-'], { stdin: JOB })).toEqual({
    code: 0,
    out: 'Checked 1 object: 0 errors, 0 warnings.\n',
    err: '',
  });
});

test('validate gives the line and column of an error, and keeps control characters from the terminal', async () => {
  const { code, out } = await muster(['validate', '-f', '-'], { stdin: `${JOB}"\\e[2Jx\\ny": 1\n` });
  expect(code).toBe(2);
  expect(out).toMatch(/^<stdin>:\d+:1: error: JAXJob j: x y: is not a known field/);
});

test('validate goes on past a file that is missing', async () => {
  const { code, out } = await muster(['validate', '-f', 'absent.yaml', '-f', '-'], { stdin: JOB });
  expect([code, out]).toEqual([
    1,
    'absent.yaml: error: there is no such file\nChecked 1 object: 1 error, 0 warnings.\n',
  ]);
});

test('input with nothing to check is an error', async () => {
  const { code, err } = await muster(['validate', '-f', '-'], { stdin: JOB.replace('JAXJob', 'JaxJobs') });
  expect([code, err]).toEqual([1, expect.stringContaining('found only kubeflow.org/v1 JaxJobs')]);
});

test('render prints the same objects as YAML and as JSON', async () => {
  const yaml = await muster(['render', '-f', '-', '-n', 'team'], { stdin: JOB });
  const { items } = JSON.parse((await muster(['render', '-f-', '-nteam', '-ojson'], { stdin: JOB })).out);
  expect(parseAllDocuments(yaml.out, { version: '1.1' }).map((each) => each.toJS())).toEqual(items);
  expect(items).toHaveLength(4);
  expect(items[0]).toMatchObject({ kind: 'Pod', metadata: { namespace: 'team', name: 'j-worker-0' } });
  expect(yaml.out).not.toContain('\x1b');
});

test('render prints no object for an invalid job', async () => {
  const result = await muster(['render', '-f', '-'], { stdin: JOB.replace('replicas: 2', 'replicas: -1') });
  expect(result).toMatchObject({ code: 2, out: '', err: expect.stringContaining('<stdin>:7:7: error') });
});

test("render refuses a bad default in the operator's words", async () => {
  const result = await muster(['render', '-f', '-', '--job-default', 'services=x'], { stdin: JOB });
  expect(result).toMatchObject({ code: 1, out: '', err: expect.stringContaining('per-job') });
});

test.each(['validate', 'render'])(
  '%s refuses a mount with no volume, and with --lenient only warns',
  async (command) => {
    const stdin = JOB.replace(
      'image: train',
      'image: train, volumeMounts: [{ name: data, mountPath: /data }]',
    );
    const [strict, lenient] = await Promise.all(
      [[], ['--lenient']].map((flags) => muster([command, '-f', '-', ...flags], { stdin })),
    );
    expect([strict.code, strict.out + strict.err]).toEqual([
      2,
      expect.stringMatching(/11:\d+: error: .*there is no volume "data"/),
    ]);
    expect([lenient.code, lenient.out + lenient.err]).toEqual([
      0,
      expect.stringMatching(/warning: .*there is no volume "data"/),
    ]);
  },
);

test('render passes a newer field of the template on to the pod, with a warning', async () => {
  const stdin = JOB.replace(
    '          containers:',
    '          workloadRef: { name: w }\n          containers:',
  );
  const { code, out, err } = await muster(['render', '-f', '-', '-o', 'json'], { stdin });
  expect([code, err]).toEqual([
    0,
    expect.stringMatching(/warning: .*workloadRef: is not a known field in Kubernetes/),
  ]);
  const pods = JSON.parse(out).items.filter(({ kind }) => kind === 'Pod');
  expect(pods.map(({ spec }) => spec.workloadRef)).toEqual([{ name: 'w' }, { name: 'w' }]);
});

const UNSERVED_JOB = 'apiVersion: trainer.kubeflow.org/v1alpha1\nkind: OptimizationJob\n';

test('validate says what is served, for a kind or a version that is not', async () => {
  const validate = (stdin: string) => muster(['validate', '-f', '-'], { stdin });
  const served = expect.stringMatching(
    /serves TFJob, .*MPIJob.* in kubeflow.org\/v1, and MPIJob in kubeflow.org\/v2beta1, and RemoteShuffleService in/,
  );
  expect(await validate(UNSERVED_JOB)).toMatchObject({ code: 1, err: served });
  expect(await validate(`${JOB}---\n${UNSERVED_JOB}`)).toMatchObject({ code: 0, out: served });
  expect(await validate(JOB.replace('/v1', '/v1beta1'))).toMatchObject({
    code: 2,
    out: expect.stringContaining('apiVersion: must be kubeflow.org/v1'),
  });
  expect((await validate(`${JOB}---\napiVersion: kubeflow.org/v1\nkind: Notebook\n`)).out).toContain(
    '0 warnings',
  );
});

test('validate exits with 0 for a near-miss key and for restarts with no bound', async () => {
  const stdin = JOB.replace(
    'name: j',
    'name: j, annotations: { muster.io/stall-timeout: 5m, muster/restart-scope: job }',
  );
  expect(await muster(['validate', '-f', '-'], { stdin })).toMatchObject({
    code: 0,
    out: expect.stringContaining('0 errors, 2 warnings'),
  });
});

test('validate skips the files of a folder that are no manifests, but not a broken job or a file that is named', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'validate-'));
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);
  const validate = (path: string) => muster(['validate', '-f', path]);
  try {
    write('job.yaml', JOB);
    write('Chart.yaml', 'apiVersion: v2\nname: jobs\n');
    write('tsconfig.json', '{\n  // A comment: with "quotes"\n  "include": ["."]\n}');
    expect(await validate(folder)).toMatchObject({
      code: 0,
      out: expect.stringMatching(/Skipped what is no manifest: .*Chart.yaml and .*tsconfig.json/),
    });
    expect((await validate(join(folder, 'Chart.yaml'))).code).toBe(2);
    for (const broken of [JOB.replace('kind: JAXJob\n', ''), JOB.replace(/^.*\n/, ''), `${JOB}  - [`]) {
      write('broken.yaml', broken);
      expect(await validate(folder)).toMatchObject({ code: 2, out: expect.stringContaining('broken.yaml:') });
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
});

test.each([
  ['', 11, 'v1'],
  ['--no-trainjob', 8, 'v1'],
  ['--mpi-job-version v2beta1', 11, 'v2beta1'],
  ['mpijob.v2beta1', 1, 'v2beta1'],
  ['mpijobs.v1.kubeflow.org --mpi-job-version v2beta1', 1, 'v1'],
  ['tfjob mpijob --mpi-job-version v2beta1', 2, 'v2beta1'],
])('crds %s prints %i, with MPIJob %s', async (line, count, version) => {
  const crds = (await muster(['crds', ...line.split(' ').filter(Boolean)])).out.split(/^---\n/m).slice(1);
  expect(crds).toHaveLength(count);
  expect(crds.find((crd) => crd.includes('name: mpijobs.kubeflow.org'))).toMatch(
    new RegExp(`name: ${version}\n`),
  );
});

test("crds prints Trainer's kinds unless it is told not to", async () => {
  const printed = async (...args: string[]) =>
    [...(await muster(['crds', ...args])).out.matchAll(/^ {2}name: (\w+)\.trainer\.kubeflow\.org$/gm)].map(
      ([, plural]) => plural,
    );
  expect(await printed('--no-trainjob')).toEqual([]);
  expect(await printed()).toEqual(['trainjobs', 'trainingruntimes', 'clustertrainingruntimes']);
  expect(await printed('tfjob', 'TrainingRuntime')).toEqual(['trainingruntimes']);
  expect((await muster(['crds'])).err).toContain('Do not replace them while Trainer runs');
});

test('crds refuses two CRDs of one name', async () => {
  expect(await muster(['crds', 'mpijob', 'mpijob.v2beta1'])).toMatchObject({ code: 1, out: '' });
});
