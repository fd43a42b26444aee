import { expect, test } from '@jest/globals';
import { evidenceOf } from '../diagnose.fixture.ts';
import { job, NOW, pod, RUNNING, secondsAgo } from '../objects.fixture.ts';
import { jobProgressOf } from './progress.ts';

const MAIN = {
  name: 'pytorch',
  image: 'team/train:1',
  command: ['python', 'train.py'],
  env: [{ name: 'LR', value: '1' }],
  ports: [{ name: 'pytorchjob-port', containerPort: 23456 }],
  resources: { limits: { cpu: 0.5 } },
};
const specOf = (main, rest = {}) => ({ containers: [{ ...MAIN, ...main }], ...rest });

function outdated(template, specs, metadata = {}) {
  const pods = specs.map(([spec, age = 100], n) => {
    const each = pod(`worker-${n}`, RUNNING, spec);
    return { ...each, metadata: { ...each.metadata, creationTimestamp: secondsAgo(age) } };
  });
  const object = job({ spec: template, metadata: { generation: 2, ...metadata } });
  return jobProgressOf(evidenceOf({ object, pods }), Date.parse(NOW)).outdated;
}

test.each([
  ['image', specOf({ image: 'team/train:2' })],
  ['image', specOf({ image: 'other/train:1' })],
  ['command', specOf({ args: ['--fast'] })],
  ['command', specOf({ command: ['python'] })],
  ['env LR', specOf({ env: [{ name: 'LR', value: '1.0' }] })],
  ['resources', specOf({ resources: { limits: { cpu: 1 } } })],
  ['nodeSelector', specOf({}, { nodeSelector: { gpu: 'h100' } })],
  ['container setup', specOf({}, { initContainers: [{ name: 'setup' }] })],
])('an edit of %s makes a pod outdated', (field, template) => {
  expect(outdated(template, [[specOf({})]])).toEqual({ pods: ['j-worker-0'], fields: [field] });
});

test.each([
  ['a mirror', specOf({ image: 'mirror.example:5000/hub/team/train:1' })],
  ['a pinned digest', specOf({ image: 'team/train@sha256:abc' })],
  ['a wrapper', specOf({ command: ['/vault/env'], args: MAIN.command })],
  [
    'added variables',
    specOf({ env: [{ name: 'PROXY', value: 'p' }, ...MAIN.env, { name: 'RANK', value: '1' }] }),
  ],
  ['rewritten quantities', specOf({ resources: { limits: { cpu: '500m' }, requests: { cpu: '500m' } } })],
  ['a sidecar', { containers: [{ name: 'proxy' }, MAIN], volumes: [{ name: 'kube-api-access-x' }] }],
])('%s in a pod is no edit', (_, spec) => {
  expect(outdated(specOf({}), [[spec]])).toBeUndefined();
});

test("a webhook's change is no edit if the spec was never edited, or a pod newer than the template has it too", () => {
  const mutated = specOf({ resources: { limits: { cpu: '2' } } });
  const fieldsV1 = { 'f:spec': { 'f:pytorchReplicaSpecs': { 'f:Worker': { 'f:template': {} } } } };
  const managedFields = [{ time: secondsAgo(50), fieldsV1 }];
  expect(outdated(specOf({}), [[mutated]], { generation: 1 })).toBeUndefined();
  expect(outdated(specOf({}), [[mutated], [mutated, 10]], { managedFields })).toBeUndefined();
  expect(outdated(specOf({}), [[mutated], [specOf({}), 10]], { managedFields })?.pods).toEqual([
    'j-worker-0',
  ]);
});
