import { type Child, isTerminating, type Labels } from './metadata.ts';
import { claim, type Owner } from './ownership.ts';
import { ofReplicaType, replicaIndexOf, replicaName, replicaTypeOf } from './replica.ts';

/** One replica type and how many of it are wanted. Each index below `replicas` is a slot. */
export interface ReplicaCount {
  readonly type: string;
  readonly replicas: number;
  /** Its one replica has no index in its name or labels. */
  readonly unindexed?: boolean;
}

export interface Indexed<T> {
  /** Sparse: an index that no child holds has no entry. */
  readonly slots: Map<number, T>;
  /** At or above `replicas`, or with no usable index. */
  readonly surplus: T[];
  /** Lost their slot to another child with the same index. */
  readonly duplicates: T[];
}

export function slotName(job: string, group: ReplicaCount, index: number): string {
  return replicaName(job, group.type, group.unindexed ? undefined : index);
}

export function slotOf(child: Child, group: ReplicaCount): number | undefined {
  return group.unindexed ? 0 : replicaIndexOf(child);
}

/**
 * Puts the children of one replica type into their slots. The one with the slot's name keeps it, else the oldest.
 * The cost follows the number of children, whatever their labels or `replicas` say.
 */
export function groupByIndex<T extends Child>(
  children: Iterable<T>,
  job: string,
  group: ReplicaCount,
): Indexed<T> {
  const indexed: Indexed<T> = { slots: new Map(), surplus: [], duplicates: [] };
  for (const child of children) {
    const index = slotOf(child, group);
    if (index === undefined || index >= group.replicas) {
      indexed.surplus.push(child);
      continue;
    }
    const holder = indexed.slots.get(index);
    const takesSlot = !holder || outranks(child, holder, slotName(job, group, index));
    if (takesSlot) indexed.slots.set(index, child);
    if (holder) indexed.duplicates.push(takesSlot ? holder : child);
  }
  return indexed;
}

function outranks(child: Child, holder: Child, name: string): boolean {
  if (child.metadata.name === name || holder.metadata.name === name) return child.metadata.name === name;
  const seniority = (each: Child): string =>
    `${Number(isTerminating(each))} ${each.metadata.creationTimestamp} ${each.metadata.name}`;
  return seniority(child) < seniority(holder);
}

export interface Layout<T> {
  readonly owner: Pick<Owner, 'name' | 'uid'>;
  readonly selector: Labels;
  readonly groups: readonly ReplicaCount[];
  /** A further condition on an orphan that has a slot's name and labels. */
  readonly mayAdopt?: (orphan: T) => boolean;
}

export interface Arrangement<T> {
  /** Every child that is the owner's and matches its selector. */
  readonly owned: readonly T[];
  /** By the groups' own `type`, then by index. */
  readonly slots: ReadonlyMap<string, ReadonlyMap<number, T>>;
  readonly surplus: readonly T[];
  readonly duplicates: readonly T[];
  readonly adopt: readonly T[];
  readonly release: readonly T[];
}

/** Claims an owner's children and puts those of every type into their slots. */
export function arrange<T extends Child>(candidates: Iterable<T>, layout: Layout<T>): Arrangement<T> {
  const { owner, selector, groups, mayAdopt = () => true } = layout;
  const byLabel = new Map(groups.map((group) => [group.type.toLowerCase(), group]));
  const groupOf = (child: T): ReplicaCount | undefined => byLabel.get(replicaTypeOf(child) ?? '');
  const hasSlotName = (child: T): boolean => {
    const group = groupOf(child);
    const index = group && slotOf(child, group);
    return (
      !!group &&
      index !== undefined &&
      index < group.replicas &&
      child.metadata.name === slotName(owner.name, group, index)
    );
  };
  // Relabelled into another slot, it would keep the slot that it is named for empty for ever.
  const isMislabelled = (child: T): boolean =>
    !hasSlotName(child) && groups.some((group) => namesSlot(child.metadata.name, owner.name, group));

  const claims = claim(candidates, {
    owner,
    selector,
    mayAdopt: (orphan) => hasSlotName(orphan) && mayAdopt(orphan),
  });
  const placeable: T[] = [];
  const strays: T[] = [];
  for (const child of claims.owned)
    (groupOf(child) && !isMislabelled(child) ? placeable : strays).push(child);

  const types = groups.map((group) => ({
    type: group.type,
    ...groupByIndex(ofReplicaType(placeable, group.type), owner.name, group),
  }));
  return {
    ...claims,
    slots: new Map(types.map(({ type, slots }) => [type, slots])),
    surplus: strays.concat(...types.map(({ surplus }) => surplus)),
    duplicates: types.flatMap(({ duplicates }) => duplicates),
  };
}

function namesSlot(name: string, job: string, group: ReplicaCount): boolean {
  const index = group.unindexed ? 0 : Number(name.slice(name.lastIndexOf('-') + 1));
  return index < group.replicas && name === slotName(job, group, index);
}
