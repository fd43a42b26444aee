// Some members of a plan and of the observed state have a deprecated name. Only this file knows both names.
import type { EventSpec } from '../events/recorder.ts';
import type { Observed, ObservedState } from './observed.ts';
import type { Plan } from './plan.ts';

/** The lists of events that `exposeOldNames` has put under both names. */
const underBothNames = new WeakSet<readonly EventSpec[]>();

/** The plan under the current names alone. A plan that was put together from parts may use both. */
export function withCurrentNames<Status>(plan: Plan<Status>): Plan<Status> {
  const { standing, wakeAt, ...current } = plan;
  return { ...current, events: eventsOf(plan), requeueAt: requeueAtOf(plan) };
}

/** If the two differ the earlier one is used, since an early reconcile does no harm and a late one misses a deadline. */
function requeueAtOf({ requeueAt, wakeAt }: Plan): number | undefined {
  return requeueAt === undefined || wakeAt === undefined
    ? (requeueAt ?? wakeAt)
    : Math.min(requeueAt, wakeAt);
}

function eventsOf({ events, standing }: Plan): readonly EventSpec[] {
  if (!events || !standing) return events ?? standing ?? [];
  // A caller who spreads a part and then sets one name means to replace the list, which is still under the other name.
  if (underBothNames.has(standing)) return events;
  if (underBothNames.has(events)) return standing;
  return [...new Set([...events, ...standing])];
}

/** Gives a plan, or a part of one, the old names too, for a function whose callers may read either. */
export function exposeOldNames<T extends Plan>(plan: T): T & { readonly standing: T['events'] } {
  const events = [...eventsOf(plan)];
  underBothNames.add(events);
  const requeueAt = requeueAtOf(plan);
  return {
    ...plan,
    ...((plan.events ?? plan.standing) && { events, standing: events }),
    ...(requeueAt !== undefined && { requeueAt, wakeAt: requeueAt }),
  } as T & { readonly standing: T['events'] };
}

/** Adds the old names to an observed state that has only the current ones. */
export function withOldObservedNames(observed: Omit<ObservedState, 'departed' | 'reading'>): ObservedState {
  return { ...observed, departed: observed.deleted, reading: observed.pollResult };
}

/** Fills in what a hand-written `Observed`, as in an older test of a planner, does not have. */
export function completeObserved(observed: Observed | ObservedState): ObservedState {
  if ('related' in observed) return observed;
  return withOldObservedNames({
    writtenStatus: observed.writtenStatus,
    waits: [],
    children: (source) => observed.children(source),
    related: (source) => observed.children(source),
    find: (source, name, namespace) => observed.find(source, name, namespace),
    deleted: (source) => observed.departed(source),
    pollResult: (source, key) => observed.reading(source, key),
    polledSince: () => undefined,
    // Its author knew nothing of on-demand watches, so an object that it lacks must not be taken for deleted.
    watchState: ({ onDemand }) => ({ kind: onDemand ? 'syncing' : 'synced' }),
  });
}
