import { beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { SERVER_LABEL } from '@muster/crd-schema';
import { Events, Namespaces, Nodes, Pods, StatefulSets } from '@muster/kube-client';
import { eventually, startControllerManager, type Webhook } from '@muster/local-cluster';
import { invoke } from '../command-line/invoke.fixture.ts';
import { serverTemplate, Services } from './manifests.fixture.ts';
import { ServerPods } from './server-pods.fixture.ts';
import { WebhookEnv } from './env.fixture.ts';

const env = new WebhookEnv();
let webhook: Webhook;
let servers: ServerPods;

beforeAll(async () => {
  const controllers = await startControllerManager(env.cluster, ['statefulset', 'namespace']);
  env.onClose(controllers.stop);
  webhook = await env.startWebhook();
});
beforeEach(async () => void (servers = await ServerPods.open(env, await env.createNamespace())));

const kubectl = (...args: string[]) => env.cluster.kubectl([`--namespace=${servers.namespace}`, ...args]);
const refused = (status: number, words: string) => ({ status, message: expect.stringContaining(words) });

describe('deleting a shuffle server', () => {
  test('a running one is refused, and the drain is requested once', async () => {
    const pod = await servers.create();
    await expect(servers.client.delete(Pods, pod.metadata)).rejects.toMatchObject(
      refused(403, `${servers.namespace}/${pod.metadata.name} may hold data. A drain has been requested`),
    );
    expect(await servers.musterAnnotations(pod)).toEqual(['muster/drain']);

    const marked = await servers.read(pod);
    await expect(servers.client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 })).rejects.toMatchObject(
      refused(403, 'muster/force-delete=true'),
    );
    expect(await servers.read(pod)).toEqual(marked);
  });

  test('the refusal says what the drain waits for', async () => {
    const pod = await servers.create();
    await servers.record(pod, 'Emptying');
    const drain = {
      pod: pod.metadata.name,
      cause: 'Request',
      step: 'Emptying',
      since: '2026-01-01T00:00:00Z',
    };
    const body = {
      status: { phase: 'Running', drains: [{ ...drain, waitingFor: '2 applications to finish' }] },
    };
    await servers.client.patch(Services, servers.service, { type: 'merge', body }, { subresource: 'status' });
    await expect(servers.client.delete(Pods, pod.metadata)).rejects.toThrow(
      'waiting for 2 applications to finish',
    );
  });

  test("the operator's deletion is allowed as soon as its record is written", async () => {
    for (let round = 0; round < 5; round++) {
      const pod = await servers.create();
      await expect(servers.client.delete(Pods, pod.metadata)).rejects.toMatchObject({ status: 403 });
      await servers.record(pod, 'Drained');
      expect(await servers.client.delete(Pods, pod.metadata, { uid: pod.metadata.uid })).toBe('deleted');
    }
  });

  test('the override works at once, with a warning', async () => {
    const pod = await servers.create();
    await expect(servers.client.delete(Pods, pod.metadata)).rejects.toMatchObject({ status: 403 });
    await servers.annotate(pod, { 'muster/force-delete': 'true' });
    await servers.client.delete(Pods, pod.metadata);
    expect(await servers.isDeleted(pod)).toBe(true);
    expect(env.warnings.at(-1)).toContain(`${pod.metadata.name} goes with any data`);
  });

  test('one that cannot pull its image, or that has failed, can be deleted', async () => {
    const stuck = await servers.create({ waiting: { reason: 'ImagePullBackOff' } }, 'Pending');
    const failed = await servers.create({ terminated: { exitCode: 137 } }, 'Failed');
    for (const pod of [stuck, failed])
      expect(await servers.client.delete(Pods, pod.metadata)).toBe('deleted');
  });

  test('one whose Node has been deleted can be deleted', async () => {
    const pod = await servers.create();
    await servers.client.delete(Nodes, { name: servers.namespace });
    expect(await servers.client.delete(Pods, pod.metadata)).toBe('deleted');
  });

  test("one whose RemoteShuffleService is gone can be deleted, though another namespace's has the same name", async () => {
    const pod = await servers.create();
    await servers.client.patch(Services, servers.service, {
      type: 'merge',
      body: { metadata: { finalizers: null } },
    });
    await servers.client.delete(Services, servers.service);
    expect(await servers.client.list(Services)).not.toEqual([]);
    expect(await servers.client.delete(Pods, pod.metadata)).toBe('deleted');
  });

  test('a deleted namespace keeps its shuffle server, with no drain annotation, until it is drained', async () => {
    const pod = await servers.create();
    await servers.client.delete(Services, servers.service);
    await expect(servers.client.delete(Pods, pod.metadata)).rejects.toThrow('Its service is being deleted');
    await servers.client.delete(Namespaces, { name: servers.namespace });
    const collection = `/api/v1/namespaces/${servers.namespace}/pods`;
    await expect(kubectl('delete', `--raw=${collection}`)).rejects.toThrow(
      `${pod.metadata.name} may hold data`,
    );
    expect(await servers.musterAnnotations(pod)).toEqual([]);

    await servers.record(pod, 'Drained');
    await eventually(() => kubectl('delete', `--raw=${collection}`));
    expect(await servers.isDeleted(pod)).toBe(true);
  });

  test("the StatefulSet controller's scale-in is refused and requests nothing", async () => {
    const name = 'rss-shuffle-server-demo';
    const ref = { namespace: servers.namespace, name };
    const selector = { matchLabels: { [SERVER_LABEL]: 'true' } };
    const spec = { serviceName: name, selector, template: serverTemplate(servers.namespace) };
    await servers.client.create(StatefulSets, { metadata: ref, spec });
    const pod = await eventually(() => servers.run(`${name}-0`));
    await servers.client.patch(StatefulSets, ref, { type: 'merge', body: { spec: { replicas: 0 } } });
    await eventually(async () => {
      const events = await servers.client.list(Events, { namespace: servers.namespace });
      expect(events.map(({ message }) => message).join()).toContain('It has to be drained first');
    });
    expect(await servers.musterAnnotations(pod)).toEqual([]);
    expect(await servers.isDeleted(pod)).toBe(false);
  });
});

describe('evicting a shuffle server', () => {
  test('gets 429 until its record says that it is drained', async () => {
    const pod = await servers.create();
    await expect(servers.evict(pod)).rejects.toMatchObject(refused(429, 'may hold data'));
    expect(await servers.musterAnnotations(pod)).toEqual(['muster/drain', 'muster/evicting']);
    await servers.record(pod, 'Emptying');
    await expect(servers.evict(pod)).rejects.toMatchObject(refused(429, 'waiting for its applications'));
    await servers.record(pod, 'Drained');
    await servers.evict(pod);
    expect(await servers.isDeleted(pod)).toBe(true);
  });

  test('kubectl drain retries until then', async () => {
    const pod = await servers.create();
    const draining = kubectl('drain', servers.namespace, '--force');
    await eventually(async () => expect(await servers.musterAnnotations(pod)).toContain('muster/evicting'));
    await servers.record(pod, 'Drained');
    await eventually(async () => expect(await servers.isDeleted(pod)).toBe(true));
    await servers.client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 });
    expect(await draining).toContain('drained');
  });

  test('`kubectl muster nodes` foretells the verdict, and requests no drain', async () => {
    const pod = await servers.create();
    const outcome = async () => {
      const flags = ['--kubeconfig', env.cluster.kubeconfig, '-o', 'jsonpath={.drain[*].outcome}'];
      return (await invoke(['nodes', servers.namespace, ...flags])).out;
    };
    expect(await outcome()).toBe('WaitForEmpty');
    expect(await servers.musterAnnotations(pod)).toEqual([]);
    await expect(servers.evict(pod)).rejects.toMatchObject({ status: 429 });
    await servers.record(pod, 'Drained');
    expect(await outcome()).toBe('ReplacePods');
    await servers.evict(pod);
  });

  test('an eviction meant for its predecessor requests nothing', async () => {
    const pod = await servers.create();
    await expect(servers.evict(pod, { preconditions: { uid: 'earlier' } })).rejects.toMatchObject({
      status: 409,
    });
    expect(await servers.read(pod)).toEqual(pod);
  });
});

test('dry runs get the same verdict and write nothing', async () => {
  const pod = await servers.create();
  const before = await servers.client.get(Services, servers.service);
  await expect(kubectl('delete', 'pod', pod.metadata.name, '--dry-run=server')).rejects.toThrow(
    'may hold data',
  );
  await expect(servers.evict(pod, undefined, true)).rejects.toMatchObject({ status: 429 });
  await expect(servers.evict(pod, { dryRun: ['All'] })).rejects.toMatchObject({ status: 429 });
  expect(await servers.read(pod)).toEqual(pod);
  expect(await servers.client.get(Services, servers.service)).toEqual(before);
});

test('while the webhook is down other pods can be removed, and shuffle servers cannot', async () => {
  const server = await servers.create();
  const spec = serverTemplate(servers.namespace).spec;
  const other = (name: string) =>
    servers.client.create(Pods, { metadata: { namespace: servers.namespace, name }, spec });
  const [deleted, evicted] = [await other('web-0'), await other('web-1')];
  expect(await webhook.stop()).toEqual({ code: 0, signal: null });
  expect(webhook.logs()).not.toMatch(/forbidden|"level":"(warn|error)"/i);

  await servers.client.delete(Pods, deleted.metadata);
  await servers.evict(evicted);
  await expect(servers.client.delete(Pods, server.metadata)).rejects.toThrow('failed calling webhook');
  await expect(servers.evict(server)).rejects.toThrow('failed calling webhook');
  expect(await Promise.all([deleted, evicted, server].map((pod) => servers.isDeleted(pod)))).toEqual([
    true,
    true,
    false,
  ]);
});
