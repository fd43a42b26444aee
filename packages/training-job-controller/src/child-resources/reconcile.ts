import {
  type ChildManifest,
  type ChildPlan,
  type ChildResult,
  combine,
  createChild,
  createMergePatch,
  deleteChildren,
  type EventSpec,
  reconcileChild,
  waiting,
} from '@muster/controller-runtime';
import type { ReconcileContext } from '../engine.ts';
import type { ChildResource, WantedChildResource } from '../framework.ts';
import { ReplicaStates } from '../pods/replica-states.ts';
import { refreshVolumes } from './refresh-volumes.ts';
import { type CachedChildResource, WATCH_LABELS } from './source.ts';

export interface ChildResourcePlan extends ChildPlan {
  /** What has to wait, because a child resource is missing or not ready. */
  readonly holds?: ChildResource['holds'];
}

export function reconcileChildResources(
  context: ReconcileContext,
  replicas: ReplicaStates,
): ChildResourcePlan {
  const plans = context.childResources.map((child) => reconcileOne(context, child, replicas));
  const holds = (['start', 'pods'] as const).find((what) => plans.some((plan) => plan.holds === what));
  return { ...combine(...plans), holds };
}

/** For a suspended job. Its pods are on their way out, so the children are planned as if it had none. */
export function reconcileWhileSuspended(context: ReconcileContext): ChildPlan {
  const { job, pods, record, framework, childResources } = context;
  if (!job.isBuildable || !framework.upstreamCompat?.hasChildrenWhileSuspended) return {};
  const none = new ReplicaStates(job, { ...pods, replicas: new Map() }, [], record);
  return combine(
    ...childResources
      .filter(({ lifetime }) => lifetime === 'job')
      .map((child) => reconcileOne(context, child, none)),
  );
}

/** Deletes the child resources that exist only while the job runs. */
export function deleteRunChildResources(context: ReconcileContext): ChildPlan {
  return combine(...context.childResources.map((child) => deleteIfOnlyForRun(context, child)));
}

function reconcileOne(
  context: ReconcileContext,
  child: ChildResource,
  replicas: ReplicaStates,
): ChildResourcePlan {
  const { job, observed, framework } = context;
  const name = child.name(job);
  if (name === undefined) return deleteIfOnlyForRun(context, child);
  const current = observed.find(child.source, name);
  const wanted = child.wanted(job, { framework, replicas, observed, current, census: replicas });
  if (!wanted) return deleteIfOnlyForRun(context, child);

  const { state, owned, ...plan } = write(context, child, { ...wanted, name }, replicas);
  const isUsable = current !== undefined && (state === 'owned' || state === 'borrowed');
  if (isUsable && (child.isReady?.(current) ?? true)) return plan;
  // A PodGroup's waits depend on the job's pods too, so `gangWaits` names those.
  const isNamedHere = isUsable && child.holds !== undefined && child !== context.gang?.podGroup;
  const events = [...(plan.events ?? []), ...(isNamedHere ? [notReady(child, current)] : [])];
  // A borrowed object lacks our label, so no watch will say when it becomes ready. `blocked` makes the runtime retry.
  return { ...plan, events, holds: child.holds, blocked: plan.blocked || state === 'borrowed' };
}

/** Creates or updates the child, if that is needed. */
function write(
  { job, observed }: ReconcileContext,
  child: ChildResource,
  wanted: WantedChildResource & { readonly name: string },
  replicas: ReplicaStates,
): ChildResult<CachedChildResource> {
  const { name, content, generate, labels, annotations = {}, isOwnerless } = wanted;
  const current = observed.find(child.source, name);
  const metadata: ChildManifest['metadata'] = {
    name,
    labels,
    ...(Object.keys(annotations).length > 0 && { annotations }),
  };
  const changes = current && createMergePatch(current.content, content);
  const result = reconcileChild(
    job,
    observed,
    child.source,
    { metadata, ...content },
    {
      watchLabels: child.source.watchLabels ?? WATCH_LABELS,
      diff: () => changes,
      mayBorrow: (existing) => child.mayBorrow?.(existing) ?? false,
      adviceIfTaken: child.adviceIfTaken?.(job),
      onCreated: () => child.onCreated ?? [],
      ...(isOwnerless && {
        create: ({ metadata: { ownerReferences, ...ownerless }, ...object }) =>
          createChild(child.source, { ...object, metadata: ownerless }),
      }),
    },
  );
  // A patch that only adds our label must leave generated values, and the pods, as they are.
  const { state, owned, actions = [] } = result;
  if (state !== 'absent' && !(owned && changes)) return result;
  const writes = generate ? actions.map((action) => ({ ...action, generate })) : actions;
  return { ...result, actions: [...writes, ...(owned ? refreshVolumes(child, owned, replicas) : [])] };
}

function notReady({ source }: ChildResource, { metadata, problems = [] }: CachedChildResource): EventSpec {
  const why = problems.length > 0 ? `: ${problems.join(', ')}` : '';
  return waiting('ChildNotReady', `${source.resource.kind} ${metadata.name} is not ready${why}`);
}

function deleteIfOnlyForRun({ job, observed }: ReconcileContext, child: ChildResource): ChildPlan {
  if (child.lifetime !== 'run') return {};
  return { actions: deleteChildren(job, observed, child.source, { onDeleted: () => child.onDeleted ?? [] }) };
}
