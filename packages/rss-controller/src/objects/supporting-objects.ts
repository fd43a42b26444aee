import type { ChildPlan, ObservedState } from '@muster/controller-runtime';
import { type ConfigMapOptions, reconcileConfigMap } from '../conf/config-map.ts';
import { EXCLUDE_FILE_KEY, excludeFileUrl } from '../conf/settings.ts';
import { reconcileAutoscaler } from './autoscaler.ts';
import { reconcileShuffleChild } from './child.ts';
import { type CoordinatorCounts, reconcileCoordinators } from './coordinators.ts';
import { reconcileExcludeFile } from './exclude-file.ts';
import { coordinatorBaseName } from './names.ts';
import { combineObjectPlans, type Problem } from './object-plan.ts';
import { reconcileServices } from './services.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';
import { serviceAccounts } from './sources.ts';

export interface SupportingObjectsOptions extends ConfigMapOptions {
  /** The ids of the shuffle servers that the exclude file should list. */
  readonly excluded: readonly string[];
  /** The Deployments whose coordinator does not read that file. */
  readonly notReading?: readonly string[];
}

export interface SupportingObjectsPlan extends ChildPlan {
  readonly problems: Problem[];
  /** Whether the user's ConfigMap holds our settings. A pod that started before then would read the wrong ports. */
  readonly isConfigured: boolean;
  readonly coordinators: CoordinatorCounts;
}

/** Keeps every object except the shuffle servers' StatefulSet and ServiceAccount. */
export function reconcileSupportingObjects(
  shuffle: ShuffleOwner,
  observed: ObservedState,
  options: SupportingObjectsOptions,
): SupportingObjectsPlan {
  const configMap = reconcileConfigMap(shuffle, observed, options);
  const { isConfigured } = configMap;
  // A restart helps only once the ConfigMap has the URL.
  const { notReading = [] } = options;
  const toRestart = configMap.hasBarePath ? [] : notReading;
  const coordinators = reconcileCoordinators(shuffle, observed, isConfigured, toRestart);
  const plan = combineObjectPlans(
    reconcileExcludeFile(shuffle, observed, options.excluded),
    configMap,
    { problems: configMap.hasBarePath && notReading.length > 0 ? [barePathProblem(shuffle)] : [] },
    reconcileShuffleChild(shuffle, observed, serviceAccounts, {
      metadata: { name: coordinatorBaseName(shuffle) },
    }),
    reconcileServices(shuffle, observed),
    coordinators,
    reconcileAutoscaler(shuffle, observed),
  );
  return { ...plan, isConfigured, coordinators: coordinators.counts };
}

function barePathProblem(shuffle: ShuffleOwner): Problem {
  const message =
    `The coordinators do not read the exclude file, and may be looking for it on HDFS: set ${EXCLUDE_FILE_KEY} to ` +
    `${excludeFileUrl(shuffle)} in ConfigMap ${shuffle.spec.configMapName}. If that is immutable, create it again`;
  return { reason: 'ExcludeFileNotRead', message };
}
