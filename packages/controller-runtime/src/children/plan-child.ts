import {
  controllerOf,
  controllerReference,
  isControlledBy,
  isTerminating,
  type Labels,
  matches,
  type Owner,
} from '@muster/labels';
import { adopt, namesTaken } from '../reconcile/actions.ts';
import type { CachedObject } from '../cache/source.ts';
import type { Action, ChildPlan, CreateAction, Report, PatchAction } from '../reconcile/plan.ts';
import {
  type ChildKind,
  type ChildManifest,
  createChild,
  destinationOf,
  patchChild,
} from './child-actions.ts';
import { statedFieldsPatch } from './stated-fields.ts';

/** `T` is the child as it is cached, and `Wanted` its manifest. */
export interface ChildOptions<T extends CachedObject, Wanted extends ChildManifest = ChildManifest> {
  /**
   * The labels that the source's watch selects. They are set on a new child, and added to an owned child that lacks
   * them. A `managedSource` supplies its own.
   */
  readonly watchLabels?: Labels;
  /** With `false`, a missing child is not created yet. */
  readonly mayCreate?: boolean;
  /** Whether to adopt an object that has the child's name and no controller. By default none is adopted. */
  mayAdopt?(orphan: T): boolean;
  /** Whether an object that has the child's name, and is not adopted, may be used without being owned or changed. */
  mayBorrow?(existing: T): boolean;
  /** Replaces the advice to delete the object that has the child's name, or to rename the owner. */
  readonly adviceIfTaken?: string | undefined;
  /** The merge patch that updates an owned child, or `undefined` if it needs none. The default is `statedFieldsPatch`. */
  diff?(current: T, wanted: Wanted): PatchAction['body'] | undefined;
  /** Replaces `diff` where an update is some other write, such as a deletion. With `false`, the child is never updated. */
  readonly update?: false | ((current: T, wanted: Wanted) => Action | undefined);
  /** Replaces `createChild`. It is given the complete object, with its owner reference and labels. */
  create?(object: Wanted): CreateAction;
  /** Replaces the `SuccessfulCreate<Kind>` event. */
  onCreated?(name: string): readonly Report[];
}

/** What holds a child's name. */
export type ChildState =
  /** Nothing does. */
  | 'absent'
  /** The owner's child, which is not being deleted. */
  | 'owned'
  /** An orphan, which this plan adopts. */
  | 'adopting'
  /** Someone else's object, which `mayBorrow` accepts. */
  | 'borrowed'
  /** Someone else's object, or one that is being deleted. The plan is `blocked`. */
  | 'taken';

export interface ChildResult<T extends CachedObject> extends ChildPlan {
  readonly state: ChildState;
  /** The child, if `state` is `owned`. */
  readonly owned?: T;
}

/** `reconcileChild` for a planner that has already looked the child up: `current` is whatever holds its name. */
export function planChild<T extends CachedObject, Wanted extends ChildManifest>(
  owner: Owner,
  kind: ChildKind,
  current: T | undefined,
  wanted: Wanted,
  options: ChildOptions<T, Wanted> = {},
): ChildResult<T> {
  if (!current) {
    const actions = options.mayCreate === false ? [] : [creation(owner, kind, wanted, options)];
    return { state: 'absent', actions };
  }
  const destination = destinationOf(kind);
  if (!isTerminating(current)) {
    if (isControlledBy(current, owner)) {
      return { state: 'owned', owned: current, actions: updates(kind, current, wanted, options) };
    }
    if (!controllerOf(current) && options.mayAdopt?.(current)) {
      return {
        state: 'adopting',
        actions: [{ ...adopt(destination.resource, current, owner), ...destination }],
      };
    }
    if (options.mayBorrow?.(current)) return { state: 'borrowed', actions: [] };
  }
  return {
    state: 'taken',
    actions: [],
    ...namesTaken(destination.resource, [current], owner, options.adviceIfTaken),
  };
}

function creation<T extends CachedObject, Wanted extends ChildManifest>(
  owner: Owner,
  childKind: ChildKind,
  wanted: Wanted,
  { watchLabels, create, onCreated }: ChildOptions<T, Wanted>,
): CreateAction {
  const { apiVersion, kind } = destinationOf(childKind).resource;
  const metadata = {
    namespace: owner.namespace,
    ...wanted.metadata,
    ...(watchLabels && { labels: { ...wanted.metadata.labels, ...watchLabels } }),
    ownerReferences: [...(wanted.metadata.ownerReferences ?? []), controllerReference(owner)],
  };
  const object = { apiVersion, kind, ...wanted, metadata };
  const action = create ? create(object) : createChild(childKind, object);
  return onCreated ? { ...action, onSuccess: onCreated(metadata.name) } : action;
}

function updates<T extends CachedObject, Wanted extends ChildManifest>(
  kind: ChildKind,
  current: T,
  wanted: Wanted,
  { watchLabels = {}, diff = statedFieldsPatch, update }: ChildOptions<T, Wanted>,
): Action[] {
  let body = update === undefined ? diff(current, wanted) : undefined;
  if (!matches(current.metadata.labels, watchLabels)) body = withLabels(body, watchLabels);
  const customUpdate = update && update(current, wanted);
  return [...(body ? [patchChild(kind, current, body)] : []), ...(customUpdate ? [customUpdate] : [])];
}

function withLabels(body: PatchAction['body'] | undefined, labels: Labels): PatchAction['body'] {
  const metadata: { readonly labels?: object } = body?.metadata ?? {};
  return { ...body, metadata: { ...metadata, labels: { ...metadata.labels, ...labels } } };
}
