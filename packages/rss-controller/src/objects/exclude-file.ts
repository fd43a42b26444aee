import type { Action, Observed, Work } from '@muster/controller-runtime';
import { splitPath } from '@muster/crd-schema';
import { isControlledBy } from '@muster/labels';
import { after, claimChild, createChild, ownedChild, patchChild } from './child.ts';
import { coordinatorBaseName } from './names.ts';
import type { Shuffle, Upkeep } from './shuffle.ts';
import { type CachedExcludeMap, deployments, excludeMaps } from './sources.ts';

export interface ExcludeFile {
  readonly entries: string[];
  readonly resourceVersion: string;
}

/** What the file holds now, read as a coordinator reads it. */
export function excludeFile(shuffle: Shuffle, observed: Observed): ExcludeFile | undefined {
  const live = ownedChild(shuffle, observed, excludeMaps, coordinatorBaseName(shuffle));
  if (!live) return undefined;
  const lines =
    new Map(Object.entries(live.data))
      .get(splitPath(shuffle.spec.coordinator.excludeNodesFilePath).name)
      ?.split('\n') ?? [];
  const entries = lines.map((line) => line.trim()).filter((line) => line !== '' && !line.startsWith('#'));
  return { entries, resourceVersion: live.metadata.resourceVersion };
}

export function keepExcludeFile(shuffle: Shuffle, observed: Observed, excluded: readonly string[]): Upkeep {
  const name = coordinatorBaseName(shuffle);
  const data = dataOf(shuffle, observed, excluded);
  const claim = claimChild(shuffle, observed, excludeMaps, name);
  return after(
    claim,
    claim.isAbsent &&
      createChild(shuffle, excludeMaps, name, { 'uniffle.apache.org/coordinator': 'true' }, { data }),
    claim.owned && update(claim.owned, data),
  );
}

/** For teardown, when nothing may be created or adopted. */
export function writeExcludeFile(shuffle: Shuffle, observed: Observed, excluded: readonly string[]): Work {
  const live = ownedChild(shuffle, observed, excludeMaps, coordinatorBaseName(shuffle));
  const action = live && update(live, dataOf(shuffle, observed, excluded));
  return { actions: action ? [action] : [] };
}

/** When the file is renamed, coordinators that have yet to restart go on reading the old one. */
function dataOf(shuffle: Shuffle, observed: Observed, excluded: readonly string[]): Record<string, string> {
  const inUse = observed
    .children(deployments)
    .flatMap((live) => (isControlledBy(live, shuffle) && live.excludeFile) || []);
  const text = [...new Set(excluded)].sort().join('\n');
  return Object.fromEntries(
    [shuffle.spec.coordinator.excludeNodesFilePath, ...inUse].map((path) => [splitPath(path).name, text]),
  );
}

function update(live: CachedExcludeMap, data: Record<string, string>): Action | undefined {
  const keys = Object.keys({ ...live.data, ...data }).filter((key) => live.data[key] !== data[key]);
  if (keys.length === 0) return undefined;
  return patchChild(excludeMaps, live, {
    data: Object.fromEntries(keys.map((key) => [key, data[key] ?? null])),
  });
}
