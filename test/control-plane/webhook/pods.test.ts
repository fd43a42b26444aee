import { beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { SERVER_LABEL } from '@muster/crd-schema';
import { Events, Namespaces, Pods, StatefulSets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import type { Webhook } from '@muster/local-cluster';
import { serverTemplate, Services } from './manifests.fixture.ts';
import { Nodes, Site } from './site.fixture.ts';
import { Stage } from './stage.fixture.ts';

const stage = new Stage({ controllerManager: true });
let webhook: Webhook;
let site: Site;

beforeAll(async () => void (webhook = await stage.start()));
beforeEach(async () => void (site = await Site.open(stage, await stage.namespace())));

const kubectl = (...args: string[]) => stage.cluster.kubectl([`--namespace=${site.namespace}`, ...args]);
const refused = (status: number, words: string) => ({ status, message: expect.stringContaining(words) });

describe('deleting a shuffle server', () => {
  test('a running one is refused, and the drain is requested once', async () => {
    const pod = await site.server();
    await expect(site.client.delete(Pods, pod.metadata)).rejects.toMatchObject(
      refused(403, `${site.namespace}/${pod.metadata.name} may hold data. A drain has been requested`),
    );
    expect(await site.marks(pod)).toEqual(['muster/drain']);

    const marked = await site.read(pod);
    await expect(site.client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 })).rejects.toMatchObject(
      refused(403, 'muster/force-delete=true'),
    );
    expect(await site.read(pod)).toEqual(marked);
  });

  test('the refusal says what the drain waits for', async () => {
    const pod = await site.server();
    await site.record(pod, 'Emptying');
    const drain = {
      pod: pod.metadata.name,
      cause: 'Request',
      step: 'Emptying',
      since: '2026-01-01T00:00:00Z',
    };
    const body = {
      status: { phase: 'Running', drains: [{ ...drain, waitingFor: '2 applications to finish' }] },
    };
    await site.client.patch(Services, site.service, { type: 'merge', body }, { subresource: 'status' });
    await expect(site.client.delete(Pods, pod.metadata)).rejects.toThrow(
      'waiting for 2 applications to finish',
    );
  });

  test("the controller's deletion passes straight after its record", async () => {
    for (let round = 0; round < 5; round++) {
      const pod = await site.server();
      await expect(site.client.delete(Pods, pod.metadata)).rejects.toMatchObject({ status: 403 });
      await site.record(pod, 'Drained');
      expect(await site.client.delete(Pods, pod.metadata, { uid: pod.metadata.uid })).toBe('deleted');
    }
  });

  test('the override works at once, with a warning', async () => {
    const pod = await site.server();
    await expect(site.client.delete(Pods, pod.metadata)).rejects.toMatchObject({ status: 403 });
    await site.annotate(pod, { 'muster/force-delete': 'true' });
    await site.client.delete(Pods, pod.metadata);
    expect(await site.isLeaving(pod)).toBe(true);
    expect(stage.warnings.at(-1)).toContain(`${pod.metadata.name} goes with any data`);
  });

  test('one that cannot pull its image, or that has failed, goes', async () => {
    const stuck = await site.server({ waiting: { reason: 'ImagePullBackOff' } }, 'Pending');
    const failed = await site.server({ terminated: { exitCode: 137 } }, 'Failed');
    for (const pod of [stuck, failed]) expect(await site.client.delete(Pods, pod.metadata)).toBe('deleted');
  });

  test('one whose Node has been deleted goes', async () => {
    const pod = await site.server();
    await site.client.delete(Nodes, { name: site.namespace });
    expect(await site.client.delete(Pods, pod.metadata)).toBe('deleted');
  });

  test("one whose service is gone goes, though another namespace's has the same name", async () => {
    const pod = await site.server();
    await site.client.patch(Services, site.service, {
      type: 'merge',
      body: { metadata: { finalizers: null } },
    });
    await site.client.delete(Services, site.service);
    expect(await site.client.list(Services)).not.toEqual([]);
    expect(await site.client.delete(Pods, pod.metadata)).toBe('deleted');
  });

  test('a deleted namespace keeps its server unmarked until it is drained', async () => {
    const pod = await site.server();
    await site.client.delete(Services, site.service);
    await expect(site.client.delete(Pods, pod.metadata)).rejects.toThrow('Its service is being deleted');
    await site.client.delete(Namespaces, { name: site.namespace });
    const collection = `/api/v1/namespaces/${site.namespace}/pods`;
    await expect(kubectl('delete', `--raw=${collection}`)).rejects.toThrow(
      `${pod.metadata.name} may hold data`,
    );
    expect(await site.marks(pod)).toEqual([]);

    await site.record(pod, 'Drained');
    await eventually(() => kubectl('delete', `--raw=${collection}`));
    expect(await site.isLeaving(pod)).toBe(true);
  });

  test("the StatefulSet controller's scale-in is refused and requests nothing", async () => {
    const name = 'rss-shuffle-server-demo';
    const ref = { namespace: site.namespace, name };
    const selector = { matchLabels: { [SERVER_LABEL]: 'true' } };
    const spec = { serviceName: name, selector, template: serverTemplate(site.namespace) };
    await site.client.create(StatefulSets, { metadata: ref, spec });
    const pod = await eventually(() => site.run(`${name}-0`));
    await site.client.patch(StatefulSets, ref, { type: 'merge', body: { spec: { replicas: 0 } } });
    await eventually(async () => {
      const events = await site.client.list(Events, { namespace: site.namespace });
      expect(events.map(({ message }) => message).join()).toContain('It has to be drained first');
    });
    expect(await site.marks(pod)).toEqual([]);
    expect(await site.isLeaving(pod)).toBe(false);
  });
});

describe('evicting a shuffle server', () => {
  test('gets 429 until its record says that it is drained', async () => {
    const pod = await site.server();
    await expect(site.evict(pod)).rejects.toMatchObject(refused(429, 'may hold data'));
    expect(await site.marks(pod)).toEqual(['muster/drain', 'muster/evicting']);
    await site.record(pod, 'Emptying');
    await expect(site.evict(pod)).rejects.toMatchObject(refused(429, 'waiting for its applications'));
    await site.record(pod, 'Drained');
    await site.evict(pod);
    expect(await site.isLeaving(pod)).toBe(true);
  });

  test('kubectl drain retries until then', async () => {
    const pod = await site.server();
    const draining = kubectl('drain', site.namespace, '--force');
    await eventually(async () => expect(await site.marks(pod)).toContain('muster/evicting'));
    await site.record(pod, 'Drained');
    await eventually(async () => expect(await site.isLeaving(pod)).toBe(true));
    await site.client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 });
    expect(await draining).toContain('drained');
  });

  test('an eviction meant for its predecessor requests nothing', async () => {
    const pod = await site.server();
    await expect(site.evict(pod, { preconditions: { uid: 'earlier' } })).rejects.toMatchObject({
      status: 409,
    });
    expect(await site.read(pod)).toEqual(pod);
  });
});

test('dry runs get the same verdict and write nothing', async () => {
  const pod = await site.server();
  const before = await site.client.get(Services, site.service);
  await expect(kubectl('delete', 'pod', pod.metadata.name, '--dry-run=server')).rejects.toThrow(
    'may hold data',
  );
  await expect(site.evict(pod, undefined, true)).rejects.toMatchObject({ status: 429 });
  await expect(site.evict(pod, { dryRun: ['All'] })).rejects.toMatchObject({ status: 429 });
  expect(await site.read(pod)).toEqual(pod);
  expect(await site.client.get(Services, site.service)).toEqual(before);
});

test('while the webhook is down other pods can go, and shuffle servers cannot', async () => {
  const server = await site.server();
  const spec = serverTemplate(site.namespace).spec;
  const other = (name: string) =>
    site.client.create(Pods, { metadata: { namespace: site.namespace, name }, spec });
  const [deleted, evicted] = [await other('web-0'), await other('web-1')];
  expect(await webhook.stop()).toEqual({ code: 0, signal: null });
  expect(webhook.logs()).not.toMatch(/forbidden|"level":"(warn|error)"/i);

  await site.client.delete(Pods, deleted.metadata);
  await site.evict(evicted);
  await expect(site.client.delete(Pods, server.metadata)).rejects.toThrow('failed calling webhook');
  await expect(site.evict(server)).rejects.toThrow('failed calling webhook');
  expect(await Promise.all([deleted, evicted, server].map((pod) => site.isLeaving(pod)))).toEqual([
    true,
    true,
    false,
  ]);
});
