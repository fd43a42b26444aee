import { beforeAll, expect, it } from '@jest/globals';
import { ConfigMaps, connect, type Connection, defineResource, Leases, Pods } from '@muster/kube-client';
import { useCluster } from './clusters/use-cluster.fixture.ts';

const env = useCluster();
let client: Connection;
const warnings: string[] = [];

beforeAll(() => {
  client = connect({
    kubeconfig: env.cluster.kubeconfig,
    userAgent: 'tester/1',
    onWarning: (text) => warnings.push(text),
  });
  env.onClose(() => client.close());
});

const at = (name: string) => ({ namespace: env.namespace, name });
const podNamed = (name: string) => ({
  metadata: at(name),
  spec: { containers: [{ name: 'a', image: 'a' }] },
});

it('creates, reads and replaces, and keeps the reason of each refusal', async () => {
  const created = await client.create(ConfigMaps, { metadata: at('plain'), data: { text: 'żółć 🙂' } });
  expect(await client.get(ConfigMaps, at('plain'))).toMatchObject({ data: { text: 'żółć 🙂' } });
  await client.replace(ConfigMaps, { ...created, data: {} });
  await expect(client.replace(ConfigMaps, created)).rejects.toMatchObject({
    status: 409,
    reason: 'Conflict',
  });
  await expect(client.create(ConfigMaps, { metadata: at('plain') })).rejects.toMatchObject({
    reason: 'AlreadyExists',
  });
  await expect(client.submit(ConfigMaps, { metadata: at('NO') })).rejects.toMatchObject({ status: 422 });
  expect(await client.get(ConfigMaps, at('absent'))).toBeUndefined();
});

it('submits for the metadata alone, and stores nothing in a dry run', async () => {
  const metadata = await client.submit(Pods, podNamed('submitted'));
  expect(metadata.uid).toBe((await client.get(Pods, at('submitted')))?.metadata.uid);
  await client.create(Pods, podNamed('dry'), { dryRun: true });
  expect(await client.get(Pods, at('dry'))).toBeUndefined();
});

it('warns of an unknown field, or refuses it', async () => {
  const typo = { metadata: at('typo'), dtaa: {} };
  await expect(client.create(ConfigMaps, typo, { fieldValidation: 'Strict' })).rejects.toThrow(
    'unknown field "dtaa"',
  );
  await client.create(ConfigMaps, typo);
  expect(warnings).toContain('unknown field "dtaa"');
});

it('sends each type of patch, to a subresource too', async () => {
  const ref = at('patched');
  await client.create(Pods, podNamed('patched'));
  const containers = [{ name: 'a', image: 'b' }];
  await client.patch(Pods, ref, { type: 'strategic', body: { spec: { containers } } });
  await client.patch(Pods, ref, { type: 'merge', body: { metadata: { labels: { merge: '1' } } } });
  await client.patch(Pods, ref, {
    type: 'json',
    body: [{ op: 'add', path: '/metadata/labels/json', value: '1' }],
  });
  await client.patch(
    Pods,
    ref,
    { type: 'merge', body: { status: { phase: 'Running' } } },
    { subresource: 'status' },
  );
  const apply = { type: 'apply', body: { metadata: { ...ref, labels: { merge: '2' } } } } as const;
  await expect(client.patch(Pods, ref, apply)).rejects.toThrow('conflict with "tester"');
  expect(await client.patch(Pods, ref, { ...apply, force: true })).toMatchObject({
    metadata: { labels: { merge: '2', json: '1' } },
    spec: { containers },
    status: { phase: 'Running' },
  });
});

it('deletes only the uid that it was told to', async () => {
  const { uid } = await client.submit(ConfigMaps, { metadata: at('doomed') });
  await expect(client.delete(ConfigMaps, at('doomed'), { uid: 'another' })).rejects.toMatchObject({
    status: 409,
  });
  expect(await client.delete(ConfigMaps, at('doomed'), { uid })).toBe('deleted');
  expect(await client.delete(ConfigMaps, at('doomed'), { uid })).toBe('gone');
  const pod = await client.submit(Pods, podNamed('doomed'));
  expect(await client.delete(Pods, pod, { uid: pod.uid, gracePeriodSeconds: 0 })).toBe('deleted');
});

it('pages through one snapshot while the collection changes', async () => {
  const add = (name: string) =>
    client.submit(ConfigMaps, { metadata: { ...at(name), labels: { paged: '' } } });
  await Promise.all(['p1', 'p2', 'p3', 'p4', 'p5'].map(add));
  const pages = [];
  for await (const page of client.pages(ConfigMaps, { labelSelector: 'paged', pageSize: 2 })) {
    await add(`p9-${pages.push(page)}`);
  }
  expect(pages.length).toBeGreaterThanOrEqual(3);
  expect(new Set(pages.map(({ resourceVersion }) => resourceVersion)).size).toBe(1);
  expect(pages.flatMap(({ items }) => items.map(({ kind, metadata }) => `${kind} ${metadata.name}`))).toEqual(
    [1, 2, 3, 4, 5].map((n) => `ConfigMap p${n}`),
  );
});

it('sees a removed label as DELETED, and a timed-out watch as a clean end', async () => {
  const created = await client.submit(ConfigMaps, { metadata: at('watched') });
  const label = (watched: string | null) =>
    client.patch(ConfigMaps, created, { type: 'merge', body: { metadata: { labels: { watched } } } });
  for (const value of ['a', 'b', null]) await label(value);
  const types = [];
  const options = { labelSelector: 'watched', resourceVersion: created.resourceVersion, timeoutSeconds: 3 };
  for await (const { type } of client.watch(ConfigMaps, options)) if (type !== 'BOOKMARK') types.push(type);
  expect(types).toEqual(['ADDED', 'MODIFIED', 'DELETED']);
});

it('knows which kinds the cluster serves', async () => {
  const asked = [
    Pods,
    Leases,
    defineResource('v1', 'Odd', 'odds'),
    defineResource('odd.test/v1', 'Odd', 'odds'),
  ];
  expect(await Promise.all(asked.map((resource) => client.serves(resource)))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
