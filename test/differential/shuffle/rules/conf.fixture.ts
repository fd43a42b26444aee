import { posix } from 'node:path';
import type { Difference } from '../../compare/diff.fixture.ts';
import { type ConfFile, entryOf, forcedIn, forcedKeys } from '../snapshot.fixture.ts';
import { same, type ShuffleRule, type RuleContext } from './context.fixture.ts';

const BASE_PATH = 'rss.storage.basePath';
const isBasePath = ({ object, path }: Difference) => object === 'Settings/server.conf' && path === BASE_PATH;

/** Uniffle's list of paths, without those that a server could not write to. */
function writable({ theirs }: Difference, { spec: { shuffleServer } }: RuleContext): string {
  const readOnly = (shuffleServer.volumes ?? [])
    .filter(
      (each) =>
        each.configMap ??
        each.secret ??
        each.projected ??
        each.downwardAPI ??
        each.persistentVolumeClaim?.readOnly,
    )
    .map(({ name }) => name);
  const unfit = (shuffleServer.volumeMounts ?? [])
    .filter((mount) => mount.readOnly || readOnly.includes(mount.name))
    .map(({ mountPath }) => posix.join(mountPath, 'rssdata'));
  return String(theirs)
    .split(',')
    .filter((path) => !unfit.includes(path))
    .join(',');
}

export const CONF_RULES: ShuffleRule[] = [
  {
    // The keys that the operators set are compared separately, under `Settings/`.
    row: 'Conf files',
    explains({ object, path, ours }, { given, spec }) {
      const file = /^data\.((?:coordinator|server)\.conf)$/.exec(path)?.[1] as ConfFile | undefined;
      if (!file || object !== `ConfigMap/${spec.configMapName}`) return false;
      const unforced = (text: unknown) =>
        String(text)
          .split('\n')
          .filter((line) => !forcedKeys(file).includes(entryOf(line)[0] ?? ''))
          .join('\n');
      return unforced(ours) === unforced(given.files[file]);
    },
  },
  {
    row: 'The exclude file',
    explains({ object, path, ours, theirs }, { spec }) {
      const { excludeNodesFilePath: file = '/config/exclude_nodes' } = spec.coordinator;
      return same(
        [object, path, ours, theirs],
        [
          'Settings/coordinator.conf',
          'rss.coordinator.exclude.nodes.file.path',
          `file://${file}`,
          posix.dirname(posix.normalize(file)),
        ],
      );
    },
  },
  {
    row: 'The storage paths',
    aspect: 'some are read-only',
    explains: (difference, context) =>
      isBasePath(difference) && difference.ours !== '' && difference.ours === writable(difference, context),
  },
  {
    row: 'The storage paths',
    aspect: 'none is left',
    explains(difference, context) {
      const { given, before } = context;
      const settings =
        before?.['Settings/server.conf'] ?? forcedIn('server.conf', given.files['server.conf']);
      return (
        isBasePath(difference) &&
        writable(difference, context) === '' &&
        difference.ours === (settings as Record<string, string>)[BASE_PATH]
      );
    },
  },
];
