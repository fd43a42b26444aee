import type { KubeObject, Resource, Selection, Stored } from '@muster/kube-client';
import type { Unreadable } from '../evidence.ts';

/** A list that is read once for all the workloads that need it. Sources with the same resource and selection are one. */
export interface ListSource<T extends KubeObject = KubeObject> {
  /** Names it in `Unreadable`. */
  readonly what: string;
  readonly resource: Resource<T>;
  /** Unless it has the key `namespace`, the list covers the fleet's namespace, or all if the fleet does. */
  readonly selection: Selection;
  /** Its CRD may not be installed, and the list is then empty. */
  readonly mayBeUnserved?: boolean;
  /** Keeps the fields that a diagnosis reads. Trimming twice is the same as trimming once. */
  trim(object: Stored<T>): Stored<T>;
  /** The key under which `SharedLists.find` gives this object. */
  keyOf(object: Stored<T>): string;
}

/** Where a fleet's evidence comes from: lists that are each read once, or informers. */
export interface SharedLists {
  /** Reads the list if this is the first call for it. It does not reject for a request that fails. */
  find<T extends KubeObject>(source: ListSource<T>, key: string): Promise<Stored<T>[] | Unreadable>;
}
