import { type CachedObject, managedSource, type Source } from '@muster/controller-runtime';
import type { KubeObject, Resource, Stored } from '@muster/kube-client';
import { LabelKey, type Labels } from '@muster/labels';

/** The top-level fields of a child that the engine keeps as wanted, such as `spec` or `data`. */
export type Content = Readonly<Record<string, unknown>>;

export interface CachedChildResource extends CachedObject {
  readonly content: Content;
  readonly phase?: string | undefined;
  /** What its own controller reports to be wrong. They are quoted when the job says that it waits for this child. */
  readonly problems?: readonly string[] | undefined;
}

/** Child resources have no replica labels. This label lets us watch them without watching every object of their kind. */
export const WATCH_LABELS: Labels = { [LabelKey.managedBy]: 'training-operator' };

/**
 * Watches one kind of child resource. `keep` picks the fields to cache. The engine removes any field of `content`
 * that is not wanted, so `keep` must leave out those that the API server or another controller sets. It is also
 * given what was cached of the same object until now.
 */
export function childResourceSource<T extends KubeObject>(
  resource: Resource<T>,
  keep: (
    object: Stored<T>,
    previous: CachedChildResource | undefined,
  ) => Omit<CachedChildResource, 'metadata'>,
  watchLabels = WATCH_LABELS,
): Source<CachedChildResource> {
  return managedSource<T, Omit<CachedChildResource, 'metadata'>>(resource, watchLabels, keep);
}
