import { posix } from 'node:path';
import type { Difference } from '../../compare/diff.fixture.ts';
import type { Spec } from '../cases.fixture.ts';
import { at, kindOf, same, type ShuffleRule, type RuleContext, specsOf } from './context.fixture.ts';

const isSyncOff = ({ coordinator }: Spec) => coordinator.sync === false;
const excludeFile = ({ coordinator }: Spec) => coordinator.excludeNodesFilePath ?? '/config/exclude_nodes';

function coordinatorObjects({ coordinator: { count = 2, rpcNodePort = [] } }: Spec, name: string): string[] {
  const base = `rss-coordinator-${name}`;
  const each = Array.from({ length: count }, (_, index) => [
    `Deployment/${base}-${index}`,
    `Service/${base}-${index}-headless`,
    ...(rpcNodePort.length > 0 ? [`Service/${base}-${index}`] : []),
  ]);
  return [`ServiceAccount/${base}`, `ConfigMap/${base}`, ...each.flat()];
}

/** One key that only Muster sets, on objects of these kinds. */
function musterKey(
  path: string,
  kinds: string[],
  isRight: (value: string, object: string, context: RuleContext) => boolean,
): ShuffleRule {
  return {
    row: 'Metadata',
    aspect: path.slice(path.indexOf('muster/')),
    explains: (difference, context) =>
      difference.path === path &&
      difference.theirs === undefined &&
      kinds.includes(kindOf(difference)) &&
      isRight(String(difference.ours), difference.object, context),
  };
}

const IN_PLACE: Record<string, unknown[]> = {
  'spec.minReadySeconds': [45, undefined],
  'spec.strategy.rollingUpdate.maxSurge': [0, '25%'],
  'spec.strategy.rollingUpdate.maxUnavailable': [1, '25%'],
};

/** No pod exists here, so each operator stays at the first step of its upgrade. */
function isFirstStep(difference: Difference, { spec, before, ours, theirs }: RuleContext): boolean {
  if (!before || kindOf(difference) !== 'StatefulSet' || !difference.path.startsWith('spec.updateStrategy.'))
    return false;
  const [a, b] = [ours, theirs].map((side) => at(side[difference.object], 'spec.updateStrategy'));
  const replicas = at<number>(theirs[difference.object], 'spec.replicas') ?? NaN;
  const { type, partition: floor = 0 } = spec.shuffleServer.upgradeStrategy ?? {};
  const rolling = (partition: number) => ({ type: 'RollingUpdate', rollingUpdate: { partition } });
  const rolls = type === 'FullUpgrade' || (type === 'PartitionUpgrade' && floor < replicas);
  return (
    type !== 'FullRestart' &&
    (same(a, rolling(replicas)) || (rolls && same(a, { type: 'OnDelete' }))) &&
    same(b, rolling(type === 'SpecificUpgrade' ? 0 : Math.max(floor, replicas - 1)))
  );
}

export const OBJECT_RULES: ShuffleRule[] = [
  musterKey(
    'metadata.labels.muster/managed-by',
    ['ConfigMap', 'Deployment', 'HorizontalPodAutoscaler', 'Service', 'ServiceAccount', 'StatefulSet'],
    (value, object, { spec }) => value === 'rss-operator' && object !== `ConfigMap/${spec.configMapName}`,
  ),
  musterKey(
    'metadata.annotations.muster/written',
    ['Deployment', 'HorizontalPodAutoscaler', 'StatefulSet'],
    (value, _, { before }) => Boolean(before && /^[\da-f]{16}(@\d+)?$/.test(value)),
  ),
  musterKey(
    'metadata.annotations.muster/annotations',
    ['Service'],
    (value, object, { theirs }) =>
      value ===
      Object.keys(at(theirs[object], 'metadata.annotations') ?? {})
        .sort()
        .join(),
  ),
  musterKey(
    'metadata.annotations.muster/record',
    ['RemoteShuffleService'],
    (value) => JSON.parse(value).uid === 'UID',
  ),
  musterKey(
    'spec.template.metadata.annotations.muster/exclude-file',
    ['Deployment'],
    (value, _, context) => value === excludeFile(isSyncOff(context.spec) ? context.given.spec : context.spec),
  ),
  {
    row: "A coordinator's update",
    explains: (difference) =>
      kindOf(difference) === 'Deployment' &&
      same([difference.ours, difference.theirs], IN_PLACE[difference.path]),
  },
  { row: "The StatefulSet's partition", explains: isFirstStep },
  {
    row: '`coordinator.sync: false`',
    aspect: 'missing objects',
    explains: ({ object, path, theirs }, context) =>
      path === '' &&
      theirs === undefined &&
      isSyncOff(context.spec) &&
      specsOf(context).some((spec) => coordinatorObjects(spec, context.given.name).includes(object)),
  },
  {
    row: '`coordinator.sync: false`',
    aspect: 'a renamed exclude file',
    explains: ({ object, path, ours, theirs }, { given, spec }) =>
      isSyncOff(spec) &&
      object === `ConfigMap/rss-coordinator-${given.name}` &&
      path === `data.${posix.basename(excludeFile(spec))}` &&
      ours === '' &&
      theirs === undefined,
  },
  {
    row: 'Deleted, edited or surplus objects',
    explains: ({ object, path, ours }, { given, spec }) =>
      path === '' &&
      ours === undefined &&
      !isSyncOff(spec) &&
      coordinatorObjects(given.spec, given.name).includes(object) &&
      !coordinatorObjects(spec, given.name).includes(object),
  },
];
