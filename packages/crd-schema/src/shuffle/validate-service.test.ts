import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { applyShuffleDefaults } from './defaults.ts';
import { validateShuffleService } from './validate-service.ts';

function service(coordinator: object = {}, shuffleServer: object = {}, metadata: object = {}) {
  const role = { image: 'uniffle', xmxSize: '1G', configDir: '/conf' };
  return {
    metadata: { name: 'demo', ...metadata },
    spec: {
      configMapName: 'conf',
      coordinator: { ...role, ...coordinator },
      shuffleServer: { ...role, upgradeStrategy: { type: 'FullUpgrade' }, ...shuffleServer },
    },
  };
}
const paths = (...args: Parameters<typeof validateShuffleService>) =>
  validateShuffleService(...args).errors.map(({ path }) => path);
const strategy = (upgradeStrategy: object) => service({}, { upgradeStrategy });
const claims = (storage: string) =>
  service(
    {},
    {
      volumeClaimTemplates: [{ volumeNameTemplate: 'data', spec: { resources: { requests: { storage } } } }],
    },
  );

const neverAdmitted: [string, object][] = [
  ['spec.coordinator.httpNodePort', service({ rpcNodePort: [30001, 30002] })],
  [
    'spec.coordinator.rpcNodePort',
    service({ count: 1, rpcNodePort: [30001, 30002], httpNodePort: [30003, 30004] }),
  ],
  ['spec.coordinator.excludeNodesFilePath', service({ excludeNodesFilePath: '' })],
  ['spec.coordinator.logHostPath', service({ logHostPath: '/logs' })],
  ['spec.shuffleServer.upgradeStrategy.partition', strategy({ type: 'PartitionUpgrade', partition: 0 })],
  ['spec.shuffleServer.upgradeStrategy.specificNames', strategy({ type: 'SpecificUpgrade' })],
  ['spec.shuffleServer.upgradeStrategy.type', strategy({ type: 'Rolling' })],
  ['spec', { metadata: { name: 'demo' } }],
];

const onceAdmitted: [string, object][] = [
  ['metadata.name', service({}, {}, { name: 'a.b' })],
  ['metadata.name', service({}, {}, { name: 'x'.repeat(34) })],
  ['spec.coordinator.count', service({ count: 0 })],
  [
    'spec.coordinator.excludeNodesFilePath',
    service({ excludeNodesFilePath: '/conf/exclude', configDir: '/conf/' }),
  ],
  ['spec.coordinator.excludeNodesFilePath', service({ excludeNodesFilePath: 'exclude' })],
  ['spec.coordinator.httpPort', service({ httpPort: 19997 })],
  ['spec.shuffleServer.hostPathMounts', service({}, { hostPathMounts: { '/a/b': '/1', '/a-b': '/2' } })],
  ['spec.shuffleServer.hostPathMounts[/Disk_1]', service({}, { hostPathMounts: { '/Disk_1': '/1' } })],
  ['spec.shuffleServer.hostPathMounts[/b]', service({}, { hostPathMounts: { '/a': '/1', '/b': '/1/' } })],
  ['spec.shuffleServer.hostPathMounts[/a]', service({}, { hostPathMounts: { '/a': '' } })],
  ['spec.shuffleServer.volumes[0]', service({}, { volumes: [{ name: 'configuration' }] })],
  [
    'spec.shuffleServer.autoscaler.hpaSpec',
    service({}, { autoscaler: { enable: true, hpaSpec: { maxReplicas: 0 } } }),
  ],
];

it('accepts what the Go operator added to every object', () => {
  const added = { resources: {}, autoscaler: { enable: false, hpaSpec: { maxReplicas: 0, minReplicas: 1 } } };
  expect(validateShuffleService(service(added, added))).toEqual({ errors: [], warnings: [] });
});

it.each([...neverAdmitted, ...onceAdmitted])('refuses a new fault in %s, but not an old one', (path, bad) => {
  expect(paths(bad)).toEqual([path]);
  const deleted = {
    ...bad,
    metadata: {
      ...(bad as ReturnType<typeof service>).metadata,
      deletionTimestamp: '2026-01-01T00:00:00Z',
      finalizers: [],
    },
  };
  expect(paths(deleted, { previous: bad })).toEqual([]);
});

it.each(neverAdmitted)('tells a controller of a stored fault in %s', (path, bad) => {
  expect(paths(bad, { stored: true })).toEqual([path]);
});

it.each(onceAdmitted)('only warns a controller of a stored fault in %s', (path, bad) => {
  expect(validateShuffleService(bad, { stored: true })).toEqual({
    errors: [],
    warnings: [expect.stringContaining(path)],
  });
});

describe('an update', () => {
  it('may correct an upgrade that is under way, and may reset sync beside an old fault', () => {
    const previous = {
      ...service({ count: 0 }, { sync: true, replicas: 1000 }),
      status: { phase: 'Upgrading' },
    };
    expect(paths(service({ count: 0 }, { sync: false, replicas: 3 }), { previous })).toEqual([]);
  });

  it('may not change what a StatefulSet cannot, though it may respell it', () => {
    const previous = claims('1Gi');
    expect(paths(claims('1024Mi'), { previous })).toEqual([]);
    for (const next of [claims('2Gi'), service()])
      expect(paths(next, { previous })).toEqual(['spec.shuffleServer.volumeClaimTemplates']);
    const policy = (podManagementPolicy: string) =>
      paths(service({}, { podManagementPolicy }), { previous: service() });
    expect([policy('OrderedReady'), policy('Parallel')]).toEqual([
      [],
      ['spec.shuffleServer.podManagementPolicy'],
    ]);
  });

  it('may keep a bad annotation but not add one', () => {
    const bad = service({}, {}, { annotations: { 'muster/max-draining': 'all' } });
    expect(paths(bad, { previous: service() })).toEqual(['metadata.annotations[muster/max-draining]']);
    expect([paths(bad, { previous: bad }), paths(bad, { stored: true })]).toEqual([[], []]);
  });
});

it('warns of fields that do nothing, of coordinator replicas and of odd node ports', () => {
  const coordinator = {
    replicas: 2,
    autoscaler: { enable: true },
    rpcNodePort: [19996, 30001],
    httpNodePort: [30001, 30002],
  };
  const { errors, warnings } = validateShuffleService(
    service(coordinator, { parameters: { a: 'b' }, rpcNodePort: 1 }),
  );
  const expected = [
    'raise count',
    'coordinator.autoscaler',
    'shuffleServer.parameters',
    'shuffleServer.rpcNodePort',
    'repeat: 30001',
    'not 19996',
  ];
  expect([errors, warnings]).toEqual([[], expected.map((words) => expect.stringContaining(words))]);
});

it.each([
  [{}, 1],
  [{ replicas: 1, autoscaler: { enable: true, hpaSpec: { maxReplicas: 2 } } }, 1],
  [{ replicas: 1 }, 0],
  [{ hostNetwork: true }, 0],
  [{ logHostPath: '/disk' }, 0],
  [{ ports: [{ containerPort: 1, hostPort: 1 }] }, 0],
  [
    {
      affinity: {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'kubernetes.io/hostname' }],
        },
      },
    },
    0,
  ],
])(
  "warns that servers off the host network may delete each other's data on a host path, given %j, %i times",
  (more, times) => {
    const server = { replicas: 2, hostNetwork: false, hostPathMounts: { '/disk': '/data' }, ...more };
    expect(validateShuffleService(service({}, server))).toEqual({
      errors: [],
      warnings: Array(times).fill(expect.stringContaining('required podAntiAffinity')),
    });
  },
);

it("fills in the schema's defaults and keeps what is given", () => {
  const role = { rpcPort: 19997, httpPort: 19996, replicas: 1 };
  expect(
    applyShuffleDefaults(
      service({ hostNetwork: false }, { autoscaler: { enable: true, hpaSpec: { maxReplicas: 2 } } }).spec,
    ),
  ).toMatchObject({
    coordinator: {
      ...role,
      hostNetwork: false,
      sync: true,
      count: 2,
      excludeNodesFilePath: '/config/exclude_nodes',
    },
    shuffleServer: {
      ...role,
      hostNetwork: true,
      sync: false,
      autoscaler: { hpaSpec: { minReplicas: 1, maxReplicas: 2 } },
    },
  });
});

it('never throws, whatever a field holds', () => {
  const field = fc.constantFrom(
    'hostPathMounts',
    'volumes',
    'volumeMounts',
    'volumeClaimTemplates',
    'autoscaler',
    'upgradeStrategy',
    'rpcNodePort',
    'configDir',
  );
  fc.assert(
    fc.property(field, fc.oneof(fc.jsonValue(), fc.constant([{}, null])), (name, value) => {
      const odd = service({ [name]: value }, { [name]: value });
      expect(paths(odd, { previous: odd })).toEqual([]);
      expect(paths(value).length).toBeGreaterThan(0);
      expect(applyShuffleDefaults(value).coordinator.count).toBe(2);
    }),
    { seed: 1, numRuns: 200 },
  );
});
