import { type Child, isTerminating, type Labels } from './metadata.ts';
import { claim, type Owner } from './ownership.ts';
import { indexInGroup, ofReplicaType, type ReplicaCount, replicaName, replicaTypeOf } from './replica.ts';

/** The children of one replica type, sorted by their index. */
export interface IndexedChildren<T> {
  /** The child at each index. An index that has no child has no entry. */
  readonly byIndex: Map<number, T>;
  /** Children whose index is missing, malformed, or not below `replicas`. */
  readonly surplus: T[];
  /** Children whose index belongs to another child. */
  readonly duplicates: T[];
}

/**
 * Sorts the children of one replica type by index. If several have the same index, it goes to the one with that
 * replica's name, or else to the oldest. The cost depends only on the number of children, so a huge index or
 * `replicas` does no harm.
 */
export function classifyByIndex<T extends Child>(
  children: Iterable<T>,
  job: string,
  group: ReplicaCount,
): IndexedChildren<T> {
  const indexed: IndexedChildren<T> = { byIndex: new Map(), surplus: [], duplicates: [] };
  for (const child of children) {
    const index = indexInGroup(child, group);
    if (index === undefined || index >= group.replicas) {
      indexed.surplus.push(child);
      continue;
    }
    const current = indexed.byIndex.get(index);
    const takesIndex = !current || isPreferred(child, current, replicaName(job, group, index));
    if (takesIndex) indexed.byIndex.set(index, child);
    if (current) indexed.duplicates.push(takesIndex ? current : child);
  }
  return indexed;
}

function isPreferred(child: Child, other: Child, name: string): boolean {
  if (child.metadata.name === name || other.metadata.name === name) return child.metadata.name === name;
  const sortKey = (each: Child): string =>
    `${Number(isTerminating(each))} ${each.metadata.creationTimestamp} ${each.metadata.name}`;
  return sortKey(child) < sortKey(other);
}

export interface ClassifyOptions<T> {
  readonly owner: Pick<Owner, 'name' | 'uid'>;
  readonly selector: Labels;
  readonly groups: readonly ReplicaCount[];
  /** An orphan is adopted only if it has the name and labels of a wanted replica, and also passes this test. */
  readonly mayAdopt?: (orphan: T) => boolean;
}

export interface ClassifiedChildren<T> {
  /** Every child that the owner controls and that matches its selector. */
  readonly owned: readonly T[];
  /** The child of each wanted replica that has one: by the group's `type` as it was given, then by index. */
  readonly replicas: ReadonlyMap<string, ReadonlyMap<number, T>>;
  /** Owned children that belong to no wanted replica. */
  readonly surplus: readonly T[];
  /** Owned children whose replica already has another child. */
  readonly duplicates: readonly T[];
  readonly adopt: readonly T[];
  readonly release: readonly T[];
}

/** Decides which candidates belong to the owner, and matches those to the replicas that it wants. */
export function classifyChildren<T extends Child>(
  candidates: Iterable<T>,
  { owner, selector, groups, mayAdopt = () => true }: ClassifyOptions<T>,
): ClassifiedChildren<T> {
  const byLabel = new Map(groups.map((group) => [group.type.toLowerCase(), group]));
  const groupOf = (child: T): ReplicaCount | undefined => byLabel.get(replicaTypeOf(child) ?? '');
  const nameMatchesLabels = (child: T): boolean => {
    const group = groupOf(child);
    const index = group && indexInGroup(child, group);
    return (
      !!group &&
      index !== undefined &&
      index < group.replicas &&
      child.metadata.name === replicaName(owner.name, group, index)
    );
  };
  // Names are unique, so while a child has one replica's name and another's labels, the first replica cannot be
  // created. Such a child counts as surplus, which gets it deleted.
  const isMislabelled = (child: T): boolean =>
    !nameMatchesLabels(child) &&
    groups.some((group) => isReplicaName(child.metadata.name, owner.name, group));

  const claims = claim(candidates, {
    owner,
    selector,
    mayAdopt: (orphan) => nameMatchesLabels(orphan) && mayAdopt(orphan),
  });
  const usable: T[] = [];
  const unusable: T[] = [];
  for (const child of claims.owned) (groupOf(child) && !isMislabelled(child) ? usable : unusable).push(child);

  const types = groups.map((group) => ({
    type: group.type,
    ...classifyByIndex(ofReplicaType(usable, group.type), owner.name, group),
  }));
  return {
    ...claims,
    replicas: new Map(types.map(({ type, byIndex }) => [type, byIndex])),
    surplus: unusable.concat(...types.map(({ surplus }) => surplus)),
    duplicates: types.flatMap(({ duplicates }) => duplicates),
  };
}

function isReplicaName(name: string, job: string, group: ReplicaCount): boolean {
  const [last = NaN, beforeLast = NaN] = name.split('-').slice(-2).map(Number).reverse();
  const index = group.unindexed ? 0 : last + (group.podsPerJob ? beforeLast * group.podsPerJob : 0);
  return index < group.replicas && name === replicaName(job, group, index);
}
