import { combine, keepRecord, type Plan } from '@muster/controller-runtime';
import { SHUFFLE_FINALIZER, shuffleRecord, type ShuffleStatus } from '@muster/crd-schema';
import { isControlledBy, isTerminating } from '@muster/labels';
import { livingOf } from './drain/demands.ts';
import type { Demand } from './drain/machine.ts';
import { planDrains } from './drain/plan-drains.ts';
import {
  releaseConfigMap,
  scaleToZero,
  serverSetName,
  statefulSets,
  writeExcludeFile,
} from './objects/index.ts';
import type { Scene } from './scene.ts';
import { keepStatus } from './status.ts';
import { livingServers } from './teardown-probe.ts';

const LIVING = 'living servers';

/** One pass over a service that is being deleted. It creates nothing, since whatever is missing was deleted on purpose. */
export function tearDown(scene: Scene): Plan<ShuffleStatus> {
  const { service, shuffle, record, servers, set, observed } = scene;
  const living = isOrphaning(scene) ? [] : livingOf(servers);
  const isStopped = isOrphaning(scene) || !set || isTerminating(set) || set.replicas === 0;
  if (living.length === 0 && isStopped) return isOrphaning(scene) ? letGo(scene) : letGoIfEmpty(scene);

  const drains = planDrains(scene, {
    // Until the StatefulSet is at zero it would replace whatever we delete.
    demands:
      isStopped || record.drains.length > 0
        ? living.map((server): Demand => ({ server, cause: 'Teardown', toNewest: false }))
        : [],
    // No server is to take over the others' work, so there is no reason to take turns.
    atOnce: Infinity,
    isReplaced: () => false,
    yields: () => true,
  });
  const { patch, standing = [] } = keepRecord(
    shuffleRecord,
    service.recollection,
    { ...record, drains: drains.drains, upgrade: undefined },
    drains.notices,
  );
  const waits = isStopped ? [] : ['the StatefulSet to be scaled to zero'];
  return {
    patch,
    ...keepStatus(scene, { phase: 'Terminating', problems: [], waits, replicas: 0, drains }),
    ...combine(
      { standing },
      scaleToZero(shuffle, observed),
      writeExcludeFile(shuffle, observed, drains.excluded),
      { actions: drains.actions },
    ),
    polls: drains.polls,
  };
}

/** `--cascade=orphan` asks for the servers to be left running. Its finalizer goes once their StatefulSet has no owner. */
function isOrphaning({ service, shuffle, observed }: Scene): boolean {
  const named = observed.find(statefulSets, serverSetName(shuffle));
  return service.finalizers.includes('orphan') || (named !== undefined && !isControlledBy(named, shuffle));
}

/** Once the service has gone nothing guards its servers, and a cache that lags shows none. So the API server is asked. */
function letGoIfEmpty(scene: Scene): Plan<ShuffleStatus> {
  const { service, shuffle, observed } = scene;
  if (!service.finalizers.includes(SHUFFLE_FINALIZER)) return letGo(scene);
  const target = { namespace: shuffle.namespace, name: shuffle.name };
  const polls = [{ key: LIVING, probe: livingServers, target, everyMs: 1000 }];
  return observed.reading(livingServers, LIVING)?.value === 0 ? { ...letGo(scene), polls } : { polls };
}

function letGo({ service, shuffle, observed }: Scene): Plan<ShuffleStatus> {
  const release = releaseConfigMap(shuffle, observed);
  if (release.actions?.length) return release;
  const finalizers = service.finalizers.filter((each) => each !== SHUFFLE_FINALIZER);
  return finalizers.length < service.finalizers.length
    ? { patch: { value: { metadata: { finalizers } } } }
    : {};
}
