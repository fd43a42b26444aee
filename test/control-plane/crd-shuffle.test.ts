import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import {
  crdFor,
  crdsYaml,
  type CustomResourceDefinition,
  type OpenApiSchema,
  RemoteShuffleService,
  type ShuffleService,
  validateShuffleService,
} from '@muster/crd-schema';
import { connect, defineResource, type KubeClient } from '@muster/kube-client';
import { type Cluster, eventually, installCrds, startControlPlane } from '@muster/local-cluster';
import { parse } from 'yaml';
import { hasCorpus, readCorpus } from './corpus.fixture.ts';

const { apiVersion, kind, plural } = RemoteShuffleService;
const Shuffles = defineResource<ShuffleService>(apiVersion, kind, plural);
const [[, unifflesCrd] = ['', '']] = readCorpus('crds', 'uniffle.');

let serial = 0;
function service(
  coordinator: object = {},
  shuffleServer: object = {},
  name = `s${serial++}`,
): ShuffleService {
  // The Go operator stored the last two in every object.
  const role = {
    image: 'uniffle',
    xmxSize: '1G',
    configDir: '/conf',
    resources: {},
    autoscaler: { enable: false, hpaSpec: { maxReplicas: 0 } },
  };
  const spec = {
    configMapName: 'conf',
    coordinator: { ...role, ...coordinator },
    shuffleServer: { ...role, upgradeStrategy: { type: 'FullUpgrade' }, ...shuffleServer },
  };
  return { apiVersion, kind, metadata: { namespace: 'default', name }, spec } as ShuffleService;
}

const repeatsAVariable = { name: 'a', image: 'a', env: [{ name: 'X' }, { name: 'X' }] };
const good = service(
  { excludeNodesFilePath: '/conf/sub/x' },
  { sidecarContainers: [repeatsAVariable], hostPathMounts: { '/a/b': '/1', '/a/c/': '/2' } },
);
const bad: [field: string, service: ShuffleService][] = [
  ['metadata.name', service({}, {}, 'a.b')],
  ['metadata.name', service({}, {}, 'x'.repeat(34))],
  ['spec.coordinator.httpNodePort', service({ rpcNodePort: [30001, 30002] })],
  ['spec.coordinator.rpcNodePort', service({ rpcNodePort: [30001], httpNodePort: [30002] })],
  ['spec.coordinator.count', service({ count: 0 })],
  ['spec.coordinator.count', service({ count: 101 })],
  ['spec.coordinator.replicas', service({ replicas: 101 })],
  ['spec.shuffleServer.replicas', service({}, { replicas: 10_001 })],
  ['spec.coordinator.rpcPort', service({ rpcPort: 0 })],
  ['spec.coordinator.httpPort', service({ httpPort: 19997 })],
  ['spec.coordinator.excludeNodesFilePath', service({ excludeNodesFilePath: '' })],
  ['spec.coordinator.excludeNodesFilePath', service({ excludeNodesFilePath: '/exclude' })],
  ['spec.coordinator.excludeNodesFilePath', service({ configDir: '/config/' })],
  ['spec.shuffleServer.logHostPath', service({}, { logHostPath: '/logs' })],
  ['spec.shuffleServer.hostPathMounts', service({}, { hostPathMounts: { '/Disk_1': '/1' } })],
  ['spec.shuffleServer.hostPathMounts', service({}, { hostPathMounts: { '/a/b': '/1', '/a-b': '/2' } })],
  ['spec.shuffleServer.autoscaler.hpaSpec', service({}, { autoscaler: { enable: true } })],
  ['spec.shuffleServer.upgradeStrategy.type', service({}, { upgradeStrategy: { type: 'Rolling' } })],
  [
    'spec.shuffleServer.upgradeStrategy.partition',
    service({}, { upgradeStrategy: { type: 'PartitionUpgrade' } }),
  ],
  [
    'spec.shuffleServer.upgradeStrategy.specificNames',
    service({}, { upgradeStrategy: { type: 'SpecificUpgrade' } }),
  ],
];
const renamed = (object: ShuffleService) => ({
  ...object,
  metadata: { ...object.metadata, namespace: 'kube-public' },
});

let cluster: Cluster;
let client: KubeClient;
const merge = ({ metadata }: ShuffleService, body: object, subresource?: string) =>
  client.patch<ShuffleService>(Shuffles, metadata, { type: 'merge', body }, { subresource });

beforeAll(async () => {
  cluster = await startControlPlane({ controllerManager: false, saveCpu: true });
  client = connect({ kubeconfig: cluster.kubeconfig });
  if (hasCorpus) {
    await cluster.kubectl(['create', '-f-'], { input: unifflesCrd });
    await eventually(() => client.create(Shuffles, renamed(good)));
    for (const [, object] of bad) await client.create(Shuffles, renamed(object));
  }
  await installCrds(cluster, crdsYaml([RemoteShuffleService]));
  await eventually(() =>
    expect(client.create(Shuffles, service({ count: 0 }), { dryRun: true })).rejects.toThrow('count'),
  );
}, 600_000);
afterAll(async () => {
  client?.close();
  await cluster?.stop();
});

it.each(bad)('refuses a bad %s, as validateShuffleService does', async (field, object) => {
  await expect(client.create(Shuffles, object, { dryRun: true })).rejects.toThrow(`${field}: `);
  expect(validateShuffleService(object).errors.map(({ path }) => path.replace(/\[.*/, ''))).toEqual([field]);
});

it('takes a largest set of host paths within the budget of its rules', async () => {
  const hostPathMounts = Object.fromEntries(
    Array.from({ length: 128 }, (_, disk) => [`/mnt/local/shuffle/disk${disk}`, `/data${disk}`]),
  );
  const stored = await client.create(Shuffles, service({}, { hostPathMounts }));
  expect(
    (
      await merge(stored, {
        spec: { shuffleServer: { hostPathMounts: { '/mnt/local/shuffle/disk0': '/x' } } },
      })
    ).metadata.generation,
  ).toBe(2);
});

it('refuses edits that a StatefulSet cannot take', async () => {
  const stored = await client.create(Shuffles, service());
  const edit = (shuffleServer: object) => merge(stored, { spec: { shuffleServer } });
  await expect(edit({ podManagementPolicy: 'Parallel' })).rejects.toThrow('podManagementPolicy: Forbidden');
  await expect(edit({ volumeClaimTemplates: [{ volumeNameTemplate: 'a', spec: {} }] })).rejects.toThrow(
    'volumeClaimTemplates: Forbidden',
  );
  await edit({ podManagementPolicy: 'OrderedReady', volumeClaimTemplates: [] });
});

it('keeps the whole status, for kubectl wait and kubectl get', async () => {
  const stored = await client.create(Shuffles, good);
  const since = '2026-01-01T00:00:00Z';
  const status = {
    phase: 'Running',
    reason: 'Draining',
    observedGeneration: 1,
    conditions: [
      {
        type: 'Ready',
        status: 'True',
        reason: 'Serving',
        message: '',
        lastTransitionTime: since,
        observedGeneration: 1,
      },
    ],
    coordinators: { wanted: 2, ready: 2 },
    servers: { wanted: 4, ready: 3, updated: 1 },
    drains: [
      {
        pod: 'p',
        cause: 'Upgrade',
        step: 'Emptying',
        since,
        waitingFor: 'x',
        serverIds: ['a'],
        applications: 1,
      },
    ],
  };
  expect((await merge(stored, { status }, 'status')).status).toEqual(status);
  const target = ['-n', 'default', `rss/${stored.metadata.name}`];
  await cluster.kubectl(['wait', '--for=condition=Ready', '--timeout=20s', ...target]);
  expect(await cluster.kubectl(['get', '-o', 'wide', ...target])).toMatch(
    /FullUpgrade +Running +2 +3 +4 +Draining +\d+s/,
  );
});

(hasCorpus ? describe : describe.skip)("applied over Uniffle's CRD", () => {
  it.each([['nothing', good] as const, ...bad])(
    'leaves a stored object with a fault in %s writable',
    async (_, object) => {
      const previous = await merge(renamed(object), { metadata: { finalizers: ['WaitingShuffleServer'] } });
      await merge(previous, { status: { phase: 'Upgrading' } }, 'status');
      const next = await merge(previous, { spec: { shuffleServer: { sync: true, image: 'uniffle:2' } } });
      expect(validateShuffleService(next, { previous }).errors).toEqual([]);
      await client.delete(Shuffles, previous.metadata);
      await merge(previous, { metadata: { finalizers: null } });
      expect(await client.get(Shuffles, previous.metadata)).toBeUndefined();
    },
  );

  it("takes Uniffle's examples", async () => {
    const examples = readCorpus('shuffle', 'rss-').map(([, text]) =>
      text.replace('${storage-size}', '1Gi').replaceAll(/\$\{(.*?)}/g, '$1'),
    );
    const applied = await cluster.kubectl(['apply', '-o', 'name', '-f-'], { input: examples.join('\n') });
    expect(applied.trim().split('\n')).toHaveLength(4);
  });

  it('lacks, retypes and requires no field, and has the same defaults', () => {
    const schemaOf = (crd: CustomResourceDefinition) => crd.spec.versions[0].schema.openAPIV3Schema;
    expect(differences(schemaOf(parse(unifflesCrd)), schemaOf(crdFor(RemoteShuffleService)), '')).toEqual([]);
  });
});

function differences(theirs: OpenApiSchema, ours: OpenApiSchema | undefined, path: string): string[] {
  if (!ours) return [`${path} is missing`];
  const entry = theirs.items ?? theirs.additionalProperties;
  return [
    ...(ours.type === theirs.type && ours.format === theirs.format ? [] : [`${path} has another type`]),
    ...((ours.default ?? '') === (theirs.default ?? '') ? [] : [`${path} has another default`]),
    ...(ours.required ?? [])
      .filter(
        (field) =>
          ours.properties?.[field] && theirs.properties?.[field] && !theirs.required?.includes(field),
      )
      .map((field) => `${path}.${field} is required`),
    ...Object.entries(theirs.properties ?? {}).flatMap(([field, child]) =>
      differences(child, ours.properties?.[field], `${path}.${field}`),
    ),
    ...(entry ? differences(entry, ours.items ?? ours.additionalProperties, `${path}.*`) : []),
  ];
}
