import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { systemClock } from '@muster/controller-runtime';
import { MemoryCluster } from '@muster/controller-runtime/sandbox';
import { defineResource, type KubeObject, type Stored } from '@muster/kube-client';
import { History } from '../env/history.ts';

interface Entry {
  readonly key: string;
  readonly value: string;
  readonly mod_revision: string;
}

interface Message {
  readonly result?: {
    readonly canceled?: boolean;
    readonly events?: readonly { readonly type?: 'DELETE'; readonly kv: Entry; readonly prev_kv?: Entry }[];
  };
}

/** `/registry/[group/]plural/[specs/]namespace/name`, in the namespaces that workloads use. */
const KEY = /^\/registry\/(?:[^/]+\.[^/]+\/)?([a-z]+)\/(?:specs\/)?work-[^/]+\/[^/]+$/;
const decode = (base64: string): string => Buffer.from(base64, 'base64').toString();

/**
 * Reads the history from etcd itself. Only etcd has one order for the writes to all resources, and its watch goes on
 * while the API server restarts. The API server must be set to store JSON.
 */
export class Etcd {
  /** The workloads' objects as etcd holds them, but with resourceVersions of its own. */
  readonly #copy = new MemoryCluster(systemClock);
  readonly history = new History(this.#copy);
  readonly #url: string;
  #revision = 0;
  #waiting: { readonly revision: number; readonly resolve: () => void }[] = [];

  constructor(url: string) {
    this.#url = url;
  }

  /** It ends only by rejecting, as when etcd stops. */
  async follow(): Promise<never> {
    const create_request = {
      key: btoa('/registry/'),
      range_end: btoa('/registry0'),
      prev_kv: true,
      start_revision: 1,
    };
    for await (const line of createInterface(await this.#post('watch', { create_request }))) {
      const { result } = JSON.parse(line) as Message;
      if (!result || result.canceled) break;
      for (const { type, kv, prev_kv } of result.events ?? [])
        this.#record(kv, type ? prev_kv : kv, type === 'DELETE');
    }
    throw new Error('the watch on etcd has ended');
  }

  /** Resolves once the history has the write that made this resourceVersion. */
  async reach(resourceVersion: string): Promise<void> {
    const revision = Number(resourceVersion);
    if (revision > this.#revision)
      await new Promise<void>((resolve) => this.#waiting.push({ revision, resolve }));
  }

  /** Resolves to false if nothing was left to compact. */
  async compact(): Promise<boolean> {
    const answer = await this.#post('kv/compaction', { revision: this.#revision, physical: true });
    await text(answer);
    return answer.statusCode === 200;
  }

  #record(
    { key, mod_revision: resourceVersion }: Entry,
    stored: Entry | undefined,
    isRemoved: boolean,
  ): void {
    this.#revision = Number(resourceVersion);
    const plural = KEY.exec(decode(key))?.[1];
    if (plural && plural !== 'events' && stored) {
      const object = JSON.parse(decode(stored.value)) as Stored<KubeObject>;
      const resource = defineResource(object.apiVersion ?? '', object.kind ?? '', plural);
      if (isRemoved) this.#copy.remove(resource, object.metadata);
      else this.#copy.put(resource, object);
    }
    for (const { revision, resolve } of this.#waiting) if (revision <= this.#revision) resolve();
    this.#waiting = this.#waiting.filter(({ revision }) => revision > this.#revision);
  }

  async #post(path: string, body: object): Promise<IncomingMessage> {
    const sent = request(`${this.#url}/v3/${path}`, { method: 'POST', agent: false }).end(
      JSON.stringify(body),
    );
    const [answer] = (await once(sent, 'response')) as [IncomingMessage];
    return answer;
  }
}
