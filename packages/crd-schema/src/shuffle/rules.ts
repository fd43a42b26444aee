import { own } from '../validation/json.ts';
import { rule, type Rule } from '../validation/rule.ts';
import type { Pruned } from '../validation/validate.ts';
import { hostVolumeName, splitPath } from './paths.ts';
import {
  type CoordinatorSpec,
  DEFAULTS,
  MAX_COORDINATORS,
  MAX_SERVERS,
  ROLES,
  type RoleName,
  type RoleSpec,
  type ShuffleServerSpec,
  type UpgradeStrategy,
} from './spec.ts';

type Coordinator = Partial<CoordinatorSpec>;
type Server = Partial<ShuffleServerSpec>;
type HostPaths = Record<string, string>;

/** With `rss-shuffle-server-` before it and a revision hash after it, the name has to fit in a label. */
const MAX_NAME = 33;
const NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const HOST_PATH = /^[/]?[a-z0-9]([-/a-z0-9]{0,61}[a-z0-9])?[/]?$/;
const FILE_PATH = /^[/].+[/][-._a-zA-Z0-9]+$/;

const COORDINATOR = ['spec', 'coordinator'];
const SERVER = ['spec', 'shuffleServer'];
const STRATEGY = [...SERVER, 'upgradeStrategy'];

const celSize = (list: string) => `(has(${list}) ? size(${list}) : 0)`;

const atMost = (at: string[], most: number): Rule =>
  rule<number>({
    at,
    type: 'Invalid',
    message: `must be at most ${most}`,
    always: { cel: (self) => `${self} <= ${most}`, holds: (count) => count <= most },
  });

/** The controller cannot act on an object that breaks one of these, so it checks them on stored objects too. */
export const essentialRules: readonly Rule[] = [
  rule<Pruned>({
    at: [],
    field: '.spec',
    type: 'Required',
    message: 'is required, with configMapName, coordinator and shuffleServer',
    always: { cel: (self) => `has(${self}.spec)`, holds: ({ spec }) => spec !== undefined },
  }),
  rule<Coordinator>({
    at: COORDINATOR,
    field: '.httpNodePort',
    type: 'Invalid',
    message: 'must have as many entries as rpcNodePort: give both lists or neither',
    always: {
      cel: (self) => `${celSize(`${self}.rpcNodePort`)} == ${celSize(`${self}.httpNodePort`)}`,
      holds: ({ rpcNodePort = [], httpNodePort = [] }) => rpcNodePort.length === httpNodePort.length,
    },
  }),
  rule<Coordinator>({
    at: COORDINATOR,
    field: '.rpcNodePort',
    type: 'Invalid',
    message: 'must have one entry for each coordinator (see count), or none',
    always: {
      cel: (self) => `${celSize(`${self}.rpcNodePort`)} in [0, ${self}.count]`,
      holds: ({ rpcNodePort = [], count = DEFAULTS.coordinator.count }) =>
        [0, count].includes(rpcNodePort.length),
    },
  }),
  atMost([...COORDINATOR, 'count'], MAX_COORDINATORS),
  atMost([...COORDINATOR, 'replicas'], MAX_COORDINATORS),
  atMost([...SERVER, 'replicas'], MAX_SERVERS),
  atMost([...SERVER, 'autoscaler', 'hpaSpec', 'minReplicas'], MAX_SERVERS),
  rule<string>({
    at: [...COORDINATOR, 'excludeNodesFilePath'],
    type: 'Required',
    message: `must not be empty: leave it out to get ${DEFAULTS.coordinator.excludeNodesFilePath}`,
    always: { cel: (self) => `${self} != ''`, holds: (path) => path !== '' },
  }),
  ...ROLES.map((role) =>
    rule<Partial<RoleSpec>>({
      at: ['spec', role],
      field: '.logHostPath',
      type: 'Invalid',
      message: 'must be a key of hostPathMounts that has a container path',
      always: {
        cel: (self) =>
          `!has(${self}.logHostPath) || ${self}.logHostPath == '' || (has(${self}.hostPathMounts) && ` +
          `${self}.logHostPath in ${self}.hostPathMounts && ${self}.hostPathMounts[${self}.logHostPath] != '')`,
        holds: ({ logHostPath, hostPathMounts }) => !logHostPath || Boolean(own(hostPathMounts, logHostPath)),
      },
    }),
  ),
  rule<Partial<UpgradeStrategy>>({
    at: STRATEGY,
    field: '.partition',
    type: 'Invalid',
    message: 'must be at least 1 for PartitionUpgrade: use FullUpgrade to upgrade every server',
    always: {
      cel: (self) =>
        `${self}.type != 'PartitionUpgrade' || (has(${self}.partition) && ${self}.partition >= 1)`,
      holds: ({ type, partition = 0 }) => type !== 'PartitionUpgrade' || partition >= 1,
    },
  }),
  rule<Partial<UpgradeStrategy>>({
    at: STRATEGY,
    field: '.specificNames',
    type: 'Required',
    message: 'must name at least one pod for SpecificUpgrade',
    always: {
      cel: (self) => `${self}.type != 'SpecificUpgrade' || ${celSize(`${self}.specificNames`)} > 0`,
      holds: ({ type, specificNames = [] }) => type !== 'SpecificUpgrade' || specificNames.length > 0,
    },
  }),
];

const celPolicy = (self: string) =>
  `(has(${self}.podManagementPolicy) && ${self}.podManagementPolicy == 'Parallel')`;
const celClaimCount = (self: string) => celSize(`${self}.volumeClaimTemplates`);

export const FIXED_BY_STATEFUL_SET =
  'cannot change, because a StatefulSet cannot take that: create a new service instead';

/** Rules against objects that the Go operator admitted and then failed to run. A stored object that breaks one is still reconciled. */
export const stricterRules: readonly Rule[] = [
  rule<Pruned>({
    at: [],
    field: '.metadata.name',
    type: 'Invalid',
    message: `must be at most ${MAX_NAME} lower-case letters, digits and '-', because it becomes part of Service names and pod labels`,
    always: {
      cel: (self) =>
        `size(${self}.metadata.name) <= ${MAX_NAME} && ${self}.metadata.name.matches('${NAME.source}')`,
      holds: ({ metadata: { name = '' } }) => name.length <= MAX_NAME && NAME.test(name),
    },
  }),
  rule<number>({
    at: [...COORDINATOR, 'count'],
    type: 'Invalid',
    message: 'must be at least 1, because servers and clients find each other through a coordinator',
    always: { cel: (self) => `${self} >= 1`, holds: (count) => count >= 1 },
  }),
  rule<string>({
    at: [...COORDINATOR, 'excludeNodesFilePath'],
    type: 'Invalid',
    message:
      "must be an absolute path in a directory other than /, with a file name of letters, digits, '-', '_' and '.'",
    always: {
      cel: (self) => `${self} == '' || ${self}.matches('${FILE_PATH.source}')`,
      holds: (path) => path === '' || FILE_PATH.test(path),
    },
  }),
  rule<Coordinator>({
    at: COORDINATOR,
    field: '.excludeNodesFilePath',
    type: 'Invalid',
    message: 'must not lie directly in configDir, because its directory is a mount of its own',
    always: {
      cel: (self) =>
        `!${self}.excludeNodesFilePath.startsWith(${self}.configDir) || ${self}.excludeNodesFilePath.lastIndexOf('/') != ` +
        `size(${self}.configDir) - (${self}.configDir.endsWith('/') ? 1 : 0)`,
      holds: ({ excludeNodesFilePath = DEFAULTS.coordinator.excludeNodesFilePath, configDir }) =>
        splitPath(excludeNodesFilePath).directory !== configDir?.replace(/\/$/, ''),
    },
  }),
  ...ROLES.flatMap(roleRules),
  rule<NonNullable<RoleSpec['autoscaler']>>({
    at: [...SERVER, 'autoscaler'],
    field: '.hpaSpec',
    type: 'Invalid',
    message: 'must have a minReplicas of at least 1 and a maxReplicas of at least that while enable is true',
    always: {
      cel: (self) =>
        `!${self}.enable || (has(${self}.hpaSpec) && ${self}.hpaSpec.minReplicas >= 1 && ${self}.hpaSpec.maxReplicas >= ${self}.hpaSpec.minReplicas)`,
      holds: ({ enable, hpaSpec }) => {
        const { minReplicas = DEFAULTS.hpaSpec.minReplicas, maxReplicas = 0 } = hpaSpec ?? {};
        return !enable || (minReplicas >= 1 && maxReplicas >= minReplicas);
      },
    },
  }),
  rule<Server>({
    at: SERVER,
    field: '.podManagementPolicy',
    type: 'Forbidden',
    message: FIXED_BY_STATEFUL_SET,
    onUpdate: {
      cel: `${celPolicy('self')} == ${celPolicy('oldSelf')}`,
      holds: (now, old) =>
        (now.podManagementPolicy === 'Parallel') === (old.podManagementPolicy === 'Parallel'),
    },
  }),
  // A Go client may rewrite `1024Mi` as `1Gi`, which CEL would see as a change. So this rule only compares the number of claims.
  rule<Server>({
    at: SERVER,
    field: '.volumeClaimTemplates',
    type: 'Forbidden',
    message: FIXED_BY_STATEFUL_SET,
    onUpdate: {
      cel: `${celClaimCount('self')} == ${celClaimCount('oldSelf')}`,
      holds: (now, old) =>
        (now.volumeClaimTemplates?.length ?? 0) === (old.volumeClaimTemplates?.length ?? 0),
    },
  }),
];

function roleRules(role: RoleName): Rule[] {
  const isNameable = (path: string) => path === '' || HOST_PATH.test(path);
  return [
    rule<Partial<RoleSpec>>({
      at: ['spec', role],
      field: '.httpPort',
      type: 'Invalid',
      message: 'must differ from rpcPort',
      always: {
        cel: (self) => `${self}.rpcPort != ${self}.httpPort`,
        holds: ({ rpcPort = DEFAULTS.role.rpcPort, httpPort = DEFAULTS.role.httpPort }) =>
          rpcPort !== httpPort,
      },
    }),
    rule<HostPaths>({
      at: ['spec', role, 'hostPathMounts'],
      type: 'Invalid',
      message:
        "a host path names its volume, so it must be at most 63 lower-case letters, digits, '-' and '/': " +
        'mount any other through volumes and volumeMounts',
      always: {
        cel: (self) => `${self}.all(k, k == '' || k.matches('${HOST_PATH.source}'))`,
        holds: (paths) => Object.keys(paths).every(isNameable),
      },
      blame: (paths) => Object.keys(paths).flatMap((path) => (isNameable(path) ? [] : `[${path}]`)),
    }),
    rule<HostPaths>({
      at: ['spec', role, 'hostPathMounts'],
      type: 'Invalid',
      message:
        "two host paths give the same volume name once '/' is turned into '-': mount one through volumes and volumeMounts",
      always: {
        cel: (self) => `${self}.all(a, ${self}.all(b, a == b || a.replace('/', '-') != b.replace('/', '-')))`,
        holds: (paths) => new Set(Object.keys(paths).map(hostVolumeName)).size === Object.keys(paths).length,
      },
    }),
  ];
}
