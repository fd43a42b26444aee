import { expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { muster } from '../run.fixture.ts';

const CONFIG_MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: c }\ndata: { a: "no" }\n---\n';
const JOB = `apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: { name: j }
spec:
  jaxReplicaSpecs:
    Worker:
      restartPolicy: Always
      template: { spec: { containers: [{ name: jax, image: train, args: ["a\\e[2J\\n\\n", "1e3"] }] } }
`;
const convert = (stdin: string) => muster(['convert', '-f', '-'], { stdin });

test('convert prints the objects on stdout, and what differs on stderr, with no kubeconfig', async () => {
  const { code, out, err } = await convert(CONFIG_MAP + JOB);
  expect(code).toBe(0);
  expect(parseAllDocuments(out, { version: '1.1' }).map((each) => each.toJS())).toMatchObject([
    { kind: 'ConfigMap', data: { a: 'no' } },
    {
      kind: 'TrainJob',
      spec: { runtimeRef: { name: 'jax-distributed' }, trainer: { args: ['a\x1b[2J\n\n', '1e3'] } },
    },
  ]);
  expect(err).toMatch(
    /^JAXJob j:\n {2}It becomes a TrainJob on the ClusterTrainingRuntime jax-distributed\.\n/,
  );
  expect(err).toContain(
    '<stdin>:12:7: warning: JAXJob j: spec.jaxReplicaSpecs[Worker].restartPolicy: becomes OnFailure',
  );
});

test.each([
  ['an invalid job', JOB.replace('Always', 'Sometimes'), 2, '<stdin>:7:7: error'],
  [
    'two jobs with one name',
    `${JOB}---\n${JOB.replace('JAXJob', 'PyTorchJob').replaceAll('jax', 'pytorch')}`,
    2,
    'rename one',
  ],
  [
    'another kind of job',
    JOB.replace('JAXJob', 'TFJob').replace('jaxR', 'tfR').replace('jax', 'tensorflow'),
    1,
    'no PyTorchJob, JAXJob or XGBoostJob',
  ],
])('convert prints no object for %s', async (_, stdin, code, message) => {
  expect(await convert(stdin)).toEqual({ code, out: '', err: expect.stringContaining(message) });
});
