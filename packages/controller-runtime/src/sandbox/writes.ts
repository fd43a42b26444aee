import type { KubeObject, Resource, Stored } from '@muster/kube-client';
import type { Action, BestEffortApply } from '../reconcile/plan.ts';
import type { MemoryCluster } from './memory-cluster.ts';

/** One write request of a planner's. */
export interface SandboxWrite {
  /** `status` replaces the owner's status. The plan's `patch` of the owner is a `patch` like any other. */
  readonly verb: 'create' | 'patch' | 'status' | 'delete';
  readonly resource: Resource;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  /** The object to create, the patch, or the status. */
  readonly body?: unknown;
  /** What was stored under the name when the request came. */
  readonly before: Stored<KubeObject> | undefined;
  /** Set if nothing was written: the name of a new object was in use, or the target no longer existed. */
  readonly refusal?: 'exists' | 'gone';
}

/** Such as `create Pod a`, or `create Pod a (exists)` for a write that was refused. */
export function describeWrite({ verb, kind, name, refusal }: SandboxWrite): string {
  return `${verb} ${kind} ${name}${refusal ? ` (${refusal})` : ''}`;
}

/** Carries out one action. A refusal other than those that the executor expects is thrown. */
export function performAction(cluster: MemoryCluster, action: Action): SandboxWrite {
  const { verb, resource } = action;
  const { namespace, name } = verb === 'create' ? action.object.metadata : action.target;
  if (resource.namespaced && !namespace)
    throw new Error(`The plan's ${verb} of ${resource.kind} ${name} has no namespace`);
  const before = cluster.get(resource, { namespace, name });
  const body = verb === 'create' ? action.object : verb === 'patch' ? action.body : undefined;
  const write = { verb, resource, kind: resource.kind, namespace, name, body, before };

  if (verb === 'create') {
    if (before) return { ...write, refusal: 'exists' };
    cluster.create(resource, action.object);
  } else if (before?.metadata.uid !== action.target.uid) {
    return { ...write, refusal: 'gone' };
  } else if (verb === 'patch') {
    cluster.patch(resource, action.target, action);
  } else {
    cluster.delete(resource, action.target, action.force ? { gracePeriodSeconds: 0 } : {});
  }
  return write;
}

export function performApply(
  cluster: MemoryCluster,
  { resource, object, fieldManager }: BestEffortApply,
): SandboxWrite {
  const { namespace, name } = object.metadata;
  const before = cluster.get(resource, { namespace, name });
  cluster.patch(resource, { namespace, name }, { type: 'apply', body: object, fieldManager });
  return {
    verb: before ? 'patch' : 'create',
    resource,
    kind: resource.kind,
    namespace,
    name,
    body: object,
    before,
  };
}
