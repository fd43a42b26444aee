import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { parseFlags, serverFlags } from '@muster/controller-runtime';
import { referenceOf } from '@muster/image';
import { RESTART_WRAPPER_REPOSITORY } from '@muster/local-cluster';
import { trainingFlags } from '@muster/training-job-controller';
import { CHART } from './helm.ts';
import { render } from './rendered.fixture.ts';

const BUILT = referenceOf({ app: 'restart-wrapper', runtime: 'node' });
const PINNED = `mirror.example.com/wrapper@sha256:${'0'.repeat(64)}`;

const imageFrom = (args: readonly string[]) =>
  parseFlags({ ...serverFlags, ...trainingFlags }, args).values['restart-wrapper-image'];

test("the operator's default is the image that the image command builds, and that the local node serves", () => {
  expect(imageFrom([])).toBe(BUILT);
  expect(BUILT.split(':')[0]).toBe(RESTART_WRAPPER_REPOSITORY);
});

test.each([
  ['by default', {}, {}, BUILT],
  ['with values from an older release', {}, null, BUILT],
  [
    'with a registry and a tag',
    { registry: 'example.com:5000/m', tag: 'v2' },
    {},
    'example.com:5000/m/restart-wrapper:v2',
  ],
  ['with an image of its own', { tag: 'v2' }, { image: PINNED }, PINNED],
  ['when it is turned off', {}, { enabled: false, image: PINNED }, ''],
])("both training Deployments get the wrapper's image %s", async (_, image, restartWrapper, expected) => {
  const { argsOf } = await render({ image, trainingOperator: { mpiJobVersion: 'v2beta1', restartWrapper } });
  const deployments = ['muster-training-operator', 'muster-training-operator-mpijob'];
  expect(deployments.map((name) => imageFrom(argsOf(name)))).toEqual([expected, expected]);
});

test("the kustomization's flag names this version, and overrides the one in the manifests when it is edited", async () => {
  const [flag = ''] =
    /--restart-wrapper-image=\S+/.exec(readFileSync(join(CHART, 'plain/kustomization.yaml'), 'utf8')) ?? [];
  const args = (await render()).argsOf('muster-training-operator');
  expect(imageFrom([...args, flag])).toBe(BUILT);
  expect(imageFrom([...args, flag.replace('localhost', 'example.com')])).toMatch(/^example\.com\//);
});
