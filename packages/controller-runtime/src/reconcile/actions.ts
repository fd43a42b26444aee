import type { Resource } from '@muster/kube-client';
import { controllerOf, controllerReference, isControlledBy, isTerminating, type Owner } from '@muster/labels';
import type { EventNote } from '../events/recorder.ts';
import type { Tracked } from './controller.ts';
import type { Action, PatchAction, Plan, Target } from './plan.ts';

export const normal = (reason: string, message: string): EventNote => ({ type: 'Normal', reason, message });
export const warning = (reason: string, message: string): EventNote => ({ type: 'Warning', reason, message });

export function targetOf({ metadata: { namespace, name, uid } }: { readonly metadata: Target }): Target {
  return { namespace, name, uid };
}

/** Makes `owner` the controller of an orphan. A cached owner may be gone, and its children would be collected at once. */
export function adopt(resource: Resource, child: Tracked, owner: Owner): PatchAction {
  const body = { metadata: { ownerReferences: [controllerReference(owner)] } };
  return { verb: 'patch', resource, target: targetOf(child), type: 'strategic', body, recheckOwner: true };
}

/** Removes `owner`'s reference from a child, and no other. */
export function release(resource: Resource, child: Tracked, owner: Owner): PatchAction {
  const body = { metadata: { ownerReferences: [{ $patch: 'delete', uid: owner.uid }] } };
  return { verb: 'patch', resource, target: targetOf(child), type: 'strategic', body };
}

/** The part of a plan that concerns children. */
export type Work = Pick<Plan, 'actions' | 'standing' | 'blocked'>;

export function combine(...parts: readonly Work[]): Required<Work> {
  return {
    actions: parts.flatMap((part): readonly Action[] => part.actions ?? []),
    standing: parts.flatMap((part) => part.standing ?? []),
    blocked: parts.some((part) => part.blocked),
  };
}

/** What to do when other objects hold names that `owner` needs: leave them alone, say so once, and look again. */
export function namesTaken(resource: Resource, holders: readonly Tracked[], owner: Owner): Work {
  const strangers = holders.filter((holder) => {
    const controller = controllerOf(holder);
    // The owner's own, and those of its predecessor by name, are already on their way out.
    return !isTerminating(holder) && !(controller?.kind === owner.kind && controller.name === owner.name);
  });
  const [first] = strangers;
  if (!first) return { blocked: holders.length > 0, ...leftovers(resource, holders, owner) };
  const controller = controllerOf(first);
  const whose = controller ? `belongs to ${controller.kind} ${controller.name}` : 'was made by someone else';
  const more = strangers.length > 1 ? ` The same goes for ${strangers.length - 1} more.` : '';
  const message = `${resource.kind} ${first.metadata.name} already exists and ${whose}; delete it, or give this ${owner.kind} another name.${more}`;
  return { blocked: true, standing: [warning('ErrResourceExists', message)] };
}

/** The garbage collector can overlook them. No name or count is given, since each new message is a new event. */
function leftovers({ kind }: Resource, holders: readonly Tracked[], owner: Owner): Work {
  if (holders.every((holder) => isTerminating(holder) || isControlledBy(holder, owner))) return {};
  const message = `Waiting for each ${kind} of an earlier ${owner.kind} ${owner.name} to be garbage collected; delete any that stays.`;
  return { standing: [normal('WaitingForLeftovers', message)] };
}
