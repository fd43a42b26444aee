import type { CachedObject, Controller, Source } from '@muster/controller-runtime';
import { groupKindOf, Sandbox } from '@muster/controller-runtime/sandbox';
import type { KubeClient, KubeObject, ObjectRef, Resource, Stored } from '@muster/kube-client';

/** A sandbox that starts with what the cluster holds. Nothing that is written to it reaches the cluster. */
export interface ClusterCopy {
  readonly controller: Controller;
  readonly sandbox: Sandbox;
  /** Copies one more object from the cluster, for a name that no watch shows. It asks only once for each name. */
  fetch(resource: Resource, ref: ObjectRef): Promise<void>;
}

const keyOf = (resource: Resource, { namespace, name }: ObjectRef): string =>
  `${groupKindOf(resource)}/${resource.namespaced ? namespace : ''}/${name}`;

const withoutManagedFields = (object: Stored<KubeObject>): KubeObject => ({
  ...object,
  metadata: { ...object.metadata, managedFields: undefined },
});

/** What one operator's watches would list at its start. Controllers that share a source share its list. */
export class Snapshot {
  readonly #client: Pick<KubeClient, 'get' | 'pages'>;
  readonly #namespace: string | undefined;
  readonly #lists = new Map<Source<CachedObject>, Promise<KubeObject[]>>();

  constructor(client: Pick<KubeClient, 'get' | 'pages'>, namespace: string | undefined) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async copyFor(controller: Controller): Promise<ClusterCopy> {
    const sandbox = new Sandbox(controller);
    /** Names that have been in the sandbox. The planner may have deleted one, and a fetch must not bring it back. */
    const seen = new Set<string>();
    sandbox.cluster.subscribe(({ resource, object }) => seen.add(keyOf(resource, object.metadata)));

    const sources = [controller.owners, ...controller.watches];
    // An on-demand watch has not started when an operator makes its first plans.
    for (const source of sources) if (source.onDemand) sandbox.setWatchState(source, { kind: 'syncing' });
    const listed = sources.filter(({ onDemand }) => !onDemand);
    const lists = await Promise.all(listed.map((source) => this.#list(source)));
    for (const [index, { resource }] of listed.entries())
      for (const object of lists[index] ?? []) sandbox.cluster.put(resource, object);

    const fetches = new Map<string, Promise<void>>();
    const fetch = (resource: Resource, ref: ObjectRef): Promise<void> => {
      const key = keyOf(resource, ref);
      if (seen.has(key)) return Promise.resolve();
      const fetched =
        fetches.get(key) ??
        this.#client.get(resource, ref).then((object) => {
          if (object) sandbox.cluster.put(resource, withoutManagedFields(object));
        });
      fetches.set(key, fetched);
      return fetched;
    };
    return { controller, sandbox, fetch };
  }

  #list(source: Source<CachedObject>): Promise<KubeObject[]> {
    const list = this.#lists.get(source) ?? this.#read(source);
    this.#lists.set(source, list);
    return list;
  }

  async #read({ resource, labelSelector }: Source<CachedObject>): Promise<KubeObject[]> {
    const namespace = resource.namespaced ? this.#namespace : undefined;
    const pages = [];
    for await (const { items } of this.#client.pages(resource, { namespace, labelSelector }))
      pages.push(items.map(withoutManagedFields));
    return pages.flat();
  }
}
