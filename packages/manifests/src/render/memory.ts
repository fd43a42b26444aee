import type { Action, Observed, Source, Tracked } from '@muster/controller-runtime';
import type { KubeObject, Stored } from '@muster/kube-client';
import { merged } from '../json.ts';

/** Compact JSON. Some frameworks list every replica in each pod, so a job's objects grow with its square. */
export const MAX_RENDERED_BYTES = 64 * 2 ** 20;

export class RenderError extends Error {
  override readonly name = 'RenderError';
}

interface Entry {
  readonly object: KubeObject;
  readonly isCreated: boolean;
  readonly trimmed: Map<Source<Tracked>, Tracked>;
}

/** One namespace of an API server, as far as a planner can tell. No kubelet runs its pods. */
export class Memory implements Observed {
  readonly writtenStatus = undefined;
  readonly #kinds = new Map<string, Map<string, Entry>>();
  readonly #now: string;
  #bytes = 0;

  constructor(existing: readonly KubeObject[], now: string) {
    this.#now = now;
    for (const object of existing) this.#put(object, false);
  }

  /** What the planner has made, kind by kind. */
  get created(): KubeObject[] {
    const entries = [...this.#kinds.values()].flatMap((byName) => [...byName.values()]);
    return entries.filter(({ isCreated }) => isCreated).map(({ object }) => object);
  }

  children<T extends Tracked>(source: Source<T>): T[] {
    return [...(this.#kinds.get(source.resource.kind)?.values() ?? [])]
      .map((entry) => this.#trim(source, entry))
      .filter((child) => source.indexKeys?.(child).length);
  }

  find<T extends Tracked>(source: Source<T>, name: string): T | undefined {
    const entry = this.#kinds.get(source.resource.kind)?.get(name);
    return entry && this.#trim(source, entry);
  }

  departed(): never[] {
    return [];
  }

  reading(): undefined {
    return undefined;
  }

  perform(action: Action): void {
    const { apiVersion, kind } = action.resource;
    if (action.verb === 'create') {
      const text = JSON.stringify({ apiVersion, kind, ...action.object });
      this.#bytes += text.length;
      if (this.#bytes > MAX_RENDERED_BYTES)
        throw new RenderError(
          `its objects take more than ${MAX_RENDERED_BYTES / 2 ** 20} MiB; render it with fewer replicas`,
        );
      return this.#put(JSON.parse(text) as KubeObject, true);
    }
    const byName = this.#kinds.get(kind);
    const entry = byName?.get(action.target.name);
    if (action.verb === 'delete') byName?.delete(action.target.name);
    else if (entry) this.#put(merged(entry.object, action.body) as KubeObject, entry.isCreated);
  }

  #put(object: KubeObject, isCreated: boolean): void {
    const { kind = '', metadata } = object;
    const byName = this.#kinds.get(kind) ?? new Map<string, Entry>();
    this.#kinds.set(kind, byName.set(metadata?.name ?? '', { object, isCreated, trimmed: new Map() }));
  }

  #trim<T extends Tracked>(source: Source<T>, { object, trimmed }: Entry): T {
    if (!trimmed.has(source)) trimmed.set(source, source.trim(this.#stored(object), undefined));
    return trimmed.get(source) as T;
  }

  #stored(object: KubeObject): Stored<KubeObject> {
    const name = object.metadata?.name ?? '';
    const identity = { name, uid: `${object.kind}/${name}`, resourceVersion: '1', generation: 1 };
    return {
      ...object,
      metadata: { ...object.metadata, ...identity, creationTimestamp: this.#now },
      // Pods wait for Volcano to admit their group.
      ...(object.kind === 'PodGroup' && { status: { phase: 'Inqueue' } }),
    };
  }
}
