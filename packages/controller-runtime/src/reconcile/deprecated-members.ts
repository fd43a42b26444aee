// Some members of a plan and of the observed state have a deprecated name. Only this file knows both names.
import type { Observed, ObservedState } from './observed.ts';
import type { Plan } from './plan.ts';

/** The plan under the current names alone. A plan that was put together from parts may use both. */
export function withCurrentNames<Status>(plan: Plan<Status>): Plan<Status> {
  const { standing = [], wakeAt, ...current } = plan;
  return {
    ...current,
    events: [...new Set([...(current.events ?? []), ...standing])],
    requeueAt: wakeAt ?? current.requeueAt,
  };
}

/**
 * Lets a caller read a plan, or a part of one, by the old names too. They are not enumerable, so a copy made by
 * spreading does not carry a second list of events that could go out of date.
 */
export function exposeOldNames<T extends Plan>(plan: T): T & { readonly standing: T['events'] } {
  const { events, requeueAt } = withCurrentNames(plan);
  const copy = { ...plan };
  if (plan.events && !('standing' in copy)) Object.defineProperty(copy, 'standing', { value: events });
  if (!('wakeAt' in copy)) Object.defineProperty(copy, 'wakeAt', { value: requeueAt });
  return copy as T & { readonly standing: T['events'] };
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
    children: (source) => observed.children(source),
    related: (source) => observed.children(source),
    find: (source, name, namespace) => observed.find(source, name, namespace),
    deleted: (source) => observed.departed(source),
    pollResult: (source, key) => observed.reading(source, key),
    // Its author knew nothing of on-demand watches, so an object that it lacks must not be taken for deleted.
    watchState: ({ onDemand }) => ({ kind: onDemand ? 'syncing' : 'synced' }),
  });
}
