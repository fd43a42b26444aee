import {
  type Action,
  childSource,
  normal,
  type Observed,
  type Source,
  type Tracked,
  trimMetadata,
  type Work,
} from '@muster/controller-runtime';
import { RemoteShuffleService } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import { patchChild } from '../objects/child.ts';
import { coordinatorBaseName, OWNER_LABEL } from '../objects/names.ts';
import type { ServerSet } from '../objects/server-set.ts';
import { gather, type Shuffle, type Upkeep } from '../objects/shuffle.ts';
import { readProperties, withProperties } from './properties.ts';
import { coordinatorSettings, serverSettings } from './settings.ts';

const FILES = ['coordinator.conf', 'server.conf'] as const;
/** The second is what Uniffle reads up to 0.8. */
const LOGGING = ['log4j2.xml', 'log4j.properties'];
const LOOK_AGAIN_MS = 5000;

export interface CachedConfigMap extends Tracked {
  readonly files: Readonly<Partial<Record<(typeof FILES)[number], string>>>;
  readonly hasLogging: boolean;
  readonly isImmutable: boolean;
}

const holderOf = ({ metadata }: Tracked) => metadata.labels?.[OWNER_LABEL];

export const userConfigMaps: Source<CachedConfigMap> = childSource({
  resource: ConfigMaps,
  labelSelector: OWNER_LABEL,
  trim: ({ metadata, data = {}, binaryData = {}, immutable = false }): CachedConfigMap => ({
    metadata: trimMetadata(metadata, [OWNER_LABEL]),
    files: Object.fromEntries(FILES.map((file) => [file, data[file]])),
    hasLogging: LOGGING.some((file) => file in data || file in binaryData),
    isImmutable: immutable,
  }),
  claimant(configMap) {
    const name = holderOf(configMap);
    return name ? { kind: RemoteShuffleService.kind, name } : undefined;
  },
});

export interface ConfigMapOptions {
  /** Whether the namespace has a RemoteShuffleService of this name. */
  exists(name: string): boolean;
  /** The servers as they were last synced. Without it, `server.conf` follows the spec at once. */
  readonly synced?: ServerSet | undefined;
}

export interface ConfigMapWork extends Upkeep {
  readonly isConfigured: boolean;
  readonly wakeInMs?: number;
}

export function hasUsableConfigMapName(shuffle: Pick<Shuffle, 'name' | 'spec'>): boolean {
  const name = shuffle.spec.configMapName;
  return /^[a-z0-9][-.a-z0-9]{0,252}$/.test(name) && name !== coordinatorBaseName(shuffle);
}

/** Labels the user's ConfigMap, sets the ports and paths in it, and lets go of any that the service used before. */
export function keepConfigMap(
  shuffle: Shuffle,
  observed: Observed,
  options: ConfigMapOptions,
): ConfigMapWork {
  const work = keepCurrent(shuffle, observed, options);
  return { ...work, ...gather(work, releaseConfigMap(shuffle, observed, shuffle.spec.configMapName)) };
}

/** Takes the service's label off every ConfigMap but `except`, so that another service can use it. */
export function releaseConfigMap(shuffle: Pick<Shuffle, 'name'>, observed: Observed, except?: string): Work {
  const held = observed
    .children(userConfigMaps)
    .filter((each) => holderOf(each) === shuffle.name && each.metadata.name !== except);
  return { actions: held.map((each) => edit(each, null, {})) };
}

export function serverConf(shuffle: Shuffle, observed: Observed): ReadonlyMap<string, string> | undefined {
  const text = observed.find(userConfigMaps, shuffle.spec.configMapName)?.files['server.conf'];
  return text === undefined ? undefined : readProperties(text);
}

function keepCurrent(shuffle: Shuffle, observed: Observed, options: ConfigMapOptions): ConfigMapWork {
  const name = shuffle.spec.configMapName;
  const stuck = (reason: string, message: string) => ({
    isConfigured: false,
    problems: [{ reason, message }],
  });
  if (!hasUsableConfigMapName(shuffle)) {
    return stuck(
      'ConfigMapNameInvalid',
      `spec.configMapName must name a ConfigMap of yours, and not ${coordinatorBaseName(shuffle)}, which holds the exclude file`,
    );
  }
  const live = observed.find(userConfigMaps, name);
  if (!live) {
    const message = `ConfigMap ${name} does not exist: create it with the keys ${FILES.join(', ')} and ${LOGGING[0]}`;
    return { ...stuck('ConfigMapMissing', message), wakeInMs: LOOK_AGAIN_MS };
  }
  const holder = holderOf(live);
  if (holder && holder !== shuffle.name && options.exists(holder)) {
    const message = `ConfigMap ${name} holds the settings of RemoteShuffleService ${holder}: give this service a copy without the label ${OWNER_LABEL}`;
    return { ...stuck('ConfigMapInUse', message), wakeInMs: LOOK_AGAIN_MS };
  }

  // Even one that is not usable gets the label, which makes the watch report its mending.
  const label = holder === shuffle.name ? [] : [edit(live, shuffle.name, {})];
  const missing = [
    ...FILES.filter((file) => live.files[file] === undefined),
    ...(live.hasLogging ? [] : [LOGGING[0]]),
  ];
  if (missing.length > 0)
    return {
      ...stuck('ConfigMapIncomplete', `ConfigMap ${name} lacks ${missing.join(' and ')}: add it under data`),
      actions: label,
    };

  const unreadable = FILES.filter((file) => !readProperties(live.files[file] ?? ''));
  if (unreadable.length > 0) {
    const message = `Uniffle cannot read ${unreadable.join(' and ')} of ConfigMap ${name}, for a \\u without four hex digits after it: write that backslash twice`;
    return { ...stuck('ConfigMapUnreadable', message), actions: label };
  }

  const data = changesTo(live, shuffle, options);
  const changed = Object.keys(data).join(' and ');
  if (changed === '') return { isConfigured: label.length === 0, actions: label };
  if (live.isImmutable) {
    const message = `ConfigMap ${name} is immutable, and ports and paths have to be set in ${changed}: create it again without that`;
    return { ...stuck('ConfigMapImmutable', message), actions: label };
  }
  const onSuccess = [normal('UpdatedConfigMap', `Set ports and paths in ${changed} of ConfigMap ${name}`)];
  return { isConfigured: false, actions: [{ ...edit(live, shuffle.name, data), onSuccess }] };
}

function changesTo(
  { files }: CachedConfigMap,
  shuffle: Shuffle,
  { synced }: ConfigMapOptions,
): Record<string, string> {
  const settings = {
    'coordinator.conf': coordinatorSettings(shuffle),
    'server.conf': serverSettings(shuffle, synced?.template),
  };
  const edited = FILES.map((file) => [file, withProperties(files[file] ?? '', settings[file])] as const);
  return Object.fromEntries(edited.filter(([file, text]) => text !== files[file]));
}

/** Only if it is still as we read it: someone may be editing the same file, or claiming the same ConfigMap. */
function edit(live: CachedConfigMap, holder: string | null, data: Record<string, string>): Action {
  const metadata = { resourceVersion: live.metadata.resourceVersion, labels: { [OWNER_LABEL]: holder } };
  return patchChild(userConfigMaps, live, { metadata, ...(Object.keys(data).length > 0 && { data }) });
}
