import { expect, test } from '@jest/globals';
import { replicatedJob, started, trainer, withInitializer } from '../test-env.fixture.ts';

const container = { resources: { requests: { cpu: '2' } } };
const specOf = (env, apiGroup) => env.all('podgroups', apiGroup)[0].spec;

test('an initializer is outside the gang, and the trainer that waits for it is counted from the start', () => {
  const podGroupPolicy = { coscheduling: { scheduleTimeoutSeconds: 30 } };
  const env = started({ runtime: { podGroupPolicy, replicatedJobs: withInitializer({ container }) } });
  const expected = { minMember: 2, minResources: { cpu: '4' }, scheduleTimeoutSeconds: 30 };
  expect(specOf(env, 'scheduling.x-k8s.io')).toEqual(expected);
  env.run().exit(0, 'dataset-initializer-0-0');
  const groups = env.pods.map((name) => env.pod(name).metadata.labels['scheduling.x-k8s.io/pod-group']);
  expect([groups, specOf(env, 'scheduling.x-k8s.io')]).toEqual([[undefined, 'j', 'j'], expected]);
});

test.each([
  [
    'Ready',
    [
      replicatedJob('server', { container }),
      trainer({ container, dependsOn: [{ name: 'server', status: 'Ready' }] }),
    ],
    1,
  ],
  [
    'Complete',
    [
      trainer({ container }),
      replicatedJob('evaluate', { container, dependsOn: [{ name: 'node', status: 'Complete' }] }),
    ],
    2,
  ],
])(
  'pods that wait for members to be %s need room, but are not in minMember',
  (_, replicatedJobs, minMember) => {
    const env = started({ runtime: { podGroupPolicy: { volcano: {} }, replicatedJobs } });
    expect(specOf(env, 'scheduling.volcano.sh')).toMatchObject({ minMember, minResources: { cpu: '6' } });
  },
);

test("Volcano's group has the runtime's topology, outlasts a suspension, and leaves the scheduler to the runtime", () => {
  const networkTopology = { mode: 'hard', highestTierAllowed: 2 };
  const env = started({ runtime: { podGroupPolicy: { volcano: { networkTopology } } } });
  const { metadata, spec } = env.pod('node-0-0');
  expect([metadata.annotations['scheduling.k8s.io/group-name'], spec.schedulerName]).toEqual([
    'j',
    'default-scheduler',
  ]);
  expect(env.events('SetPodTemplateSchedulerName')[0]).toContain('volcano does not place them as a gang');
  env.edit({ spec: { suspend: true } }).wait();
  expect(specOf(env, 'scheduling.volcano.sh')).toMatchObject({ minMember: 2, networkTopology });
});
