import type { Lookup, Source, Tracked } from '@muster/controller-runtime';
import { MAX_COORDINATORS } from '@muster/crd-schema';
import { hasUsableConfigMapName, userConfigMaps } from '../conf/config-map.ts';
import { coordinatorBaseName, coordinatorNames, headlessName, serverSetName } from './names.ts';
import type { Shuffle } from './shuffle.ts';
import { autoscalers, deployments, excludeMaps, serviceAccounts, services, statefulSets } from './sources.ts';

export const objectSources: readonly Source<Tracked>[] = [
  statefulSets,
  deployments,
  services,
  autoscalers,
  serviceAccounts,
  excludeMaps,
  userConfigMaps,
];

/** The Go operator left coordinators behind when `count` fell. This many indexes past it are searched. */
const LEFTOVERS = 4;

/** The Go operator's children lack our label, and the user's ConfigMap has none at first. */
export function objectLookups(shuffle: Pick<Shuffle, 'name' | 'spec'>): Lookup[] {
  const named = (source: Source<Tracked>, ...names: string[]) => names.map((name) => ({ source, name }));
  const coordinators = coordinatorNames(
    shuffle,
    Math.min(shuffle.spec.coordinator.count, MAX_COORDINATORS) + LEFTOVERS,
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
