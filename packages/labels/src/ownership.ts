import { type Child, isTerminating, type Labels, type OwnerReference } from './metadata.ts';
import { matches } from './selector.ts';

/** An object that has children. They live in its namespace. */
export interface Owner {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
}

/** The reference that makes `owner` a child's controller, and has garbage collection remove the child with it. */
export function controllerReference({
  apiVersion,
  kind,
  name,
  uid,
}: Omit<Owner, 'namespace'>): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** Lists what a reference lacks to be a complete controller reference. */
export function referenceProblems(reference: Partial<OwnerReference>): string[] {
  return [
    ...(['apiVersion', 'kind', 'name', 'uid'] as const)
      .filter((field) => !reference[field])
      .map((field) => `${field} must be set`),
    ...(['controller', 'blockOwnerDeletion'] as const)
      .filter((field) => reference[field] !== true)
      .map((field) => `${field} must be true`),
  ];
}

export function controllerOf(child: Child): OwnerReference | undefined {
  return child.metadata.ownerReferences?.find((reference) => reference.controller);
}

export function isControlledBy(child: Child, owner: Pick<Owner, 'uid'>): boolean {
  return controllerOf(child)?.uid === owner.uid;
}

export interface ClaimOptions<T> {
  readonly owner: Pick<Owner, 'uid'>;
  readonly selector: Labels;
  /** Labels are easily copied by mistake, so an orphan is adopted only if it also passes this test, usually of its name. */
  readonly mayAdopt: (orphan: T) => boolean;
}

export interface Claims<T> {
  readonly owned: T[];
  readonly adopt: T[];
  readonly release: T[];
}

/** Sorts candidates into those that the owner has, should adopt and should release. Objects of other owners are left out. */
export function claim<T extends Child>(
  candidates: Iterable<T>,
  { owner, selector, mayAdopt }: ClaimOptions<T>,
): Claims<T> {
  const claims: Claims<T> = { owned: [], adopt: [], release: [] };
  for (const child of candidates) {
    const controller = controllerOf(child);
    const selected = matches(child.metadata.labels, selector);
    if (controller?.uid === owner.uid) (selected ? claims.owned : claims.release).push(child);
    else if (!controller && selected && !isTerminating(child) && mayAdopt(child)) claims.adopt.push(child);
  }
  return claims;
}
