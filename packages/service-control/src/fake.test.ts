import { beforeEach, expect, test } from '@jest/globals';
import { ApiError, TransportError } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import { FakeServiceControl } from './fake.ts';
import { headlessService } from './service.ts';

const owner = { apiVersion: 'v1', kind: 'Job', namespace: 'n', name: 'j', uid: 'u' };
const reference = controllerReference(owner);
const service = (name, labels = { app: 'j' }) => headlessService({ namespace: 'n', name, labels, ports: [] });
const known = (name, metadata = {}) => ({
  ...service(name),
  metadata: { ...service(name).metadata, uid: `${name}-uid`, ...metadata },
});

const control = new FakeServiceControl();
beforeEach(() => control.reset());
const reasons = () => control.events.map(({ reason }) => reason);

test('a Service is created with or without an owner', async () => {
  await control.create(service('a'), owner, reference);
  await control.create(service('b'), owner);
  expect(control.created.map(({ metadata }) => metadata.ownerReferences)).toEqual([[reference], undefined]);
  expect([control.owners, reasons()]).toEqual([
    [reference],
    ['SuccessfulCreateService', 'SuccessfulCreateService'],
  ]);
  expect([...control.counts]).toEqual([['succeeded_service_creation_total', 2]]);
});

test.each([
  ['no labels', service('a', {}), reference, 'metadata.labels'],
  ['an owner with no uid', service('a'), { ...reference, uid: '' }, 'uid must be set'],
  [
    'an owner that is no controller',
    service('a'),
    { ...reference, controller: false },
    'controller must be true',
  ],
])('a Service with %s is refused before any request', async (_, wanted, by, message) => {
  await expect(control.create(wanted, owner, by)).rejects.toThrow(message);
  expect(control.createCalls).toBe(0);
});

test('creations past the limit are refused and counted as failures', async () => {
  control.createLimit = 1;
  await control.create(service('a'), owner);
  await expect(control.create(service('b'), owner)).rejects.toMatchObject({ status: 403 });
  expect([
    control.createCalls,
    control.created.length,
    control.counts.get('failed_service_creation_total'),
  ]).toEqual([2, 1, 1]);
  expect(reasons()).toEqual(['SuccessfulCreateService', 'FailedCreateService']);
});

test('an injected error comes back as it is, with its cause in the event', async () => {
  control.error = new ApiError(500, 'InternalError', 'etcd is unavailable');
  await expect(control.delete(known('a'), owner)).rejects.toBe(control.error);
  expect([control.deleted, control.events]).toEqual([
    [],
    [
      {
        type: 'Warning',
        reason: 'FailedDeleteService',
        message: 'Could not delete Service a: etcd is unavailable',
      },
    ],
  ]);
});

test('a timeout is no failure, since the Service may exist', async () => {
  control.error = new TransportError('ETIMEDOUT', true, 'no answer');
  await expect(control.create(service('a'), owner)).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  expect([control.events, control.counts.size]).toEqual([[], 0]);
});

test('a deletion carries the uid, and a Service that is already being deleted is not deleted again', async () => {
  expect([
    await control.delete(known('a'), owner),
    await control.delete(known('b', { deletionTimestamp: 'now' }), owner),
  ]).toEqual(['deleted', 'gone']);
  expect([control.deleted, reasons()]).toEqual([
    [{ namespace: 'n', name: 'a', uid: 'a-uid' }],
    ['SuccessfulDeleteService'],
  ]);
});

test.each([
  [true, ['orphan'], ['stray', 'orphan']],
  [false, [], ['stray']],
])('claiming with a live owner (%s) adopts %j', async (ownerIsLive, adopted, patched) => {
  control.ownerIsLive = ownerIsLive;
  const candidates = [known('orphan'), known('stray', { labels: {}, ownerReferences: [reference] })];
  const owned = await control.claim(candidates, {
    owner,
    ownerResource: {},
    selector: { app: 'j' },
    mayAdopt: () => true,
  });
  expect([
    owned.map(({ metadata }) => metadata.name),
    control.patches.map(({ target }) => target.name),
  ]).toEqual([adopted, patched]);
});

test('reset clears what was recorded and restores the settings', async () => {
  await control.create(service('a'), owner, reference);
  await control.patch(known('a').metadata, { spec: {} }, owner);
  Object.assign(control, { createLimit: 0, error: new Error('x'), ownerIsLive: false }).reset();
  expect(control).toEqual(new FakeServiceControl());
});
