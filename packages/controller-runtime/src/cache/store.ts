import type { Cached } from './source.ts';

/**
 * Objects by namespace and name, and by index key. Nothing is kept per object but its map and set entries:
 * no joined key and no list of index keys. So `indexKeys` must always give the same keys for the same object.
 */
export class Store<Kept extends Cached> {
  readonly #indexKeys: (object: Kept) => readonly string[];
  readonly #namespaces = new Map<string, Map<string, Kept>>();
  readonly #index = new Map<string, Set<Kept>>();

  constructor(indexKeys: (object: Kept) => readonly string[] = () => []) {
    this.#indexKeys = indexKeys;
  }

  get(namespace: string | undefined, name: string): Kept | undefined {
    return this.#namespaces.get(namespace ?? '')?.get(name);
  }

  /** A copy, so the store may change while the caller iterates. */
  byIndex(key: string): Kept[] {
    return [...(this.#index.get(key) ?? [])];
  }

  *values(): Generator<Kept> {
    for (const names of this.#namespaces.values()) yield* names.values();
  }

  /** Replaces whatever has this name. If `indexKeys` throws, nothing has changed. */
  set(object: Kept): void {
    const keys = this.#indexKeys(object);
    const { namespace = '', name } = object.metadata;
    let names = this.#namespaces.get(namespace);
    if (!names) this.#namespaces.set(namespace, (names = new Map()));
    const previous = names.get(name);
    if (previous) this.#unindex(previous);
    names.set(name, object);
    for (const key of keys) this.#index.set(key, (this.#index.get(key) ?? new Set<Kept>()).add(object));
  }

  delete(namespace: string | undefined, name: string): void {
    const names = this.#namespaces.get(namespace ?? '');
    const object = names?.get(name);
    if (!names || !object) return;
    this.#unindex(object);
    names.delete(name);
    if (names.size === 0) this.#namespaces.delete(namespace ?? '');
  }

  #unindex(object: Kept): void {
    for (const key of this.#indexKeys(object)) {
      const members = this.#index.get(key);
      if (members?.delete(object) && members.size === 0) this.#index.delete(key);
    }
  }
}
