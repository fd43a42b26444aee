import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { JAXJob } from '../training/kinds/jax.ts';
import { validateJob } from '../training/validate-job.ts';
import { DEFAULT_POLICY, readTrainingAnnotations, TrainingAnnotation } from './training-policy.ts';

const rulesOf = (text) => readTrainingAnnotations({ 'muster/failure-rules': text });

test('with no annotation every policy is off', () => {
  expect(readTrainingAnnotations({ other: 'x', 'muster/record': '{}' })).toEqual({
    policy: DEFAULT_POLICY,
    problems: [],
  });
});

test('a job can turn a default off, and a bad value leaves the default in force', () => {
  const defaults = { ...DEFAULT_POLICY, stallTimeoutMs: 1, avoidNodeAfter: 2 };
  const { policy, problems } = readTrainingAnnotations(
    { 'muster/stall-timeout': 'off', 'muster/avoid-node-after': '0', 'muster/startup-deadline': '1h30m' },
    { defaults },
  );
  expect(policy).toMatchObject({
    stallTimeoutMs: undefined,
    avoidNodeAfter: 2,
    startupDeadlineMs: 5_400_000,
  });
  expect(problems).toEqual([
    {
      type: 'Invalid',
      path: 'metadata.annotations[muster/avoid-node-after]',
      message: 'must be off or a whole number from 1, not "0"',
    },
  ]);
});

test('rules read the same in YAML and JSON', () => {
  const expected = [
    {
      action: 'Fail',
      exitCodes: [
        [1, 1],
        [128, 255],
      ],
      replicaTypes: ['worker'],
    },
  ];
  expect(
    rulesOf('- action: Fail\r\n  exitCodes: [1, 128-255]\r\n  replicaTypes: [Worker]').policy.failureRules,
  ).toEqual(expected);
  expect(
    rulesOf('[{"action":"Fail","exitCodes":["1","128-255"],"replicaTypes":["worker"]}]').policy.failureRules,
  ).toEqual(expected);
});

test.each([
  ['action: Fail', 'it is no list'],
  ['- action: fail', 'in rule 1, action must be Fail, Restart or RestartFree'],
  ['- {action: Fail}\n- {action: Fail, exitCode: 1}', 'in rule 2, Unrecognized key: "exitCode"'],
  ['- {action: Fail, exitCodes: [9-1]}', 'exitCodes must be a code such as 137'],
  ['- {action: Fail, exitCodes: []}', 'must not be empty'],
  ['- {action: Fail, reasons: [OOM]}', 'reasons must be Error, OOMKilled'],
  ['- [', 'must be a YAML or JSON list'],
  [' '.repeat(20_000), 'longer than'],
])('bad rules are refused whole, saying where (%#)', (text, message) => {
  expect(rulesOf(text)).toMatchObject({
    policy: { failureRules: [] },
    problems: [{ message: expect.stringContaining(message) }],
  });
});

test('a job with an old bad annotation can still be edited, but not given a new one', () => {
  const job = (annotations) => ({
    apiVersion: 'kubeflow.org/v1',
    kind: 'JAXJob',
    metadata: { name: 'j', annotations },
    spec: {
      jaxReplicaSpecs: { Worker: { template: { spec: { containers: [{ name: 'jax', image: 'x' }] } } } },
    },
  });
  const previous = job({ 'muster/services': 'one' });
  const paths = (annotations) =>
    validateJob(JAXJob, job(annotations), { previous }).errors.map(({ path }) => path);
  expect([paths({ 'muster/services': 'one' }), paths({ 'muster/services': 'two' })]).toEqual([
    [],
    ['metadata.annotations[muster/services]'],
  ]);
});

test('no text makes it throw', () => {
  const annotations = fc.dictionary(
    fc.constantFrom(...Object.values(TrainingAnnotation)),
    fc.oneof(fc.string(), fc.json()),
  );
  fc.assert(
    fc.property(annotations, (each) => Array.isArray(readTrainingAnnotations(each).problems)),
    { seed: 1, numRuns: 300 },
  );
});
