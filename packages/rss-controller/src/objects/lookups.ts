import type { CachedObject, Lookup, Source } from '@muster/controller-runtime';
import { MAX_COORDINATORS } from '@muster/crd-schema';
import { hasUsableConfigMapName, userConfigMaps } from '../conf/config-map.ts';
import { coordinatorBaseName, coordinatorNames, headlessName, serverSetName } from './names.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';
import { autoscalers, deployments, excludeMaps, serviceAccounts, services, statefulSets } from './sources.ts';

export const objectSources: readonly Source<CachedObject>[] = [
  statefulSets,
  deployments,
  services,
  autoscalers,
  serviceAccounts,
  excludeMaps,
  userConfigMaps,
];

/**
 * Uniffle's operator does not delete coordinators when `count` falls. This many indexes beyond `count` are looked up.
 */
const EXTRA_INDEXES = 4;

/**
 * Children created by Uniffle's operator lack our label, as does the user's ConfigMap at first, so they are read by
 * name.
 */
export function objectLookups(shuffle: Pick<ShuffleOwner, 'name' | 'spec'>): Lookup[] {
  const named = (source: Source<CachedObject>, ...names: string[]) => names.map((name) => ({ source, name }));
  const coordinators = coordinatorNames(
    shuffle,
    Math.min(shuffle.spec.coordinator.count, MAX_COORDINATORS) + EXTRA_INDEXES,
  );
  return [
    ...named(statefulSets, serverSetName(shuffle)),
    ...named(autoscalers, serverSetName(shuffle)),
    ...named(serviceAccounts, serverSetName(shuffle), coordinatorBaseName(shuffle)),
    ...named(excludeMaps, coordinatorBaseName(shuffle)),
    ...named(deployments, ...coordinators),
    ...named(services, ...coordinators, ...coordinators.map(headlessName)),
    ...(hasUsableConfigMapName(shuffle)
      ? [{ source: userConfigMaps, name: shuffle.spec.configMapName, untilFound: true }]
      : []),
  ];
}
