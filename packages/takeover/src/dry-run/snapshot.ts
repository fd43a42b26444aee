import type { CachedObject, Controller, Source } from '@muster/controller-runtime';
import { groupKindOf, Sandbox } from '@muster/controller-runtime/sandbox';
import {
  hasStatus,
  type KubeClient,
  type KubeObject,
  type ObjectRef,
  type Resource,
  type Stored,
} from '@muster/kube-client';
import { isSecrets, secretFromMetadata } from './secrets.ts';

/** A sandbox that starts with what the cluster holds. Nothing that is written to it reaches the cluster. */
export interface ClusterCopy {
  readonly controller: Controller;
  readonly sandbox: Sandbox;
  /** Copies one more object from the cluster, for a name that no watch shows. It asks only once for each name. */
  fetch(resource: Resource, ref: ObjectRef): Promise<void>;
}

const keyOf = (resource: Resource, { namespace, name }: ObjectRef): string =>
  `${groupKindOf(resource)}/${resource.namespaced ? namespace : ''}/${name}`;

const copyOf = (resource: Resource, object: Stored<KubeObject>): KubeObject =>
  isSecrets(resource)
    ? secretFromMetadata(object)
    : { ...object, metadata: { ...object.metadata, managedFields: undefined } };

/** What one operator's watches would list at its start. Controllers that share a source share its list. */
export class Snapshot {
  readonly #client: Pick<KubeClient, 'get' | 'pages'>;
  readonly #namespace: string | undefined;
  readonly #lists = new Map<Source<CachedObject>, Promise<KubeObject[]>>();

  constructor(client: Pick<KubeClient, 'get' | 'pages'>, namespace: string | undefined) {
    this.#client = client;
    this.#namespace = namespace;
  }

  /** `started` are on-demand sources that the operator watches from its start all the same. */
  async copyFor(controller: Controller, started: readonly Source<CachedObject>[] = []): Promise<ClusterCopy> {
    const sandbox = new Sandbox(controller);
    /** Names that have been in the sandbox. The planner may have deleted one, and a fetch must not bring it back. */
    const seen = new Set<string>();
    sandbox.cluster.subscribe(({ resource, object }) => seen.add(keyOf(resource, object.metadata)));

    const sources = [controller.owners, ...controller.watches];
    // An on-demand watch has not started when an operator makes its first plans.
    const listed = sources.filter((source) => !source.onDemand || started.includes(source));
    for (const source of sources)
      if (!listed.includes(source)) sandbox.setWatchState(source, { kind: 'syncing' });
    const listOrFail = (source: Source<CachedObject>): Promise<KubeObject[]> =>
      this.#list(source).catch((error: unknown) => {
        if (!source.onDemand || !hasStatus(error, 403)) throw error;
        sandbox.setWatchState(source, { kind: 'failing', problem: 'the dry run may not list them' });
        return [];
      });
    const lists = await Promise.all(listed.map(listOrFail));
    for (const [index, { resource }] of listed.entries())
      for (const object of lists[index] ?? []) sandbox.cluster.put(resource, object);

    const fetches = new Map<string, Promise<void>>();
    const fetch = (resource: Resource, ref: ObjectRef): Promise<void> => {
      const key = keyOf(resource, ref);
      if (seen.has(key)) return Promise.resolve();
      const fetched =
        fetches.get(key) ??
        this.#client.get(resource, ref, { metadataOnly: isSecrets(resource) }).then((object) => {
          if (object) sandbox.cluster.put(resource, copyOf(resource, object));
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
    const metadataOnly = isSecrets(resource);
    const pages = [];
    for await (const { items } of this.#client.pages(resource, { namespace, labelSelector, metadataOnly }))
      pages.push(items.map((object) => copyOf(resource, object)));
    return pages.flat();
  }
}
