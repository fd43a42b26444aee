import { describe, expect, test } from '@jest/globals';
import { ManualClock } from '@muster/controller-runtime';
import { type Drain, shuffleRecord } from '@muster/crd-schema';
import type { Patch, Resource } from '@muster/kube-client';
import { request, silent } from '../review/request.fixture.ts';
import { type AdmissionRequest, MalformedReview } from '../review/request.ts';
import { type GuardOptions, ServerGuard } from './server-guard.ts';
import { viewOf } from './service-view.ts';

const REF = { namespace: 'spark', name: 'rss-shuffle-server-demo-0' };
const ASKED = { 'muster/drain': 'true' };

function pod({ annotations = {}, state = { running: {} }, ...metadata }: Record<string, unknown> = {}) {
  return {
    metadata: {
      ...REF,
      uid: 'pod-1',
      labels: { 'uniffle.apache.org/shuffle-server': 'true' },
      annotations: { 'uniffle.apache.org/rss-name': 'demo', ...(annotations as object) },
      ...metadata,
    },
    spec: { nodeName: 'node-1' },
    status: { phase: 'Running', containerStatuses: [{ name: 'rss-shuffle-server', state }] },
  };
}

function record(step: Drain['step'], { podUid = 'pod-1', uid = 'rss-1' } = {}): string {
  const drain = { pod: REF.name, uid: podUid, key: '', startedAt: 0, ids: [], toNewest: false, step };
  return shuffleRecord.format({ uid, revision: 1, drains: [{ ...drain, cause: 'Request' }] });
}

function service(text = '', metadata = {}) {
  const annotations = { 'muster/record': text };
  return { metadata: { ...REF, name: 'demo', uid: 'rss-1', resourceVersion: '1', annotations, ...metadata } };
}

/** The API server holds `objects`, by kind, and the cache shows a service with no drain. */
function guard(objects: Record<string, unknown> = {}, ignoreLastApps = false) {
  const stored: Record<string, unknown> = {
    Pod: pod(),
    RemoteShuffleService: service(),
    Node: {},
    ...objects,
  };
  const [reads, patches, clock] = [[] as string[], [] as unknown[], new ManualClock()];
  const answer = (key: string) => (stored[key] instanceof Error ? Promise.reject(stored[key]) : stored[key]);
  const client = {
    get: async ({ kind }: Resource) => (reads.push(kind), answer(kind)),
    patch: async (_: Resource, __: object, { body }: Patch) => (patches.push(body), answer('patch')),
  } as GuardOptions['client'];
  const cachedService = () => viewOf(service());
  const { review } = new ServerGuard({ client, cachedService, ignoreLastApps, clock, log: silent });
  const evict = (fields: Partial<AdmissionRequest> = {}) =>
    review(request({ ...REF, subResource: 'eviction', object: {}, ...fields }));
  const remove = (fields: Partial<AdmissionRequest> = {}) =>
    review(request({ operation: 'DELETE', oldObject: stored.Pod as Record<string, unknown>, ...fields }));
  return { stored, reads, patches, clock, evict, remove };
}

describe.each(['remove', 'evict'] as const)('asked to %s', (verb) => {
  test.each([
    ['a pod without the label', { Pod: pod({ labels: {} }) }],
    ['a server that is already terminating', { Pod: pod({ deletionTimestamp: '2026-01-01T00:00:00Z' }) }],
    ['a server whose container is not running', { Pod: pod({ state: { waiting: {} } }) }],
    ['a server whose service is gone', { RemoteShuffleService: undefined }],
    ['a server whose Node is gone', { Node: undefined }],
    ['a drained server', { RemoteShuffleService: service(record('Drained')) }],
  ])('it allows %s', async (_, objects) => {
    const rig = guard(objects);
    expect(await rig[verb]()).toEqual({ allowed: true });
    expect(rig.patches).toEqual([]);
  });

  test.each([
    ['muster/force-delete', guard({ Pod: pod({ annotations: { 'muster/force-delete': 'true' } }) })],
    ['--ignore-last-apps', guard({}, true)],
  ])('it allows a server with a warning under %s', async (why, rig) => {
    expect(await rig[verb]()).toEqual({ allowed: true, warnings: [expect.stringContaining(why)] });
  });

  test.each([
    ['is still emptying', { RemoteShuffleService: service(record('Emptying')) }],
    ['had a drained predecessor', { RemoteShuffleService: service(record('Drained', { podUid: 'pod-0' })) }],
    [
      "is drained in another service's record",
      { RemoteShuffleService: service(record('Drained', { uid: 'x' })) },
    ],
    ['has a damaged record', { RemoteShuffleService: service('{') }],
    ['has an override that is not "true"', { Pod: pod({ annotations: { 'muster/force-delete': 'yes' } }) }],
    ['has a service that cannot be read', { RemoteShuffleService: new Error('timeout') }],
    ['has a Node that cannot be read', { Node: new Error('timeout') }],
  ])('it refuses a server that %s, and names the way out', async (_, objects) => {
    expect(await guard(objects)[verb]()).toEqual({
      allowed: false,
      reason: verb === 'evict' ? 'TooManyRequests' : 'Forbidden',
      message: expect.stringContaining(`annotate pod ${REF.name} muster/force-delete=true`),
    });
  });

  test('it records the request by uid', async () => {
    const rig = guard();
    await rig[verb]();
    const annotations = verb === 'evict' ? { ...ASKED, 'muster/evicting': 'true' } : ASKED;
    expect(rig.patches).toEqual([{ metadata: { uid: 'pod-1', annotations } }]);
  });

  test('it promises no drain that it could not record', async () => {
    expect(await guard({ patch: new Error('quota') })[verb]()).toMatchObject({
      allowed: false,
      message: expect.stringContaining('failed: quota. Try again'),
    });
  });

  test.each([
    ['a dry run', {}, { dryRun: true }],
    [
      'the StatefulSet controller',
      {},
      { userInfo: { username: 'system:serviceaccount:kube-system:statefulset-controller' } },
    ],
    ['the controller manager', {}, { userInfo: { username: 'system:kube-controller-manager' } }],
    ['a teardown', { RemoteShuffleService: service('', { deletionTimestamp: 'now' }) }, {}],
    ['a repeat', { Pod: pod({ annotations: { ...ASKED, 'muster/evicting': 'true' } }) }, {}],
  ])('it records nothing for %s', async (_, objects, fields) => {
    const rig = guard(objects);
    expect(await rig[verb](fields)).toMatchObject({ allowed: false });
    expect(rig.patches).toEqual([]);
  });
});

test('an eviction after a deletion adds its own mark', async () => {
  const rig = guard({ Pod: pod({ annotations: ASKED }) });
  await rig.evict();
  expect(rig.patches).toEqual([{ metadata: { uid: 'pod-1', annotations: { 'muster/evicting': 'true' } } }]);
});

test.each([
  ['is no shuffle server', pod({ labels: {} })],
  ['has another uid', pod({ uid: 'pod-2' })],
  ['does not exist', undefined],
])('a review marks no pod that, by the API server, %s', async (_, real) => {
  const rig = guard({ Pod: real });
  await rig.remove({ oldObject: pod() });
  expect(rig.patches).toEqual([]);
});

test('a deletion without its pod is malformed', async () => {
  await expect(guard().remove({ oldObject: { metadata: { name: 7 } } })).rejects.toThrow(MalformedReview);
});

describe('once a deletion has been refused and recorded', () => {
  async function refused() {
    const rig = guard({ Pod: pod({ annotations: ASKED }) });
    await rig.remove();
    rig.reads.length = 0;
    return rig;
  }

  test('its repeat costs no request', async () => {
    const rig = await refused();
    expect(await rig.remove()).toMatchObject({ allowed: false });
    expect(rig.reads).toEqual([]);
  });

  test('a burst of repeats after a pause costs one request', async () => {
    const rig = await refused();
    await rig.clock.advance(60_000);
    await Promise.all(Array.from({ length: 50 }, () => rig.remove()));
    expect(rig.reads).toEqual(['Node']);
  });

  test('a deletion by uid, or an eviction, sees a record that the cache lacks', async () => {
    const rig = await refused();
    rig.stored.RemoteShuffleService = service(record('Drained'));
    expect(await rig.remove({ options: { preconditions: { uid: 'pod-1' } } })).toEqual({ allowed: true });
    expect(await rig.evict()).toEqual({ allowed: true });
  });

  test('the override is seen at once', async () => {
    const rig = await refused();
    rig.stored.Pod = pod({ annotations: { ...ASKED, 'muster/force-delete': 'true' } });
    expect(await rig.remove()).toMatchObject({ allowed: true });
  });

  test("the Node's deletion is seen within two seconds", async () => {
    const rig = await refused();
    rig.stored.Node = undefined;
    await rig.clock.advance(2001);
    expect(await rig.remove()).toEqual({ allowed: true });
  });
});
