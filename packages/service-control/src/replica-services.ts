import {
  type Action,
  type CachedObject,
  type ChildManifest,
  type ChildOptions,
  type ChildPlan,
  combine,
  namesTaken,
  planChild,
  release,
} from '@muster/controller-runtime';
import { Services } from '@muster/kube-client';
import type { Service } from '@muster/kubernetes-api/core/v1';
import {
  classifyChildren,
  type Labels,
  type Owner,
  type ReplicaCount,
  replicaLabels,
  replicaName,
} from '@muster/labels';
import { createService, deleteServices, repairService } from './actions.ts';
import type { Port } from './ports.ts';
import { headlessService, isHeadless, type KnownService } from './service.ts';

export interface ServedGroup extends ReplicaCount {
  /** See `HeadlessService`. */
  readonly publishNotReadyAddresses?: boolean | undefined;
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
  readonly find?: (name: string) => CachedObject | undefined;
  /** The most releases, adoptions, deletions, repairs and creations in one plan, each counted separately. */
  readonly limit?: number;
}

type NamedService = Service & ChildManifest;

/** `planChild` is given only Services that are the owner's, or that have already been chosen for adoption. */
const REPLICA_SERVICE: ChildOptions<KnownService, NamedService> = {
  mayAdopt: () => true,
  // Each label of a replica's Service is one by which it is found again.
  create: (service) => ({
    ...createService(service),
    requiredLabels: Object.keys(service.metadata.labels ?? {}),
  }),
  update: repairService,
};

/** Plans one headless Service for every replica: what to claim, repair, remove and create. */
export function planReplicaServices(wanted: ReplicaServices): Required<ChildPlan> {
  const { owner, selector, groups, candidates, limit = Infinity } = wanted;
  const find = wanted.find ?? finder(candidates);
  // A Service that is not headless is not adopted, because repairing it would delete it.
  const found = classifyChildren(candidates, { owner, selector, groups, mayAdopt: isHeadless });
  const adoptable = new Map(found.adopt.map((orphan) => [orphan.metadata.name, orphan]));
  const writes = { adopting: [] as Action[], owned: [] as Action[], absent: [] as Action[] };
  const holders: CachedObject[] = [];

  for (const group of groups) {
    const byIndex = found.replicas.get(group.type);
    for (let index = 0; index < group.replicas && writes.absent.length < limit; index += 1) {
      const service = replicaService(wanted, group, index);
      const { name } = service.metadata;
      const current = adoptable.get(name) ?? byIndex?.get(index);
      // Whatever else has the name is someone else's, or is released or deleted by this plan.
      const holder = current ? undefined : find(name);
      if (holder) {
        holders.push(holder);
        continue;
      }
      const { state, actions = [] } = planChild(owner, Services, current, service, REPLICA_SERVICE);
      if (state !== 'taken' && state !== 'borrowed') writes[state].push(...actions);
    }
  }

  const actions = [
    found.release.map((service) => release(Services, service, owner)),
    writes.adopting,
    deleteServices(found.surplus),
    deleteServices(found.duplicates, 'a duplicate'),
    writes.owned,
    writes.absent,
  ].flatMap((sort) => sort.slice(0, limit));
  return combine({ actions }, namesTaken(Services, holders, owner));
}

function replicaService(
  { owner, selector }: ReplicaServices,
  group: ServedGroup,
  index: number,
): NamedService {
  return headlessService({
    namespace: owner.namespace,
    name: replicaName(owner.name, group, index),
    labels: replicaLabels(selector, group.type, group.unindexed ? undefined : index),
    ports: group.ports,
    publishNotReadyAddresses: group.publishNotReadyAddresses,
  }) as NamedService;
}

function finder(services: readonly KnownService[]): (name: string) => CachedObject | undefined {
  const byName = new Map(services.map((service) => [service.metadata.name, service]));
  return (name) => byName.get(name);
}
