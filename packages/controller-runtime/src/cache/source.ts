import type { KubeObject, Resource, Stored } from '@muster/kube-client';
import type { Child } from '@muster/labels';
import { qualifiedName } from './resource-name.ts';

/** The fields that a cache needs of every object, whatever else `trim` drops. */
export interface Cached {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string | undefined;
    readonly uid: string;
    readonly resourceVersion: string;
  };
}

/** A trimmed object as a planner sees it. Its metadata also has its labels and owner references. */
export type CachedObject = Cached & Child;

/** Names an object that a controller reconciles. */
export interface OwnerName {
  /** Only the group is compared, since one object can be served under several versions. Left out, any group matches. */
  readonly apiVersion?: string | undefined;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** What to watch, and what to keep of each object. */
export interface Source<Kept extends Cached = Cached, Wire extends KubeObject = KubeObject> {
  readonly resource: Resource<Wire>;
  readonly labelSelector?: string;
  /**
   * `previous` is what was kept of the same uid until now, for facts that only a change reveals. A cache also gives the
   * time by the planner's clock, since the object's own times may come from a machine whose clock is wrong.
   */
  trim(object: Stored<Wire>, previous: Kept | undefined, now?: number): Kept;
  /** The keys under which `Cache.byIndex` finds this object. */
  indexKeys?(object: Kept): readonly string[];
  /** The owners to reconcile when this object changes. Set by `childSource` and `relatedSource`. */
  mapToOwners?(object: Kept): readonly OwnerName[];
  /** Set by `relatedSource`: the owners read these objects, and do not own them. */
  readonly isRelated?: boolean;
  /** The watch starts only once a planner reads this source, and its failure stops nothing else. */
  readonly onDemand?: boolean | undefined;
}

/** Delivered after the cache has changed. When a name is reused by a new uid, `removed` comes first, then `stored`. */
export type Change<T> =
  | { readonly type: 'stored'; readonly object: T; readonly previous: T | undefined }
  /** `object` is the final state if a watch event gave one, else the last that was seen. */
  | { readonly type: 'removed'; readonly object: T }
  /** Follows a whole list's changes: the cache now shows every write acknowledged before `startedAt` (`Clock.elapsed`). */
  | { readonly type: 'listed'; readonly startedAt: number };

/** How far a cache can be trusted. Unless it is `synced`, an object that it lacks may well exist. */
export type WatchState =
  | { readonly kind: 'syncing' }
  | { readonly kind: 'synced' }
  /** The list or the watch fails and is being retried. The cache holds what was last read, if anything. */
  | {
      readonly kind: 'failing';
      readonly problem: string;
      /** The resource's CRD is missing, so no such object exists. */
      readonly isNotServed?: true;
    };

/** A live, indexed view of one source. */
export interface Cache<Kept extends Cached = Cached> {
  get(namespace: string | undefined, name: string): Kept | undefined;
  byIndex(key: string): Iterable<Kept>;
  values(): Iterable<Kept>;
  subscribe(listener: (change: Change<Kept>) => void): () => void;
  /**
   * Takes in the API server's answer to our own request without waiting for the watch. It counts only if the cache
   * holds the same uid at an older resourceVersion; older versions that the watch or a list brings later are dropped.
   */
  absorb(object: Stored<KubeObject>): void;
  /** Starts an `onDemand` watch if it has not started, and gives the state. A cache without this is always synced. */
  watchState?(): WatchState;
  /** Calls back whenever `watchState` changes. Returns a function that unsubscribes. */
  subscribeToWatchState?(listener: () => void): () => void;
  /** Says that an event is overdue, so that the cache may check on its watch. */
  verify?(): void;
}

/** Tells a source from others, also from those of the same resource. */
export function sourceName({
  resource,
  labelSelector,
}: Pick<Source<Cached>, 'resource' | 'labelSelector'>): string {
  return labelSelector ? `${qualifiedName(resource)} ${labelSelector}` : qualifiedName(resource);
}

/** Gives the cache of a source. It throws for one that no controller watches. */
export type CacheOf = <T extends CachedObject>(source: Source<T>) => Cache<T>;
