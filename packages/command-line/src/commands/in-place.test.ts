import { expect, it } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';
import { jobOf, podOf, wrappedPodOf } from '../objects.fixture.ts';
import { muster } from '../run.fixture.ts';

const incident = (attempt: number, fields: object) => ({
  attempt,
  at: '2024-03-01T10:01:00Z',
  action: 'Restart',
  scope: 'job',
  reason: 'Error',
  summary: 'it failed',
  ...fields,
});
const history = [
  incident(1, { recreatedBecause: 'none of them can be kept' }),
  incident(2, { keepsPods: true }),
];
const { object } = jobOf(2, 'Restarting', { incidents: 2, restarting: true, history });
const annotations = { ...object.metadata.annotations, 'muster/restart-strategy': 'in-place' };
const pytorchjobs = [{ ...object, metadata: { ...object.metadata, annotations } }];

it('status says what became of the pods, and counts no waiting wrapper as ready', async () => {
  const pods = [
    wrappedPodOf('master', 0, { attempt: 2 }, 1),
    wrappedPodOf('worker', 0, { attempt: 2, stop: true }),
    wrappedPodOf('worker', 1, { attempt: 2 }, 1, 0),
  ];
  const { out } = await (await serve({ pytorchjobs, pods })).muster('status', 'mnist').ended;
  expect(out).toMatch(/Master +1\/1 +Running.*\nWorker +0\/2 +Restarting.*\n +Error/);
  expect(out).toMatch(
    /Pods +all re-created, because none of them can be kept[^]*is restarting in place, keeping/,
  );
});

it.each([
  [wrappedPodOf('master', 0, { attempt: 2 }), true],
  [podOf('master', 0), false],
])('restart says that the pods stay only if they have the wrapper (%#)', async (pod, isSaid) => {
  const { out, err } = await (await serve({ pytorchjobs, pods: [pod] })).muster('restart', 'mnist').ended;
  expect([out, err.includes('in the same pods')]).toEqual(['pytorchjob/mnist restart requested\n', isSaid]);
});

it('render shows the wrapper, from the image that it is given', async () => {
  const template = { spec: { containers: [{ name: 'jax', image: 'i', command: ['train'] }] } };
  const stdin = JSON.stringify({
    apiVersion: 'kubeflow.org/v1',
    kind: 'JAXJob',
    metadata: { name: 'j', annotations: { 'muster/restart-strategy': 'in-place' } },
    spec: { runPolicy: { backoffLimit: 1 }, jaxReplicaSpecs: { Worker: { template } } },
  });
  const render = (image: string) =>
    muster(['render', '-f', '-', '--restart-wrapper-image', image], { stdin });
  expect(await render('example.com/wrapper:1')).toMatchObject({
    out: expect.stringMatching(/image: example.com\/wrapper:1/),
    err: '',
  });
  expect(await render('')).toMatchObject({
    out: expect.not.stringContaining('muster-wrapper'),
    err: expect.stringContaining('--restart-wrapper-image is empty'),
  });
});
