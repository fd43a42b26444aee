import type { KubeObject, Resource } from '@muster/kube-client';
import type { CachedObject, Source } from '../cache/source.ts';
import { normal, targetOf, warning } from '../reconcile/actions.ts';
import type { CreateAction, DeleteAction, PatchAction } from '../reconcile/plan.ts';

/** A child as its controller wants it. The kind, the namespace and the owner reference may be left out. */
export type ChildManifest = KubeObject & { readonly metadata: { readonly name: string } };

/** The kind of child that a write goes to: the source that watches it, or its resource if the planner has no source. */
export type ChildKind = Source<CachedObject> | Resource;

export function destinationOf(kind: ChildKind): { resource: Resource; source?: Source<CachedObject> } {
  return 'resource' in kind ? { resource: kind.resource, source: kind } : { resource: kind };
}

/** Creates `object` as it is, and reports `SuccessfulCreate<Kind>` or `FailedCreate<Kind>`. */
export function createChild(childKind: ChildKind, object: ChildManifest): CreateAction {
  const destination = destinationOf(childKind);
  const { kind } = destination.resource;
  const { name } = object.metadata;
  return {
    verb: 'create',
    ...destination,
    object,
    onSuccess: [normal(`SuccessfulCreate${kind}`, `Created ${kind} ${name}`)],
    onFailure: [warning(`FailedCreate${kind}`, `Could not create ${kind} ${name}`)],
  };
}

/** Reports `FailedUpdate<Kind>` if the patch is refused, and nothing otherwise. */
export function patchChild(
  childKind: ChildKind,
  child: CachedObject,
  body: PatchAction['body'],
  type: PatchAction['type'] = 'merge',
): PatchAction {
  const destination = destinationOf(childKind);
  const { kind } = destination.resource;
  const onFailure = [warning(`FailedUpdate${kind}`, `Could not update ${kind} ${child.metadata.name}`)];
  return { verb: 'patch', ...destination, target: targetOf(child), type, body, onFailure };
}

/** Reports `SuccessfulDelete<Kind>` or `FailedDelete<Kind>`. */
export function deleteChild(childKind: ChildKind, child: CachedObject): DeleteAction {
  const destination = destinationOf(childKind);
  const { kind } = destination.resource;
  const { name } = child.metadata;
  return {
    verb: 'delete',
    ...destination,
    target: targetOf(child),
    onSuccess: [normal(`SuccessfulDelete${kind}`, `Deleted ${kind} ${name}`)],
    onFailure: [warning(`FailedDelete${kind}`, `Could not delete ${kind} ${name}`)],
  };
}
