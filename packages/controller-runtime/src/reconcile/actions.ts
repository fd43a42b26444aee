import type { Resource } from '@muster/kube-client';
import { controllerOf, controllerReference, isControlledBy, isTerminating, type Owner } from '@muster/labels';
import type { CachedObject } from '../cache/source.ts';
import type { EventSpec } from '../events/recorder.ts';
import { exposeOldNames, withCurrentNames } from './deprecated-members.ts';
import { isSameKind } from './owner-key.ts';
import type { ChildPlan, PatchAction, Target } from './plan.ts';

export const normal = (reason: string, message: string): EventSpec => ({ type: 'Normal', reason, message });
export const warning = (reason: string, message: string): EventSpec => ({ type: 'Warning', reason, message });

/** A warning for a plan's `events` that says what holds the owner up. `waitsOf` finds it, for the owner's status. */
export function waiting(reason: string, message: string): EventSpec {
  return { ...warning(reason, message), isWait: true };
}

export function targetOf({ metadata: { namespace, name, uid } }: { readonly metadata: Target }): Target {
  return { namespace, name, uid };
}

/**
 * Makes `owner` the controller of an orphan. The cache may still show an owner that has been deleted, and the garbage
 * collector would delete whatever that owner adopts. So the owner is read again before this patch is sent.
 */
export function adopt(resource: Resource, child: CachedObject, owner: Owner): PatchAction {
  const body = { metadata: { ownerReferences: [controllerReference(owner)] } };
  return { verb: 'patch', resource, target: targetOf(child), type: 'strategic', body, recheckOwner: true };
}

/** Removes `owner`'s reference from a child, and no other. */
export function release(resource: Resource, child: CachedObject, owner: Owner): PatchAction {
  const body = { metadata: { ownerReferences: [{ $patch: 'delete', uid: owner.uid }] } };
  return { verb: 'patch', resource, target: targetOf(child), type: 'strategic', body };
}

/** Joins plans for several children into one, keeping their order. */
export function combine(...parts: readonly ChildPlan[]): Required<ChildPlan> {
  return exposeOldNames({
    actions: parts.flatMap((part) => part.actions ?? []),
    events: parts.flatMap((part) => withCurrentNames(part).events ?? []),
    blocked: parts.some((part) => part.blocked),
  });
}

/** The plan for when other objects have names that `owner` needs: leave them alone, warn once, and retry with backoff. */
export function namesTaken(
  resource: Resource,
  holders: readonly CachedObject[],
  owner: Owner,
  advice = `delete it, or give this ${owner.kind} another name`,
): ChildPlan {
  // An object that is terminating, or that belongs to an earlier owner of this name, will go without anyone's help.
  const [first, ...others] = holders.filter((holder) => {
    const controller = controllerOf(holder);
    return !isTerminating(holder) && !(controller?.name === owner.name && isSameKind(controller, owner));
  });
  if (!first) return exposeOldNames({ blocked: holders.length > 0, ...leftovers(resource, holders, owner) });
  const controller = controllerOf(first);
  const whose = controller ? `belongs to ${controller.kind} ${controller.name}` : 'was made by someone else';
  const more = others.length > 0 ? ` The same goes for ${others.length} more.` : '';
  const message = `${resource.kind} ${first.metadata.name} already exists and ${whose}; ${advice}.${more}`;
  return exposeOldNames({ blocked: true, events: [waiting('ErrResourceExists', message)] });
}

/**
 * The garbage collector can overlook an earlier owner's children, so the user is told what the wait is for. The message
 * has no name or count in it, because each different message would be sent as a new event.
 */
function leftovers({ kind }: Resource, holders: readonly CachedObject[], owner: Owner): ChildPlan {
  if (holders.every((holder) => isTerminating(holder) || isControlledBy(holder, owner))) return {};
  const message = `A ${kind} of an earlier ${owner.kind} ${owner.name} has yet to be garbage collected; delete any that stays.`;
  return { events: [waiting('WaitingForLeftovers', message)] };
}
