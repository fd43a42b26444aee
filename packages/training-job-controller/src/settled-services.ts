import type { Work } from '@muster/controller-runtime';
import { type KnownService, planReplicaServices, type ReplicaServices } from '@muster/service-control';

interface Settled {
  readonly wish: string;
  readonly candidates: readonly KnownService[];
}

/** By a job's first Service, so that an entry goes when the cache lets go of that object. */
const settled = new WeakMap<KnownService, Settled>();

/**
 * Plans as `planReplicaServices` does, unless the same question has already had the answer "nothing to do". Most
 * passes follow a change to a pod, and comparing the Services again is a quarter of a large job's CPU time. The cache
 * replaces an object that changes, so identity tells whether any did.
 */
export function planUnlessSettled(wanted: ReplicaServices): Work {
  const { candidates } = wanted;
  const [first] = candidates;
  if (!first) return planReplicaServices(wanted);
  const wish = wishOf(wanted);
  const last = settled.get(first);
  if (last?.wish === wish && areIdentical(last.candidates, candidates)) return {};
  const work = planReplicaServices(wanted);
  // Such a plan has found every slot filled, so it has looked up no other Service by name.
  if (work.actions.length === 0 && !work.blocked) settled.set(first, { wish, candidates });
  return work;
}

function wishOf({ owner, selector, groups, limit }: ReplicaServices): string {
  const shapes = groups.map(({ type, replicas, unindexed, ports }) => [type, replicas, unindexed, ports]);
  return JSON.stringify([owner.uid, owner.name, selector, shapes, limit]);
}

function areIdentical(these: readonly KnownService[], those: readonly KnownService[]): boolean {
  return these.length === those.length && these.every((service, index) => service === those[index]);
}
