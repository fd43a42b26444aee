import { expect, test } from '@jest/globals';
import { applyDefaults } from '../training/defaults.ts';
import { jobSettings } from '../training/job-settings.ts';
import { PyTorchJob } from '../training/kinds/pytorch.ts';
import { readTrainingAnnotations } from './training-policy.ts';
import {
  formatWrapperInstruction,
  readWrapperInstruction,
  WRAPPER_ANNOTATION,
} from './wrapper-instruction.ts';

const IN_PLACE = { 'muster/restart-strategy': 'in-place' };
const POD_SCOPE = { 'muster/restart-scope': 'pod' };

test.each([
  [{ 'muster/restart-strategy': 'InPlace' }, 'must be recreate or in-place, not "InPlace"'],
  [
    { 'muster/checkpoint-signal': 'SIGKILL' },
    'must be off, SIGUSR1, SIGUSR2, SIGTERM, SIGINT, SIGHUP or SIGQUIT, not "SIGKILL"',
  ],
  [{ 'muster/restart-grace': '0s' }, 'a duration above zero'],
  [{ ...IN_PLACE, ...POD_SCOPE }, 'remove muster/restart-scope, or set it to job'],
])('%j is refused with the fix', (annotations, message) => {
  expect(readTrainingAnnotations(annotations).problems).toEqual([
    expect.objectContaining({
      path: `metadata.annotations[${Object.keys(annotations)[0]}]`,
      message: expect.stringContaining(message),
    }),
  ]);
});

test.each([
  ['in-place implies a whole-job restart', IN_PLACE, {}, {}, ['in-place', 'job', undefined]],
  ["a job's in-place overrides a default scope", IN_PLACE, POD_SCOPE, {}, ['in-place', 'job', 'SetByJob']],
  ['in-place can be a default', {}, IN_PLACE, {}, ['in-place', 'job', undefined]],
  ["a job's scope overrides that default", POD_SCOPE, IN_PLACE, {}, [undefined, 'pod', 'SetByJob']],
  [
    'that default spares an elastic job',
    {},
    IN_PLACE,
    { elasticPolicy: { minReplicas: 1 } },
    [undefined, 'pod', 'Elastic'],
  ],
])('%s', (_, annotations, namespace, spec, expected) => {
  const job = applyDefaults(PyTorchJob, {
    spec: { pytorchReplicaSpecs: { Worker: { template: {} } }, ...spec },
  });
  const { policy, defaults } = jobSettings(PyTorchJob, { ...job, annotations }, { namespace });
  expect([policy.restartStrategy, policy.restartScope, defaults[0]?.unusedBecause]).toEqual(expected);
});

test('an instruction has one text, and anything else is no instruction', () => {
  const read = (text) => readWrapperInstruction({ [WRAPPER_ANNOTATION]: text });
  const text = formatWrapperInstruction({ stop: true, checkpointSignal: undefined, attempt: 2 });
  expect(text).toBe('{"attempt":2,"stop":true}');
  expect(read(text)).toEqual({ attempt: 2, stop: true });
  expect(['', '{', 'null', '{"attempt":0}'].map(read)).toEqual([undefined, undefined, undefined, undefined]);
});
