import type { KubeObject, Resource, Stored } from '@muster/kube-client';
import { qualifiedName } from './failure.ts';

/** The least that a trimmed object keeps. */
export interface Cached {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string | undefined;
    readonly uid: string;
    readonly resourceVersion: string;
  };
}

/** What to watch, and what to keep of each object. */
export interface Source<Kept extends Cached = Cached, Wire extends KubeObject = KubeObject> {
  readonly resource: Resource<Wire>;
  readonly labelSelector?: string;
  /** `previous` is what was kept of the same uid until now, for facts that only a change reveals. */
  trim(object: Stored<Wire>, previous: Kept | undefined): Kept;
  /** The keys under which the store finds this object. */
  indexKeys?(object: Kept): readonly string[];
}

/** Told after the store has changed. A name that passes to a new uid is a removal, then a storing. */
export type Change<T> =
  | { readonly type: 'stored'; readonly object: T; readonly previous: T | undefined }
  /** `object` is the final state if a watch event gave one, else the last that was seen. */
  | { readonly type: 'removed'; readonly object: T }
  /** Follows a whole list's changes: the store now shows every write acknowledged before `startedAt` (`Clock.elapsed`). */
  | { readonly type: 'listed'; readonly startedAt: number };

/** A live, indexed view of one source. */
export interface Cache<Kept extends Cached = Cached> {
  get(namespace: string | undefined, name: string): Kept | undefined;
  byIndex(key: string): Iterable<Kept>;
  values(): Iterable<Kept>;
  subscribe(listener: (change: Change<Kept>) => void): () => void;
  /**
   * Takes in the server's answer to our own request without waiting for the watch. It counts only if the store
   * holds the same uid at an older resourceVersion; older versions that the watch or a list brings later are dropped.
   */
  absorb(object: Stored<KubeObject>): void;
}

/** Tells a source from others, also from those of the same resource. */
export function sourceName({
  resource,
  labelSelector,
}: Pick<Source<Cached>, 'resource' | 'labelSelector'>): string {
  return labelSelector ? `${qualifiedName(resource)} ${labelSelector}` : qualifiedName(resource);
}
