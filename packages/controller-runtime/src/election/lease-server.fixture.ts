import { EventEmitter, on } from 'node:events';
import { ApiError, type KubeClient, type RequestOptions, type WatchOptions } from '@muster/kube-client';
import type { Lease, LeaseSpec } from '@muster/kubernetes-api/coordination/v1';
import { type Clock, sleep } from '../clock.ts';

type Verb = 'get' | 'create' | 'update' | 'watch';

/** One contender's connection, with the faults that it suffers. */
export interface Link {
  readonly client: KubeClient;
  readonly failures: Partial<Record<Verb, Error>>;
  readonly requests: { verb: Verb; options: RequestOptions }[];
  /** How long the answer to a write takes, after the write has landed. */
  answerMs: number;
}

/** An API server that holds one Lease. */
export class LeaseServer {
  lease: Lease | undefined;
  readonly #clock: Clock;
  readonly #changes = new EventEmitter();
  #version = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A write by someone else. */
  edit(spec: LeaseSpec, labels?: Record<string, string>): void {
    this.#store({ metadata: { ...this.lease?.metadata, labels }, spec: { ...this.lease?.spec, ...spec } });
  }

  connect(): Link {
    const admit = (verb: Verb, options: RequestOptions) => {
      link.requests.push({ verb, options });
      if (link.failures[verb]) throw link.failures[verb];
    };
    const write = (verb: Verb) => async (_: unknown, lease: Lease, options: RequestOptions) => {
      admit(verb, options);
      if (lease.metadata?.resourceVersion !== this.lease?.metadata?.resourceVersion) {
        throw new ApiError(409, 'Conflict', 'the object has been modified');
      }
      const stored = this.#store(lease);
      if (link.answerMs > 0) await sleep(this.#clock, link.answerMs, options.signal);
      options.signal?.throwIfAborted();
      return stored;
    };
    const changes = this.#changes;
    const client = {
      get: async (_: unknown, __: unknown, options: RequestOptions) => {
        admit('get', options);
        return this.lease;
      },
      create: write('create'),
      replace: write('update'),
      async *watch(_: unknown, options: WatchOptions) {
        admit('watch', options);
        for await (const [object] of on(changes, 'change', options)) yield { type: 'MODIFIED', object };
      },
    };
    const link: Link = { client: client as unknown as KubeClient, failures: {}, requests: [], answerMs: 0 };
    return link;
  }

  #store(lease: Lease): Lease {
    this.lease = { ...lease, metadata: { ...lease.metadata, resourceVersion: String(++this.#version) } };
    this.#changes.emit('change', this.lease);
    return this.lease;
  }
}
