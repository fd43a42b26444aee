import { isControlledBy, isTerminating, type Labels, type Owner } from '@muster/labels';
import type { CachedObject, Source } from '../cache/source.ts';
import { combine, namesTaken } from '../reconcile/actions.ts';
import type { ObservedState } from '../reconcile/observed.ts';
import type { Action, ChildPlan, DeleteAction, Report } from '../reconcile/plan.ts';
import { type ChildManifest, deleteChild } from './child-actions.ts';
import { type ChildOptions, type ChildResult, planChild } from './plan-child.ts';

/** A `managedSource`, or any `childSource` together with the option `watchLabels`. */
export type ChildrenSource<T extends CachedObject> = Source<T> & { readonly watchLabels?: Labels };

/**
 * Plans what keeps one child as `wanted`: creates it if it is missing, updates it if it differs, and reports it if
 * another object holds its name. The result can be returned as a plan, or given to `combine`.
 */
export function reconcileChild<T extends CachedObject, Wanted extends ChildManifest>(
  owner: Owner,
  observed: Pick<ObservedState, 'find'>,
  source: ChildrenSource<T>,
  wanted: Wanted,
  options: ChildOptions<T, Wanted> = {},
): ChildResult<T> {
  const current = observed.find(source, wanted.metadata.name);
  return planChild(owner, source, current, wanted, { watchLabels: source.watchLabels, ...options });
}

export interface DeleteChildrenOptions {
  /** The names of the children to keep. */
  readonly except?: readonly string[];
  /** Replaces the `SuccessfulDelete<Kind>` event. */
  onDeleted?(name: string): readonly Report[];
}

/** Deletes the children of a source that `owner` controls, unless they are already being deleted. */
export function deleteChildren(
  owner: Pick<Owner, 'uid'>,
  observed: Pick<ObservedState, 'children'>,
  source: Source<CachedObject>,
  { except, onDeleted }: DeleteChildrenOptions = {},
): DeleteAction[] {
  const kept = new Set(except);
  return observed
    .children(source)
    .filter(
      (child) => isControlledBy(child, owner) && !isTerminating(child) && !kept.has(child.metadata.name),
    )
    .map((child) => ({
      ...deleteChild(source, child),
      ...(onDeleted && { onSuccess: onDeleted(child.metadata.name) }),
    }));
}

export interface ChildrenOptions<T extends CachedObject, Wanted extends ChildManifest = ChildManifest>
  extends ChildOptions<T, Wanted>, Pick<DeleteChildrenOptions, 'onDeleted'> {
  /** The most children to create in this plan. Those that come first in `wanted` are created first. */
  readonly createLimit?: number;
}

/**
 * `reconcileChild` for all of an owner's children of one source. It also deletes those that `wanted` does not name,
 * and does so first, because they may hold quota or ports that the others need.
 */
export function reconcileChildren<T extends CachedObject, Wanted extends ChildManifest>(
  owner: Owner,
  observed: Pick<ObservedState, 'find' | 'children'>,
  source: ChildrenSource<T>,
  wanted: readonly Wanted[],
  options: ChildrenOptions<T, Wanted> = {},
): Required<ChildPlan> {
  const { createLimit = Infinity, onDeleted, watchLabels = source.watchLabels } = options;
  const except = wanted.map(({ metadata }) => metadata.name);
  const actions: Action[] = deleteChildren(owner, observed, source, { except, onDeleted });
  const holders: T[] = [];
  let missing = 0;
  for (const manifest of wanted) {
    const current = observed.find(source, manifest.metadata.name);
    if (!current && ++missing > createLimit) continue;
    const result = planChild(owner, source, current, manifest, { ...options, watchLabels });
    if (current && result.state === 'taken') holders.push(current);
    actions.push(...(result.actions ?? []));
  }
  // Taken names are reported together, so that a thousand of them are one event.
  return combine({ actions }, namesTaken(source.resource, holders, owner));
}
