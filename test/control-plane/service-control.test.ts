import { beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { ConfigMaps, Services } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import { FakeServiceControl, headlessService, portsOf, serviceControl } from '@muster/service-control';
import { useCluster } from './clusters/use-cluster.fixture.ts';

const env = useCluster();
let client, control, owner, events, counts;
let serial = 0;

beforeAll(() => {
  ({ client } = env);
  control = serviceControl({
    client,
    recorder: { record: (_, note) => events.push(note) },
    metrics: { count: ({ name }) => counts.push(name) },
  });
});

beforeEach(async () => {
  [events, counts] = [[], []];
  const { metadata } = await client.create(ConfigMaps, {
    metadata: { namespace: env.namespace, name: `owner-${++serial}` },
  });
  owner = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    namespace: env.namespace,
    name: metadata.name,
    uid: metadata.uid,
  };
});

const wanted = (ports = [{ name: 'p', port: 1 }]) =>
  headlessService({ namespace: env.namespace, name: owner.name, labels: { app: owner.name }, ports });
const read = () => client.get(Services, owner);
const claim = (services) =>
  control.claim(services, {
    owner,
    ownerResource: ConfigMaps,
    selector: { app: owner.name },
    mayAdopt: () => true,
  });

test('the API server accepts the ports of any container, and they then need no repair', async () => {
  const ports = [
    { containerPort: 53 },
    { containerPort: 53, protocol: 'UDP' },
    { name: 'x', containerPort: 7 },
    { name: 'main', containerPort: 7 },
  ];
  const service = wanted(portsOf({ containers: [{ name: 'c', ports }] }, 'c', 'main'));
  await control.create(service, owner);
  expect(await control.repair(await read(), service, owner)).toBe('unchanged');
});

test("creating our own Service again is no error, but another's name is", async () => {
  await control.create(wanted(), owner, controllerReference(owner));
  expect(await control.create(wanted(), owner, controllerReference(owner))).toBe('exists');
  await expect(
    control.create(wanted(), owner, controllerReference({ ...owner, uid: 'other' })),
  ).rejects.toMatchObject({ status: 409 });
  expect(counts).toEqual(['succeeded_service_creation_total', 'failed_service_creation_total']);
});

test("a repair restores the selector and ports, and keeps the user's annotation", async () => {
  await control.create(wanted(), owner);
  const edit = {
    metadata: { annotations: { mine: 'x' } },
    spec: { selector: { app: 'x', more: 'y' }, ports: [{ name: 'q', port: 2 }] },
  };
  await control.patch((await read()).metadata, edit, owner);
  expect(await control.repair(await read(), wanted(), owner)).toBe('patched');
  const { metadata, spec } = await read();
  expect([metadata.annotations, spec.selector, spec.ports]).toEqual([
    { mine: 'x' },
    { app: owner.name },
    [{ name: 'p', port: 1, protocol: 'TCP', targetPort: 1 }],
  ]);
});

test('a replacement with the same name is neither deleted, patched nor adopted', async () => {
  await control.create(wanted(), owner);
  const stale = await read();
  await control.delete(stale, owner);
  expect(await control.delete(stale, owner)).toBe('gone');
  await control.create(wanted(), owner);
  const successor = await read();
  expect(await control.delete(stale, owner)).toBe('gone');
  expect(await control.patch(stale.metadata, { spec: { selector: { a: 'b' } } }, owner)).toBe('gone');
  expect([await claim([stale]), await read()]).toEqual([[], successor]);
});

describe('claiming', () => {
  test("adopts an orphan, and releases it once relabelled, keeping another's reference", async () => {
    const other = { apiVersion: 'v1', kind: 'ConfigMap', name: 'other', uid: 'other' };
    await client.create(Services, {
      ...wanted(),
      metadata: { ...wanted().metadata, ownerReferences: [other] },
    });
    expect(await claim([await read()])).toHaveLength(1);
    expect((await read()).metadata.ownerReferences).toEqual(
      expect.arrayContaining([other, controllerReference(owner)]),
    );
    await control.patch((await read()).metadata, { metadata: { labels: { app: 'debug' } } }, owner);
    expect([await claim([await read()]), (await read()).metadata.ownerReferences]).toEqual([[], [other]]);
  });

  test('adopts nothing for an owner that was replaced', async () => {
    await control.create(wanted(), owner);
    await client.delete(ConfigMaps, owner);
    await client.create(ConfigMaps, { metadata: { namespace: env.namespace, name: owner.name } });
    expect([await claim([await read()]), (await read()).metadata.ownerReferences]).toEqual([[], undefined]);
  });
});

test('the fake answers and reports as the real one does', async () => {
  const fake = new FakeServiceControl();
  const answers = [await control.create(wanted(), owner), await fake.create(wanted(), owner)];
  const stored = await read();
  for (const each of [control, fake])
    answers.push(await each.repair(stored, wanted([]), owner), await each.delete(stored, owner));
  expect(answers).toEqual(['created', 'created', 'patched', 'deleted', 'patched', 'deleted']);
  expect([fake.events, [...fake.counts.keys()]]).toEqual([events, counts]);
});
