import { expect, test } from '@jest/globals';
import { jobSelector } from '@muster/labels';
import { planReplicaServices } from './replica-services.ts';

const owner = { apiVersion: 'v1', kind: 'Job', namespace: 'n', name: 'j', uid: 'u' };
const ports = [{ name: 'p', port: 1 }];
const plan = (candidates, replicas = 1, limit = undefined) =>
  planReplicaServices({
    owner,
    selector: jobSelector('c', 'j'),
    groups: [{ type: 'Worker', replicas, ports }],
    candidates,
    limit,
  });
const summary = ({ actions }) =>
  actions.map(({ verb, object, target }) => `${verb} ${(target ?? object.metadata).name}`);
const stored = (metadata = {}, spec = {}) => {
  const { object } = plan([]).actions[0];
  return { metadata: { ...object.metadata, uid: 's', ...metadata }, spec: { ...object.spec, ...spec } };
};

test('missing Services are created up to the limit, however many are wanted', () => {
  expect(summary(plan([stored()], 2_000_000_000, 2))).toEqual(['create j-worker-1', 'create j-worker-2']);
});

test('a Service that is as wanted needs nothing', () => {
  expect(plan([stored()])).toEqual({ actions: [], events: [], standing: [], blocked: false });
});

test('an edited selector and edited ports are restored', () => {
  const { selector } = stored().spec;
  expect(plan([stored({}, { selector: { extra: 'x' } })]).actions).toMatchObject([
    {
      verb: 'patch',
      target: { uid: 's' },
      body: { spec: { selector: { ...selector, extra: null }, ports } },
    },
  ]);
  expect(summary(plan([stored({}, { ports: [] })]))).toEqual(['patch j-worker-0']);
});

test('an owned Service that is no longer headless is deleted, to be created again', () => {
  expect(summary(plan([stored({}, { clusterIP: '10.0.0.1' })]))).toEqual(['delete j-worker-0']);
});

test('one that is already being deleted is neither deleted nor repaired', () => {
  const terminating = stored({ deletionTimestamp: 'now' }, { ports: [] });
  expect([
    summary(plan([terminating])),
    summary(plan([terminating], 0)),
    summary(plan([stored()], 0)),
  ]).toEqual([[], [], ['delete j-worker-0']]);
});

test("a user's NodePort Service with a replica's labels is ignored", () => {
  const nodePort = (name) => stored({ name, ownerReferences: [] }, { clusterIP: '10.0.0.1' });
  expect(summary(plan([nodePort('dashboard')]))).toEqual(['create j-worker-0']);
  expect(plan([nodePort('j-worker-0')])).toMatchObject({
    actions: [],
    blocked: true,
    events: [{ reason: 'ErrResourceExists' }],
  });
});
