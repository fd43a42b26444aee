import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, jest, test } from '@jest/globals';
import { parseFlags } from '@muster/controller-runtime';
import { setUpTraining, trainingFlags } from './flags.ts';

const folder = mkdtempSync(join(tmpdir(), 'muster-flags-'));
afterAll(() => rmSync(folder, { recursive: true }));

const log = { warn: jest.fn() };
const setUp = (argv, env = {}) =>
  setUpTraining(parseFlags(trainingFlags, argv).values, { env, log, ownNamespace: undefined });

test('by default all seven kinds run, each only if it is installed, with no election', () => {
  const { controllers, election, namespace } = setUp([]);
  // MPIJob has a controller for each of its two versions.
  expect(controllers.map(({ optional }) => optional)).toEqual([...Array(8).fill(true), undefined]);
  expect([election, namespace]).toEqual([undefined, undefined]);
});

test('a kind that is asked for must be installed, and only its pods are watched', () => {
  const { controllers } = setUp(['--enable-scheme=pytorchjob', '-enable-scheme', 'MPIJOB']);
  expect(controllers.map(({ name, optional }) => [name, optional])).toEqual([
    ['pytorchjob-controller', false],
    ['mpijob-controller', false],
    ['mpi-job-controller', false],
    ['namespace-defaults-controller', undefined],
  ]);
  expect(controllers[0].watches[0].labelSelector).toBe(
    'training.kubeflow.org/operator-name in (pytorchjob-controller,mpijob-controller)',
  );
  expect(controllers[0].watches[0]).toBe(controllers[1].watches[0]);
});

test('the namespace flag wins over the environment', () => {
  const env = { KUBEFLOW_NAMESPACE: 'a' };
  expect([
    setUp([], env).namespace,
    setUp(['--namespace=b'], env).namespace,
    setUp(['--namespace='], env).namespace,
  ]).toEqual(['a', 'b', undefined]);
});

test("the Lease has the name that Kubeflow's operator uses, in the operator's own namespace", () => {
  expect(setUp(['--leader-elect']).election).toMatchObject({
    namespace: 'kubeflow',
    name: '1ca428e5.training-operator.kubeflow.org',
  });
  expect(setUp(['--leader-elect'], { MY_POD_NAMESPACE: 'ops' }).election.namespace).toBe('ops');
});

test('a template file that cannot be read is a warning, and one that is wrong stops the start', () => {
  const file = join(folder, 'init.yaml');
  setUp([`--pytorch-init-container-template-file=${file}`]);
  expect(log.warn).toHaveBeenCalledTimes(1);
  writeFileSync(file, 'name: x');
  expect(() => setUp([`--pytorch-init-container-template-file=${file}`])).toThrow(
    `${file}: it must be a list`,
  );
});

test('a template in UTF-16, as PowerShell saves it, is read', () => {
  const file = join(folder, 'utf16.yaml');
  writeFileSync(file, '\ufeff- name: a\r\n', 'utf16le');
  expect(() => setUp([`--pytorch-init-container-template-file=${file}`])).toThrow(
    'container 1 needs its image',
  );
});

test.each([
  ['stall-timeout=soon', '--job-default muster/stall-timeout must be off or a duration'],
  ['muster/stall=1m', '--job-default muster/stall is not a known annotation'],
  ['stall-timeout', 'must be KEY=VALUE'],
  ['restart-requested=x', 'belongs to one job'],
])('the job default %s stops the start', (pair, message) => {
  expect(() => setUp([`--job-default=${pair}`])).toThrow(message);
});
