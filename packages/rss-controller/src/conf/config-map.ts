import {
  type Action,
  type CachedObject,
  type ChildPlan,
  childSource,
  normal,
  type ObservedState,
  type Source,
  trimMetadata,
} from '@muster/controller-runtime';
import { RemoteShuffleService } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import { strategicPatch } from '../objects/child.ts';
import { coordinatorBaseName, OWNER_LABEL } from '../objects/names.ts';
import { combineObjectPlans, type ObjectPlan } from '../objects/object-plan.ts';
import type { ServerSet } from '../objects/server-set.ts';
import type { ShuffleOwner } from '../objects/shuffle-owner.ts';
import { EXPIRY_KEY, expiryMsIn } from './expiry.ts';
import { readProperties, withProperties } from './properties.ts';
import { coordinatorSettings, EXCLUDE_FILE_KEY, serverSettings } from './settings.ts';

const FILES = ['coordinator.conf', 'server.conf'] as const;
/** Uniffle reads the second file up to release 0.8. */
const LOGGING = ['log4j2.xml', 'log4j.properties'];

export interface CachedConfigMap extends CachedObject {
  readonly files: Readonly<Partial<Record<(typeof FILES)[number], string>>>;
  readonly hasLogging: boolean;
  readonly isImmutable: boolean;
}

const ownerLabelOf = ({ metadata }: CachedObject) => metadata.labels?.[OWNER_LABEL];

export const userConfigMaps: Source<CachedConfigMap> = childSource({
  resource: ConfigMaps,
  labelSelector: OWNER_LABEL,
  trim: ({ metadata, data = {}, binaryData = {}, immutable = false }): CachedConfigMap => ({
    metadata: trimMetadata(metadata, [OWNER_LABEL]),
    files: Object.fromEntries(FILES.map((file) => [file, data[file]])),
    hasLogging: LOGGING.some((file) => file in data || file in binaryData),
    isImmutable: immutable,
  }),
  ownerFromLabels(configMap) {
    const name = ownerLabelOf(configMap);
    return name
      ? { apiVersion: RemoteShuffleService.apiVersion, kind: RemoteShuffleService.kind, name }
      : undefined;
  },
});

export interface ConfigMapOptions {
  /** Whether the namespace has a RemoteShuffleService of this name. */
  exists(name: string): boolean;
  /** The shuffle servers as they were last synced. If unset, `server.conf` follows the spec at once. */
  readonly synced?: ServerSet | undefined;
}

export interface ConfigMapPlan extends ObjectPlan {
  readonly isConfigured: boolean;
  /** Set if the only thing left to change is the exclude file's path, which lacks `file://`. */
  readonly hasBarePath?: boolean;
}

export function hasUsableConfigMapName(shuffle: Pick<ShuffleOwner, 'name' | 'spec'>): boolean {
  const name = shuffle.spec.configMapName;
  return /^[a-z0-9][-.a-z0-9]{0,252}$/.test(name) && name !== coordinatorBaseName(shuffle);
}

/**
 * Labels the user's ConfigMap, sets the ports and paths in it, and removes the label from any ConfigMap used before.
 */
export function reconcileConfigMap(
  shuffle: ShuffleOwner,
  observed: ObservedState,
  options: ConfigMapOptions,
): ConfigMapPlan {
  const plan = reconcileNamedConfigMap(shuffle, observed, options);
  return {
    ...plan,
    ...combineObjectPlans(plan, releaseConfigMap(shuffle, observed, shuffle.spec.configMapName)),
  };
}

/** Removes the owner label from every ConfigMap but `except`, so that another RemoteShuffleService can use it. */
export function releaseConfigMap(
  shuffle: Pick<ShuffleOwner, 'name'>,
  observed: ObservedState,
  except?: string,
): ChildPlan {
  const labelled = observed
    .children(userConfigMaps)
    .filter((each) => ownerLabelOf(each) === shuffle.name && each.metadata.name !== except);
  return { actions: labelled.map((each) => edit(each, null, {})) };
}

export function serverConf(
  shuffle: ShuffleOwner,
  observed: ObservedState,
): ReadonlyMap<string, string> | undefined {
  const text = observed.find(userConfigMaps, shuffle.spec.configMapName)?.files['server.conf'];
  return text === undefined ? undefined : readProperties(text);
}

function reconcileNamedConfigMap(
  shuffle: ShuffleOwner,
  observed: ObservedState,
  options: ConfigMapOptions,
): ConfigMapPlan {
  const name = shuffle.spec.configMapName;
  const unusable = (reason: string, message: string) => ({
    isConfigured: false,
    problems: [{ reason, message }],
  });
  if (!hasUsableConfigMapName(shuffle)) {
    return unusable(
      'ConfigMapNameInvalid',
      `spec.configMapName must name a ConfigMap of yours, and not ${coordinatorBaseName(shuffle)}, which holds the exclude file`,
    );
  }
  const live = observed.find(userConfigMaps, name);
  if (!live) {
    const message = `ConfigMap ${name} does not exist: create it with the keys ${FILES.join(', ')} and ${LOGGING[0]}, and from Uniffle 0.10 also rss-env.sh`;
    return { ...unusable('ConfigMapMissing', message), blocked: true };
  }
  const ownerName = ownerLabelOf(live);
  if (ownerName && ownerName !== shuffle.name && options.exists(ownerName)) {
    const message = `ConfigMap ${name} holds the settings of RemoteShuffleService ${ownerName}: give this service a copy without the label ${OWNER_LABEL}`;
    return { ...unusable('ConfigMapInUse', message), blocked: true };
  }

  // An unusable ConfigMap is labelled too, so that the watch reports when it has been corrected.
  const label = ownerName === shuffle.name ? [] : [edit(live, shuffle.name, {})];
  const missing = [
    ...FILES.filter((file) => live.files[file] === undefined),
    ...(live.hasLogging ? [] : [LOGGING[0]]),
  ];
  if (missing.length > 0)
    return {
      ...unusable(
        'ConfigMapIncomplete',
        `ConfigMap ${name} lacks ${missing.join(' and ')}: add it under data`,
      ),
      actions: label,
    };

  const unreadable = FILES.filter((file) => !readProperties(live.files[file] ?? ''));
  if (unreadable.length > 0) {
    const message = `Uniffle cannot read ${unreadable.join(' and ')} of ConfigMap ${name}, for a \\u without four hex digits after it: write that backslash twice`;
    return { ...unusable('ConfigMapUnreadable', message), actions: label };
  }

  if (expiryMsIn(serverConf(shuffle, observed) ?? new Map()) === undefined) {
    const message = `Uniffle cannot read ${EXPIRY_KEY} in server.conf of ConfigMap ${name}: give it as a whole number of milliseconds, such as 60000`;
    return { ...unusable('ConfigMapUnreadable', message), actions: label };
  }

  const data = changesTo(live, shuffle, options);
  const changed = Object.keys(data).join(' and ');
  if (changed === '') return { isConfigured: label.length === 0, actions: label };
  const onSuccess = [normal('UpdatedConfigMap', `Set ports and paths in ${changed} of ConfigMap ${name}`)];
  const update = { ...edit(live, shuffle.name, data), onSuccess };
  // Version 0.1.0 wrote a bare path, which works with most images. A user may have made that ConfigMap immutable, or
  // have a tool restore it from Git, so nothing waits for this one change.
  if (changed === 'coordinator.conf' && lacksOnlyScheme(live, shuffle))
    return {
      isConfigured: label.length === 0,
      hasBarePath: true,
      actions: live.isImmutable ? label : [update],
    };
  if (live.isImmutable) {
    const message = `ConfigMap ${name} is immutable, and ports and paths have to be set in ${changed}: create it again without that`;
    return { ...unusable('ConfigMapImmutable', message), actions: label };
  }
  return { isConfigured: false, actions: [update] };
}

function lacksOnlyScheme({ files }: CachedConfigMap, shuffle: ShuffleOwner): boolean {
  const text = files['coordinator.conf'] ?? '';
  const bare = { [EXCLUDE_FILE_KEY]: shuffle.spec.coordinator.excludeNodesFilePath };
  return withProperties(text, { ...coordinatorSettings(shuffle), ...bare }) === text;
}

function changesTo(
  { files }: CachedConfigMap,
  shuffle: ShuffleOwner,
  { synced }: ConfigMapOptions,
): Record<string, string> {
  const settings = {
    'coordinator.conf': coordinatorSettings(shuffle),
    'server.conf': serverSettings(shuffle, synced?.template),
  };
  const edited = FILES.map((file) => [file, withProperties(files[file] ?? '', settings[file])] as const);
  return Object.fromEntries(edited.filter(([file, text]) => text !== files[file]));
}

/** The patch carries the resourceVersion, because a user may be editing the same file, or another owner claiming it. */
function edit(live: CachedConfigMap, ownerName: string | null, data: Record<string, string>): Action {
  const metadata = { resourceVersion: live.metadata.resourceVersion, labels: { [OWNER_LABEL]: ownerName } };
  const body = { metadata, ...(Object.keys(data).length > 0 && { data }) };
  return { ...strategicPatch(userConfigMaps, live, body), intent: [ownerName, data] };
}
