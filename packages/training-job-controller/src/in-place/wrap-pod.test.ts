import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { jax } from '../frameworks/all.ts';
import { podRequests } from '../gang/pod-requests.ts';
import { container, InPlaceEnv } from './in-place.fixture.ts';

function podSpec(Worker, annotations = {}) {
  return new InPlaceEnv({ framework: jax, replicas: { Worker }, annotations }).settle().pod('worker-0').spec;
}

test('the command and its arguments follow the wrapper as they were written', () => {
  const word = fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constantFrom('', '--', 'a b', '"\'', 'one\ntwo', '$(HOME)'),
  );
  fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), fc.array(word), (command, args) => {
      const [main] = podSpec({ container: { command, args } }).containers;
      expect(main.command.slice(main.command.indexOf('--') + 1)).toEqual(command);
      expect(main.args).toEqual(args);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test('the wrapper adds nothing to what a pod requests, and keeps it Guaranteed', () => {
  const amounts = { cpu: '10m', memory: '16Mi' };
  const resources = { requests: amounts, limits: { ...amounts, 'nvidia.com/gpu': '1' } };
  const sidecar = {
    name: 'proxy',
    image: 'proxy',
    restartPolicy: 'Always',
    resources: { requests: amounts },
  };
  const Worker = { container: { ...container, resources }, pod: { initContainers: [sidecar] } };
  const spec = podSpec(Worker);
  expect(podRequests(spec)).toEqual(podRequests(podSpec(Worker, { 'muster/restart-strategy': 'recreate' })));
  expect(spec.initContainers.map(({ name }) => name)).toEqual(['muster-wrapper', 'proxy']);
  expect(spec.initContainers[0].resources).toEqual({ requests: amounts, limits: amounts });
});

test("its init container has the main container's restrictions, and a sidecar is left alone", () => {
  const securityContext = { runAsUser: 1000, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } };
  const containers = [
    { name: 'logger', image: 'logger', command: ['tail'] },
    { name: 'jax', image: 'train', ...container, securityContext },
  ];
  const spec = podSpec({ pod: { containers } });
  expect(spec.initContainers[0].securityContext).toEqual(securityContext);
  expect(spec.containers.map(({ command }) => command[0])).toEqual([
    'tail',
    '/.muster/wrapper/restart-wrapper',
  ]);
  expect(spec.containers[0].volumeMounts).toBeUndefined();
});

test.each([
  ['Never', 'OnFailure'],
  ['ExitCode', 'OnFailure'],
  ['OnFailure', 'OnFailure'],
  ['Always', 'Always'],
])('a replica with restartPolicy %s gets a pod with %s', (restartPolicy, ofPod) => {
  expect(podSpec({ container, restartPolicy }).restartPolicy).toBe(ofPod);
});
