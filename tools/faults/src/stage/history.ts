import type { KubeObject, Resource, Stored } from '@muster/kube-client';

/** One stored write. A creation has no `before`, and a removal no `after`. */
export interface Change<T extends KubeObject = KubeObject> {
  readonly plural: string;
  readonly revision: number;
  /** `after`, or else `before`. */
  readonly object: Stored<T>;
  readonly before: Stored<T> | undefined;
  readonly after: Stored<T> | undefined;
}

/** Whether this is the write by which the object's deletion began. */
export function beginsDeletion({ before, after }: Change): boolean {
  return (
    before !== undefined &&
    !before.metadata.deletionTimestamp &&
    (!after || !!after.metadata.deletionTimestamp)
  );
}

/** What the cluster really holds, and every change to it in the order of storage. No fault reaches it. */
export class History {
  readonly #objects = new Map<string, Map<string, Stored<KubeObject>>>();
  readonly #listeners = new Set<(change: Change) => void>();
  revision = 1;

  get<T extends KubeObject>(
    { plural }: Resource<T>,
    namespace: string | undefined,
    name: string,
  ): Stored<T> | undefined {
    return this.#objects.get(plural)?.get(`${namespace ?? ''}/${name}`) as Stored<T> | undefined;
  }

  all<T extends KubeObject>({ plural }: Resource<T>, namespace?: string): Stored<T>[] {
    const objects = [...(this.#objects.get(plural)?.values() ?? [])] as Stored<T>[];
    return namespace === undefined
      ? objects
      : objects.filter(({ metadata }) => metadata.namespace === namespace);
  }

  /** Returns a function that stops following. */
  follow(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  on<T extends KubeObject>(
    { plural }: Resource<T>,
    namespace: string,
    listener: (change: Change<T>) => void,
  ): void {
    this.follow((change) => {
      if (change.plural === plural && change.object.metadata.namespace === namespace)
        listener(change as Change<T>);
    });
  }

  record(plural: string, revision: number, object: Stored<KubeObject>, isRemoved = false): void {
    const objects = this.#objects.get(plural) ?? new Map<string, Stored<KubeObject>>();
    const key = `${object.metadata.namespace ?? ''}/${object.metadata.name}`;
    const change = {
      plural,
      revision,
      object,
      before: objects.get(key),
      after: isRemoved ? undefined : object,
    };
    this.#objects.set(plural, objects);
    this.revision = revision;
    if (isRemoved) objects.delete(key);
    else objects.set(key, object);
    for (const listener of this.#listeners) listener(change);
  }
}
