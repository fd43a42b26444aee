import { type ClusterChange, groupKindOf, type MemoryCluster } from '@muster/controller-runtime/sandbox';
import type { KubeObject, Resource, Stored } from '@muster/kube-client';

/** Whether this is the write by which the object's deletion began. */
export function beginsDeletion({ before, after }: ClusterChange): boolean {
  return (
    before !== undefined &&
    !before.metadata.deletionTimestamp &&
    (!after || !!after.metadata.deletionTimestamp)
  );
}

/**
 * A read-only view of what the cluster really holds, and of every change in the order of storage. No fault affects it.
 */
export class History {
  readonly #cluster: MemoryCluster;

  constructor(cluster: MemoryCluster) {
    this.#cluster = cluster;
  }

  get<T extends KubeObject>(
    resource: Resource<T>,
    namespace: string | undefined,
    name: string,
  ): Stored<T> | undefined {
    return this.#cluster.get(resource, { namespace, name });
  }

  all<T extends KubeObject>(resource: Resource<T>, namespace: string): Stored<T>[] {
    return this.#cluster.list(resource, { namespace });
  }

  /** Calls `listener` for every change from now on. */
  follow(listener: (change: ClusterChange) => void): void {
    this.#cluster.subscribe(listener);
  }

  /** Calls `listener` for the changes to one kind in one namespace. */
  on<T extends KubeObject>(
    resource: Resource<T>,
    namespace: string,
    listener: (change: ClusterChange<T>) => void,
  ): void {
    const groupKind = groupKindOf(resource);
    this.follow((change) => {
      if (change.object.metadata.namespace === namespace && groupKindOf(change.resource) === groupKind)
        listener(change as ClusterChange<T>);
    });
  }
}
