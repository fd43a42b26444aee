import type { KubeObject, Page, Stored } from '@muster/kube-client';
import type { Logger } from '../logger.ts';
import { isNewer } from './resource-version.ts';
import type { Cache, Cached, Change, Source } from './source.ts';
import { Store } from './store.ts';

/** A list that has been read and trimmed, and that nobody can see yet. */
export interface Snapshot<Kept extends Cached> {
  readonly store: Store<Kept>;
  readonly resourceVersion: string;
}

/** Turns lists, watch events and our own answers into changes of a store. It knows nothing of connections. */
export class ObjectCache<Kept extends Cached> implements Cache<Kept> {
  readonly #source: Source<Kept>;
  readonly #log: Logger;
  readonly #listeners = new Set<(change: Change<Kept>) => void>();
  #store: Store<Kept>;

  constructor(source: Source<Kept>, log: Logger) {
    this.#source = source;
    this.#log = log;
    this.#store = this.#emptyStore();
  }

  get(namespace: string | undefined, name: string): Kept | undefined {
    return this.#store.get(this.#source.resource.namespaced ? namespace : undefined, name);
  }

  byIndex(key: string): Iterable<Kept> {
    return this.#store.byIndex(key);
  }

  values(): Iterable<Kept> {
    return this.#store.values();
  }

  subscribe(listener: (change: Change<Kept>) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  absorb(object: Stored<KubeObject>): void {
    if (this.#sameUid(object)) this.put(object);
  }

  put(object: Stored<KubeObject>): void {
    const held = this.#store.get(object.metadata.namespace, object.metadata.name);
    const previous = held?.metadata.uid === object.metadata.uid ? held : undefined;
    if (previous && !isNewer(object.metadata.resourceVersion, previous.metadata.resourceVersion)) return;
    if (held && !previous) this.#drop(held, held);
    const kept = this.#trimInto(this.#store, object, previous);
    if (kept) this.#tell({ type: 'stored', object: kept, previous });
  }

  /** Counts even if a later version was absorbed: once an object has left the selector, no event follows. */
  remove(object: Stored<KubeObject>): void {
    const held = this.#sameUid(object);
    if (!held) return;
    const outdated = isNewer(held.metadata.resourceVersion, object.metadata.resourceVersion);
    this.#drop(held, (outdated ? undefined : this.#trimInto(undefined, object, held)) ?? held);
  }

  /** Trims page by page, so that no more than one page is ever held in full. */
  async read(pages: AsyncIterable<Page<KubeObject>>): Promise<Snapshot<Kept>> {
    const store = this.#emptyStore();
    let resourceVersion = '';
    for await (const page of pages) {
      resourceVersion = page.resourceVersion;
      for (const object of page.items) {
        const held = this.#sameUid(object);
        const unchanged = held?.metadata.resourceVersion === object.metadata.resourceVersion;
        // If the new version cannot be trimmed the old one stays, or the object would look deleted.
        if ((unchanged || !this.#trimInto(store, object, held)) && held) store.set(held);
      }
    }
    return { store, resourceVersion };
  }

  /** `rewound` says that the cluster has gone back in time, so that our higher versions mean nothing. */
  swap({ store, resourceVersion }: Snapshot<Kept>, startedAt: number, rewound: boolean): void {
    const old = this.#store;
    const changes: Change<Kept>[] = [];
    for (const held of old.values()) {
      const { namespace, name, uid, resourceVersion: version } = held.metadata;
      const listed = store.get(namespace, name);
      if (listed?.metadata.uid !== uid) {
        changes.push({ type: 'removed', object: held });
      } else if (listed !== held) {
        const absorbedSince = !rewound && isNewer(version, resourceVersion);
        if (absorbedSince || version === listed.metadata.resourceVersion) store.set(held);
      }
    }
    for (const object of store.values()) {
      const held = old.get(object.metadata.namespace, object.metadata.name);
      if (held === object) continue;
      changes.push({
        type: 'stored',
        object,
        previous: held?.metadata.uid === object.metadata.uid ? held : undefined,
      });
    }
    this.#store = store;
    for (const change of changes) this.#tell(change);
    this.#tell({ type: 'listed', startedAt });
  }

  #emptyStore(): Store<Kept> {
    return new Store((object) => this.#source.indexKeys?.(object) ?? []);
  }

  #sameUid({ metadata }: Stored<KubeObject>): Kept | undefined {
    const held = this.#store.get(metadata.namespace, metadata.name);
    return held?.metadata.uid === metadata.uid ? held : undefined;
  }

  #drop(held: Kept, final: Kept): void {
    this.#store.delete(held.metadata.namespace, held.metadata.name);
    this.#tell({ type: 'removed', object: final });
  }

  #trimInto(
    store: Store<Kept> | undefined,
    object: Stored<KubeObject>,
    previous: Kept | undefined,
  ): Kept | undefined {
    try {
      const kept = this.#source.trim(object, previous);
      store?.set(kept);
      return kept;
    } catch (err) {
      const { namespace, name } = object.metadata;
      const resource = this.#source.resource.plural;
      this.#log.error({ err, resource, namespace, name }, 'skipped an object that cannot be read');
      return undefined;
    }
  }

  #tell(change: Change<Kept>): void {
    for (const listener of this.#listeners) {
      try {
        listener(change);
      } catch (err) {
        this.#log.error({ err, resource: this.#source.resource.plural }, 'a cache listener failed');
      }
    }
  }
}
