import { expect, test } from '@jest/globals';
import { muster } from '../run.fixture.ts';

const namespace = (...annotations: string[]) =>
  `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: lab\n  annotations:\n${annotations.map((each) => `    ${each}\n`).join('')}`;
const JOB = `---
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: {name: j, namespace: lab, annotations: {muster/restart-scope: job}}
spec: {jaxReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: jax, image: i}]}}}}}
`;
const run = (line: string, stdin: string) => muster([...line.split(' '), '-f', '-'], { stdin });

test("validate checks a Namespace's defaults, and says where each mistake is", async () => {
  const { out, code } = await run(
    'validate',
    namespace(
      'muster/stall-timeout: 30min',
      'muster/backoff-limit: 3',
      'muster/ttl: 1h',
      'muster.io/active-deadline: 1h',
      'team: a',
    ),
  );
  expect(out.split('\n')).toEqual([
    expect.stringMatching(/:6:\d+: error: Namespace lab: .*stall-timeout\]: must be off or a duration/),
    expect.stringMatching(/:7:\d+: error: .*put it in quotes/),
    expect.stringMatching(/:8:\d+: error: .*not a known annotation.*muster\/ttl-after-finished/),
    expect.stringMatching(/:9:\d+: warning: .*did you mean muster\/active-deadline/),
    'Checked 1 object: 3 errors, 1 warning.',
    '',
  ]);
  expect(code).toBe(2);
});

test.each([
  ['', 'team: a', true],
  ['', 'muster/backoff-limit: "3"', false],
  [' --job-default active-deadline=24h', 'team: a', false],
  [' --job-default backoff-limit=3', 'muster/backoff-limit: "off"', true],
])(
  'with the flags "%s" and %s on the Namespace, a warning of endless restarts is %s',
  async (flags, annotation, warns) => {
    const stdin = namespace(annotation) + JOB;
    expect((await run(`validate${flags}`, stdin)).out.includes('for ever')).toBe(warns);
    expect((await run(`render${flags}`, stdin)).err.includes('for ever')).toBe(warns);
  },
);

test("render gives a job its Namespace's defaults before the installation's", async () => {
  const services = async (stdin: string) =>
    (await run('render --job-default services=per-replica', stdin)).out.match(/^kind: Service$/gm)?.length;
  expect(await services(JOB)).toBe(2);
  expect(await services(namespace('muster/services: per-job') + JOB)).toBe(1);
});
