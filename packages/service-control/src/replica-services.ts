import {
  type Action,
  adopt,
  combine,
  namesTaken,
  release,
  type Tracked,
  type Work,
} from '@muster/controller-runtime';
import { Services } from '@muster/kube-client';
import {
  arrange,
  controllerReference,
  type Labels,
  type Owner,
  type ReplicaCount,
  replicaLabels,
  slotName,
} from '@muster/labels';
import type { Service } from '@muster/kubernetes-api/core/v1';
import { createService, deleteServices, repairService } from './actions.ts';
import type { Port } from './ports.ts';
import { headlessService, isHeadless, type KnownService } from './service.ts';

export interface ServedGroup extends ReplicaCount {
  readonly ports: readonly Port[];
}

export interface ReplicaServices {
  readonly owner: Owner;
  /** Selects all of the owner's children. */
  readonly selector: Labels;
  readonly groups: readonly ServedGroup[];
  /** Services that have the owner's labels or its reference. */
  readonly candidates: readonly KnownService[];
  /** Finds any Service in the namespace by name, to detect that a name is taken. The default searches `candidates`. */
  readonly find?: (name: string) => Tracked | undefined;
  /** The most releases, adoptions, deletions, repairs and creations in one plan, each counted separately. */
  readonly limit?: number;
}

/** Plans one headless Service for every replica: what to claim, repair, remove and create. */
export function planReplicaServices(wanted: ReplicaServices): Required<Work> {
  const { owner, selector, groups, candidates, limit = Infinity } = wanted;
  const find = wanted.find ?? finder(candidates);
  // A Service that is not headless is not adopted, because repairing it would delete it.
  const found = arrange(candidates, { owner, selector, groups, mayAdopt: isHeadless });
  const adopted = new Set<Tracked>(found.adopt);
  const repairs: Action[] = [];
  const creations: Action[] = [];
  const holders: Tracked[] = [];

  for (const group of groups) {
    const slots = found.slots.get(group.type);
    for (let index = 0; index < group.replicas && creations.length < limit; index += 1) {
      const service = replicaService(wanted, group, index);
      const actual = slots?.get(index);
      const repair = actual && repairService(actual, service);
      if (repair) repairs.push(repair);
      if (actual) continue;
      const holder = find(slotName(owner.name, group, index));
      if (!holder) creations.push(createService(service, controllerReference(owner)));
      else if (!adopted.has(holder)) holders.push(holder);
    }
  }

  const actions = [
    found.release.map((service) => release(Services, service, owner)),
    found.adopt.map((service) => adopt(Services, service, owner)),
    deleteServices(found.surplus),
    deleteServices(found.duplicates, 'a duplicate'),
    repairs,
    creations,
  ].flatMap((sort) => sort.slice(0, limit));
  return combine({ actions }, namesTaken(Services, holders, owner));
}

function replicaService({ owner, selector }: ReplicaServices, group: ServedGroup, index: number): Service {
  return headlessService({
    namespace: owner.namespace,
    name: slotName(owner.name, group, index),
    labels: replicaLabels(selector, group.type, group.unindexed ? undefined : index),
    ports: group.ports,
  });
}

function finder(services: readonly KnownService[]): (name: string) => Tracked | undefined {
  const byName = new Map(services.map((service) => [service.metadata.name, service]));
  return (name) => byName.get(name);
}
