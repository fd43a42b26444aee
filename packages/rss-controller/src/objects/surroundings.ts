import type { Observed, Work } from '@muster/controller-runtime';
import { type ConfigMapOptions, keepConfigMap } from '../conf/config-map.ts';
import { keepAutoscaler } from './autoscaler.ts';
import { keepServiceAccount } from './child.ts';
import { type CoordinatorCounts, keepCoordinators } from './coordinators.ts';
import { keepExcludeFile } from './exclude-file.ts';
import { coordinatorBaseName } from './names.ts';
import { keepServices } from './services.ts';
import { gather, type Problem, type Shuffle } from './shuffle.ts';

export interface SurroundingsOptions extends ConfigMapOptions {
  /** The server ids that the exclude file is to hold. */
  readonly excluded: readonly string[];
}

export interface Surroundings extends Work {
  readonly problems: Problem[];
  /** Whether the user's ConfigMap is as pods need it. A pod that started before then would read the wrong ports. */
  readonly isConfigured: boolean;
  readonly coordinators: CoordinatorCounts;
  /** Set while no watch would report that the ConfigMap has been mended. */
  readonly wakeInMs?: number | undefined;
}

/** Keeps every object but the servers' own. */
export function keepSurroundings(
  shuffle: Shuffle,
  observed: Observed,
  options: SurroundingsOptions,
): Surroundings {
  const configMap = keepConfigMap(shuffle, observed, options);
  const { isConfigured, wakeInMs } = configMap;
  const coordinators = keepCoordinators(shuffle, observed, isConfigured);
  const work = gather(
    keepExcludeFile(shuffle, observed, options.excluded),
    configMap,
    keepServiceAccount(shuffle, observed, coordinatorBaseName(shuffle)),
    keepServices(shuffle, observed),
    coordinators,
    keepAutoscaler(shuffle, observed),
  );
  return { ...work, isConfigured, coordinators: coordinators.counts, wakeInMs };
}
