import {
  type CachedObject,
  type ChildManifest,
  type ChildOptions,
  type ChildrenSource,
  type ChildResult,
  type ObservedState,
  type PatchAction,
  patchChild,
  reconcileChild,
  type Source,
} from '@muster/controller-runtime';
import type { LabelSelector } from '@muster/kubernetes-api/meta/v1';
import { isControlledBy, type Labels, sameLabels } from '@muster/labels';
import type { ObjectPlan } from './object-plan.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';

/**
 * `reconcileChild` with this controller's defaults: an orphan under a child's name is adopted, nothing is updated
 * unless `update` is given, and a taken name is a problem, so that the status shows it too.
 */
export function reconcileShuffleChild<T extends CachedObject, Wanted extends ChildManifest>(
  shuffle: ShuffleOwner,
  observed: ObservedState,
  source: ChildrenSource<T>,
  wanted: Wanted,
  options: ChildOptions<T, Wanted> = {},
): ObjectPlan & Pick<ChildResult<T>, 'owned'> {
  const withDefaults: ChildOptions<T, Wanted> = { mayAdopt: () => true, update: false, ...options };
  const {
    owned,
    actions,
    blocked,
    events = [],
  } = reconcileChild(shuffle, observed, source, wanted, withDefaults);
  const problems = events
    .filter(({ type }) => type === 'Warning')
    .map(({ reason, message }) => ({ reason, message }));
  return { owned, actions, blocked, problems };
}

/** The child of this name if `shuffle` controls it, even while it is being deleted. */
export function ownedChild<T extends CachedObject>(
  shuffle: ShuffleOwner,
  observed: ObservedState,
  source: Source<T>,
  name: string,
): T | undefined {
  const live = observed.find(source, name);
  return live && isControlledBy(live, shuffle) ? live : undefined;
}

/** A workload's selector is immutable, so an orphan with a different selector cannot be adopted. */
export function selectsBy(labels: Labels, selector: LabelSelector | undefined): boolean {
  return sameLabels(selector?.matchLabels, labels) && !selector?.matchExpressions?.length;
}

export function strategicPatch(
  source: Source<CachedObject>,
  child: CachedObject,
  body: PatchAction['body'],
): PatchAction {
  return patchChild(source, child, body, 'strategic');
}
