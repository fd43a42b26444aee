import { type Action, type Observed, ownerKey, type Source, type Tracked } from '@muster/controller-runtime';
import type { KubeClient } from '@muster/kube-client';
import { patched } from './patch.ts';
import type { Snapshot, Whole } from './snapshot.ts';

/** One owner's view of a snapshot, with what it has looked up and written laid over it. It only ever reads. */
export class Sandbox implements Observed {
  readonly writtenStatus = undefined;
  readonly #client: Pick<KubeClient, 'get'>;
  readonly #snapshot: Snapshot;
  readonly #namespace: string | undefined;
  readonly #ownerKey: string;
  /** By name. `undefined` is known to be absent. */
  readonly #own = new Map<Source<Tracked>, Map<string, Whole | undefined>>();

  constructor(client: Pick<KubeClient, 'get'>, snapshot: Snapshot, kind: string, { metadata }: Whole) {
    this.#client = client;
    this.#snapshot = snapshot;
    this.#namespace = metadata.namespace;
    this.#ownerKey = ownerKey(kind, metadata.namespace, metadata.name);
  }

  children<T extends Tracked>(source: Source<T>): T[] {
    const own = this.#ownOf(source);
    const listed = this.#snapshot.childrenOf(source, this.#ownerKey);
    return [...listed.filter(({ metadata }) => !own.has(metadata.name)), ...own.values()].flatMap((object) =>
      object ? [source.trim(object, undefined)] : [],
    );
  }

  find<T extends Tracked>(source: Source<T>, name: string): T | undefined {
    const object = this.whole(source, name);
    return object && source.trim(object, undefined);
  }

  departed(): never[] {
    return [];
  }

  reading(): undefined {
    return undefined;
  }

  whole(source: Source<Tracked>, name: string): Whole | undefined {
    const own = this.#ownOf(source);
    return own.has(name) ? own.get(name) : this.#snapshot.get(source, this.#namespace, name);
  }

  /** Reads a name that no watch shows, once. Resolves to whether that found something. */
  async lookUp(source: Source<Tracked>, name: string): Promise<boolean> {
    const own = this.#ownOf(source);
    if (own.has(name) || this.whole(source, name)) return false;
    const object = await this.#client.get(source.resource, { namespace: this.#namespace, name });
    own.set(name, object);
    return object !== undefined;
  }

  perform(source: Source<Tracked>, action: Action, now: string): void {
    const own = this.#ownOf(source);
    if (action.verb === 'delete') return void own.set(action.target.name, undefined);
    if (action.verb === 'create') {
      const { name } = action.object.metadata;
      const metadata = { uid: `new/${name}`, resourceVersion: '1', generation: 1, creationTimestamp: now };
      return void own.set(name, patched(action.object, { metadata }) as Whole);
    }
    const before = this.whole(source, action.target.name);
    // The generation stays, so a workload looks as it will once its own controller has rolled it out.
    if (before) own.set(action.target.name, patched(before, action.body) as Whole);
  }

  #ownOf(source: Source<Tracked>): Map<string, Whole | undefined> {
    const own = this.#own.get(source) ?? new Map<string, Whole | undefined>();
    this.#own.set(source, own);
    return own;
  }
}
