import { memoryClient, type MemoryRequest } from '@muster/controller-runtime/sandbox';
import {
  ApiError,
  type KubeClient,
  type KubeObject,
  type LogOptions,
  type ObjectRef,
  Pods,
  type Resource,
  TransportError,
  type WatchEvent,
  type WatchOptions,
} from '@muster/kube-client';
import type { TestEnv } from '../env/env.ts';
import { type PendingWriteFaults, REWOUND_EVENTS, type WatchBreak } from '../env/faults.ts';
import { type ApiServer, OPERATOR, resourceOf } from './api-server.ts';
import type { ProcessClock } from './process-clock.ts';

export interface ConnectionOptions {
  readonly env: TestEnv;
  readonly api: ApiServer;
  readonly clock: ProcessClock;
  readonly writeFaults: PendingWriteFaults;
  /** The longest that a message takes when there is no fault. */
  readonly maxLatencyMs: number;
  readonly onServed: (request: MemoryRequest, error?: unknown) => void;
  readonly onWrite: () => void;
  readonly crash: () => void;
}

/** One open watch. */
interface Stream {
  readonly plural: string;
  /** All that the cluster has sent on it. */
  readonly events: WatchEvent<KubeObject>[];
  /** The index of the next event to deliver to the process. */
  cursor: number;
  readonly stop: AbortController;
  broken?: unknown;
  wake?: (() => void) | undefined;
}

const TIMEOUT_MS = 30_000;

/** Events and the Lease are written all the time, so they neither count as writes nor meet write faults. */
const isCounted = ({ resource: { plural } }: MemoryRequest): boolean =>
  plural !== 'events' && plural !== 'leases';
const isWrite = ({ verb }: MemoryRequest): boolean => verb !== 'get' && verb !== 'list' && verb !== 'watch';
const reset = (): Error => new TransportError('ECONNRESET', true, 'the connection was cut');
const aborted = (): Error => new TransportError('ABORT_ERR', true, 'aborted');

/** One process's connections to the API server. Messages take time, overtake each other, and meet faults. */
export class FaultyConnection {
  readonly client: KubeClient;
  readonly #options: ConnectionOptions;
  readonly #streams = new Set<Stream>();
  readonly #delayedUntil = new Map<string, number>();
  #stalledUntil = 0;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    this.client = {
      ...memoryClient(options.api.cluster, (request, send) => this.#send(request, send)),
      watch: <T extends KubeObject>(resource: Resource<T>, selection: WatchOptions) =>
        this.#watch(resource, selection) as AsyncIterable<WatchEvent<T>>,
      logs: (ref, selection) => this.#logs(ref, selection),
      serves: async (resource) => options.api.serves(resource),
    };
  }

  close(): void {
    for (const { stop } of this.#streams) stop.abort();
  }

  stall(ms: number): void {
    this.#stalledUntil = Math.max(this.#stalledUntil, this.#options.clock.now() + ms);
  }

  delayWatch(plural: string, ms: number): boolean {
    this.#delayedUntil.set(plural, this.#options.clock.now() + ms);
    return this.#streamsOf(plural).length > 0;
  }

  breakWatch(plural: string, how: WatchBreak): boolean {
    const streams = this.#streamsOf(plural).filter(({ cursor }) => how !== 'rewound' || cursor > 0);
    for (const stream of streams) {
      if (how === 'rewound') stream.cursor = Math.max(0, stream.cursor - REWOUND_EVENTS);
      else stream.broken = how === 'cut' ? reset() : new ApiError(410, 'Expired', 'too old resource version');
      stream.wake?.();
    }
    return streams.length > 0;
  }

  #streamsOf(plural: string): Stream[] {
    return [...this.#streams].filter((stream) => stream.plural === plural);
  }

  #send<T>(request: MemoryRequest, send: () => T): Promise<T> {
    const { env, api, clock, writeFaults, crash, onServed, onWrite } = this.#options;
    const { guard, signal, timeoutMs = TIMEOUT_MS } = request.options;
    return new Promise((resolve, reject) => {
      if (clock.isDead) return;
      if (clock.isFrozen) return void clock.after(0, () => resolve(this.#send(request, send)));
      // The client has checked both already, but the process may have been frozen since.
      guard?.();
      if (signal?.aborted) throw aborted();
      const { namespace, name } = request;
      const logged = { isWrite: isWrite(request), resource: resourceOf(request), namespace, name };
      const isCountedWrite = isCounted(request) && logged.isWrite;
      if (isCountedWrite) {
        onWrite();
        env.requests.sent(logged);
      }
      const stalledMs = this.#stalledUntil - clock.now();
      if (stalledMs > 0) return void clock.after(Math.min(stalledMs, timeoutMs), () => reject(reset()));

      const fault = isCountedWrite ? writeFaults.next() : undefined;
      const answer = (deliver: () => void): void => {
        if (fault?.answer === 'crash') return crash();
        clock.after(this.#latency(), () => {
          if (signal?.aborted) reject(aborted());
          else if (!fault) deliver();
          else if (fault.answer === 'none') reject(reset());
          else reject(new ApiError(fault.answer.status, fault.answer.reason, 'injected'));
        });
      };
      const served = (error?: unknown): void => {
        onServed(request, error);
        if (!isCounted(request) || error instanceof TransportError) return;
        env.requests.answered(logged, error instanceof ApiError ? error : { status: 200, message: '' });
      };
      // This is not the process's clock, because a request that has been sent arrives even if its sender then dies.
      env.clock.after(this.#latency(), async () => {
        if (fault && !fault.lands) return answer(() => undefined);
        try {
          const value = await api.serve(OPERATOR, request, send);
          served();
          answer(() => resolve(value));
        } catch (error) {
          served(error);
          answer(() => reject(error));
        }
      });
    });
  }

  async *#logs(
    { namespace, name }: ObjectRef,
    { signal, ...selection }: LogOptions = {},
  ): AsyncGenerator<Buffer> {
    const options = { subresource: 'log', signal };
    const { status, text } = await this.#send({ verb: 'get', resource: Pods, namespace, name, options }, () =>
      this.#options.env.logs.read(namespace, name, selection),
    );
    if (status !== 200) throw new ApiError(status, status === 404 ? 'NotFound' : '', text);
    yield Buffer.from(text);
  }

  async *#watch(resource: Resource, options: WatchOptions): AsyncGenerator<WatchEvent<KubeObject>> {
    const { clock } = this.#options;
    const { namespace, signal } = options;
    const { plural } = resource;
    await this.#send(
      { verb: 'watch', resource, namespace, name: undefined, options: { signal } },
      () => undefined,
    );
    const stream: Stream = { plural, events: [], cursor: 0, stop: new AbortController() };
    const wake = (): void => stream.wake?.();
    const heldMs = (): number =>
      Math.max(this.#stalledUntil, this.#delayedUntil.get(plural) ?? 0) - clock.now();
    // Ends early when the watch is broken or aborted.
    const pause = (ms: number): Promise<void> =>
      new Promise((resolve) => {
        clock.after(ms, resolve);
        stream.wake = () => (stream.broken || signal?.aborted ? void clock.after(0, resolve) : undefined);
      });

    this.#streams.add(stream);
    void this.#fill(stream, resource, options);
    signal?.addEventListener('abort', wake);
    options.onOpen?.();
    try {
      for (;;) {
        if (signal?.aborted) throw aborted();
        if (stream.broken) throw stream.broken;
        const event = stream.events[stream.cursor];
        if (!event) {
          await new Promise<void>((resolve) => (stream.wake = resolve));
          await pause(this.#latency());
        } else if (heldMs() > 0) {
          await pause(heldMs());
        } else {
          stream.cursor += 1;
          yield event;
          // This gives a reconcile the chance to start between two events of a backlog.
          if (stream.events[stream.cursor]) await pause(this.#latency() / 8);
        }
      }
    } finally {
      this.#streams.delete(stream);
      stream.stop.abort();
      signal?.removeEventListener('abort', wake);
    }
  }

  /** Buffers the events of a watch that has no latency and no faults. */
  async #fill(stream: Stream, resource: Resource, options: WatchOptions): Promise<void> {
    const { signal } = stream.stop;
    try {
      for await (const event of this.#options.api.watch(resource, {
        ...options,
        signal,
        onOpen: undefined,
      })) {
        stream.events.push(event);
        stream.wake?.();
      }
    } catch (error) {
      if (signal.aborted) return;
      stream.broken = error;
      stream.wake?.();
    }
  }

  #latency(): number {
    return this.#options.env.random.duration(1, this.#options.maxLatencyMs);
  }
}
