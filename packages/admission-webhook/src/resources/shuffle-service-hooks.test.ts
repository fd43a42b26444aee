import { expect, test } from '@jest/globals';
import type { KubeClient } from '@muster/kube-client';
import { request } from '../review/request.fixture.ts';
import { prepareService, reviewService } from './shuffle-service-hooks.ts';

const unreachable: Pick<KubeClient, 'get'> = { get: () => Promise.reject(new Error('no route')) };
const role = { image: 'uniffle', xmxSize: '1G', configDir: '/conf' };
const service = (server: object = {}, metadata: object = {}) => ({
  metadata: { name: 'demo', ...metadata },
  spec: {
    configMapName: 'conf',
    coordinator: role,
    shuffleServer: { ...role, upgradeStrategy: { type: 'FullUpgrade' }, ...server },
  },
});

test('a RemoteShuffleService with the finalizer and sync: false gets no patch', () => {
  const object = service({ sync: false }, { finalizers: ['WaitingShuffleServer'] });
  expect(prepareService(request({ object }))).toEqual({ allowed: true, patch: [] });
});

test.each([undefined, 'text', { shuffleServer: null }])(
  'with the spec %j the patch still applies',
  (spec) => {
    expect(prepareService(request({ object: { metadata: {}, spec } }))).toMatchObject({
      patch: [{ path: '/metadata/finalizers', value: ['WaitingShuffleServer'] }],
    });
  },
);

test('a RuntimeClass is looked up only when it is newly named, and an error does not admit it', async () => {
  const object = service({ runtimeClassName: 'kata' });
  const update = (oldObject: typeof object) =>
    reviewService(unreachable, request({ operation: 'UPDATE', object, oldObject }));
  expect(await update(object)).toMatchObject({ allowed: true });
  await expect(update(service())).rejects.toThrow('no route');
});

test("a deleted RemoteShuffleService's finalizer can be removed whatever else the update does", async () => {
  const deleted = { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: ['WaitingShuffleServer'] };
  const update = (finalizers: string[]) => {
    const object = service({ replicas: -1 }, { ...deleted, finalizers });
    return reviewService(
      unreachable,
      request({ operation: 'UPDATE', object, oldObject: service({}, deleted) }),
    );
  };
  expect(await update([])).toEqual({ allowed: true });
  expect(await update(deleted.finalizers)).toMatchObject({ allowed: false, reason: 'Invalid' });
});
