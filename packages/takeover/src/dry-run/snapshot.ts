import type { Controller, Source, Tracked } from '@muster/controller-runtime';
import type { KubeClient, KubeObject, Stored } from '@muster/kube-client';

export type Whole = Stored<KubeObject>;

interface Listed {
  readonly byName: Map<string, Whole>;
  readonly byOwner: Map<string, Whole[]>;
}

const keyOf = (source: Source<Tracked>, namespace: string | undefined, name: string): string =>
  source.resource.namespaced ? `${namespace}/${name}` : name;

/** What an operator's watches would show at its start. Objects are kept whole, so that patches can be tried. */
export class Snapshot {
  readonly #client: Pick<KubeClient, 'pages'>;
  readonly #namespace: string | undefined;
  readonly #sources = new Map<Source<Tracked>, Listed>();

  constructor(client: Pick<KubeClient, 'pages'>, namespace: string | undefined) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async load({ owners, watches }: Controller): Promise<void> {
    const missing = [owners, ...watches].filter((source) => !this.#sources.has(source));
    await Promise.all(missing.map(async (source) => this.#sources.set(source, await this.#list(source))));
  }

  get(source: Source<Tracked>, namespace: string | undefined, name: string): Whole | undefined {
    return this.#sources.get(source)?.byName.get(keyOf(source, namespace, name));
  }

  childrenOf(source: Source<Tracked>, ownerKey: string): readonly Whole[] {
    return this.#sources.get(source)?.byOwner.get(ownerKey) ?? [];
  }

  async #list(source: Source<Tracked>): Promise<Listed> {
    const { resource, labelSelector } = source;
    const namespace = resource.namespaced ? this.#namespace : undefined;
    const listed: Listed = { byName: new Map(), byOwner: new Map() };
    for await (const { items } of this.#client.pages(resource, { namespace, labelSelector })) {
      for (const item of items) {
        const object = { ...item, metadata: { ...item.metadata, managedFields: [] } };
        listed.byName.set(keyOf(source, object.metadata.namespace, object.metadata.name), object);
        for (const owner of source.indexKeys?.(source.trim(object, undefined)) ?? []) {
          const siblings = listed.byOwner.get(owner) ?? [];
          siblings.push(object);
          listed.byOwner.set(owner, siblings);
        }
      }
    }
    return listed;
  }
}
