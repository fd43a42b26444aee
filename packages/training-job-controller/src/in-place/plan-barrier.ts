import { combine, earliest, type Plan, waiting } from '@muster/controller-runtime';
import { reconcileChildResources } from '../child-resources/reconcile.ts';
import type { ReconcileContext } from '../engine.ts';
import { createMissingPods, deleteForRestart } from '../pods/plan-pods.ts';
import { replicaStatesOf } from '../recovery/detect.ts';
import { reconcileServices } from '../services/services.ts';
import { type Barrier, barrierDeadline, barrierOf, USUAL_WAIT_MS } from './barrier.ts';
import { endBackOffs } from './end-back-off.ts';
import { instruct, stopInstruction } from './instructions.ts';
import { redeliver } from './redeliver.ts';

export type RestartPlan = Pick<Plan, 'actions' | 'events' | 'blocked' | 'polls' | 'requeueAt'>;

/** Brings a job's pods to the barrier: stops the attempt in those that stay, and replaces the others. */
export function planBarrier(context: ReconcileContext): RestartPlan {
  const barrier = barrierOf(context);
  const stops = barrier.kept.flatMap(({ pod, group }) => instruct(pod, stopInstruction(context, group)));
  const kept = barrier.kept.map(({ pod }) => pod);
  const backOffs = endBackOffs(kept, context.now);
  // A container that is down cannot answer. Its pod is changed when the back-off ends.
  const retries = redeliver(
    kept.filter(({ wrapper }) => !wrapper?.isDown),
    barrier.answers,
  );
  const { events, requeueAt } = nameWait(context, barrier);
  const children = combine(
    { actions: [...stops, ...retries, ...backOffs.actions].slice(0, context.writeLimit) },
    { actions: deleteForRestart(context, barrier.toDelete) },
    // Until a pod has its instruction it counts as left over, and a file that lists the running workers would lose it.
    stops.length === 0 ? createReplacements(context) : {},
    { events },
  );
  return { ...children, polls: [barrier.poll], requeueAt: earliest(requeueAt, backOffs.requeueAt) };
}

function createReplacements(context: ReconcileContext): RestartPlan {
  const replicas = replicaStatesOf(context);
  const childResources = reconcileChildResources(context, replicas);
  if (childResources.holds) return childResources;
  return combine(childResources, createMissingPods(context, replicas), reconcileServices(context));
}

function nameWait(context: ReconcileContext, barrier: Barrier): Pick<RestartPlan, 'events' | 'requeueAt'> {
  const { waitsFor, since } = barrier;
  if (!waitsFor) return {};
  const { now } = context;
  const namedAt = since + USUAL_WAIT_MS;
  const message = `The next attempt waits, because ${waitsFor.summary}.`;
  return {
    events: now >= namedAt ? [waiting('WaitingAtBarrier', message)] : [],
    requeueAt: earliest(...[namedAt, barrierDeadline(context, barrier)].filter((at) => at > now)),
  };
}
