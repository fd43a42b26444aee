import { describeFailure, type ListSource, type SharedLists, type Unreadable } from '@muster/diagnosis';
import {
  ApiError,
  type KubeClient,
  type KubeObject,
  type ListOptions,
  type Stored,
  TransportError,
} from '@muster/kube-client';

/** The objects of one list, by `ListSource.keyOf`. */
export type ListIndex = (key: string) => Stored<KubeObject>[] | Unreadable;

export const listName = ({ resource, selection }: ListSource): string =>
  `${resource.apiVersion} ${resource.plural} ${JSON.stringify(selection)}`;

/** Opens each list when a workload first needs it, and shares it among all that do. */
export class ListCache implements SharedLists {
  readonly #client: KubeClient;
  readonly #namespace: string | undefined;
  readonly #open: (source: ListSource, options: ListOptions) => Promise<ListIndex>;
  readonly #lists = new Map<string, Promise<ListIndex>>();

  constructor(
    client: KubeClient,
    namespace: string | undefined,
    open: (source: ListSource, options: ListOptions) => Promise<ListIndex>,
  ) {
    this.#client = client;
    this.#namespace = namespace;
    this.#open = open;
  }

  async find<T extends KubeObject>(source: ListSource<T>, key: string): Promise<Stored<T>[] | Unreadable> {
    const name = listName(source);
    let list = this.#lists.get(name);
    if (!list) this.#lists.set(name, (list = this.#openIfServed(source, name)));
    return (await list)(key) as Stored<T>[] | Unreadable;
  }

  async #openIfServed(source: ListSource, name: string): Promise<ListIndex> {
    try {
      // The API server checks RBAC first, so a kind that is not installed would be reported as forbidden.
      if (source.mayBeUnserved && !(await this.#client.serves(source.resource))) return () => [];
    } catch (error) {
      this.#lists.delete(name);
      return unreadableList(source, error);
    }
    return this.#open(source, {
      namespace: source.resource.namespaced ? this.#namespace : undefined,
      ...source.selection,
      pageSize: Infinity,
      trim: (object) => source.trim(object),
    });
  }
}

/** Throws an error that is not a request's. */
export function unreadableList({ what }: ListSource, error: unknown): ListIndex {
  if (!(error instanceof ApiError || error instanceof TransportError)) throw error;
  return () => ({ what, why: describeFailure(error) });
}
