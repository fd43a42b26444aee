import type { CachedObject, Source } from '../cache/source.ts';

/** One thing that a planner read from a source: an object by name, or the state of the watch. */
export interface Read {
  readonly source: Source<CachedObject>;
  readonly what: string;
}

export const WATCH_STATE = 'watch state';

export function objectKey(source: Source<CachedObject>, namespace: string | undefined, name: string): string {
  return `${(source.resource.namespaced && namespace) || ''}/${name}`;
}

/** Which owners read what in their last reconcile, so that a change reconciles those owners and no others. */
export class ReadIndex {
  readonly #byOwner = new Map<string, readonly Read[]>();
  readonly #bySource = new Map<Source<CachedObject>, Map<string, Set<string>>>();

  /** Replaces everything that is known of this owner's reads. */
  set(ownerKey: string, reads: readonly Read[]): void {
    for (const { source, what } of this.#byOwner.get(ownerKey) ?? []) {
      const readers = this.#bySource.get(source);
      const owners = readers?.get(what);
      if (owners?.delete(ownerKey) && owners.size === 0) readers?.delete(what);
    }
    for (const { source, what } of reads) {
      const readers = this.#bySource.get(source) ?? new Map<string, Set<string>>();
      this.#bySource.set(source, readers.set(what, (readers.get(what) ?? new Set<string>()).add(ownerKey)));
    }
    if (reads.length > 0) this.#byOwner.set(ownerKey, reads);
    else this.#byOwner.delete(ownerKey);
  }

  readersOf(source: Source<CachedObject>, what: string): Iterable<string> {
    return this.#bySource.get(source)?.get(what) ?? [];
  }
}
