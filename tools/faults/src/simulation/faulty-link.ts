import {
  ApiError,
  type KubeObject,
  type Resource,
  type Stored,
  TransportError,
  type WatchEvent,
  type WatchOptions,
} from '@muster/kube-client';
import type { ApiServer } from '../memory/api-server.ts';
import type { Call, Link } from '../memory/client.ts';
import { selects } from '../memory/selector.ts';
import { type Ambush, REWOUND_EVENTS, type WatchBreak } from '../stage/faults.ts';
import type { Change } from '../stage/history.ts';
import type { Stage } from '../stage/stage.ts';
import type { ProcessClock } from './process-clock.ts';

export interface LinkOptions {
  readonly stage: Stage;
  readonly api: ApiServer;
  readonly clock: ProcessClock;
  readonly ambush: Ambush;
  /** The longest that a message takes when all is well. */
  readonly slowestMs: number;
  readonly onServed: (call: Call, error?: unknown) => void;
  readonly onWrite: () => void;
  readonly crash: () => void;
}

interface Stream {
  readonly plural: string;
  /** The next change to send, in the resource's log. */
  cursor: number;
  broken?: Error;
  wake?: (() => void) | undefined;
}

const TIMEOUT_MS = 30_000;

const isCounted = ({ verb, plural }: Call): boolean =>
  verb !== 'get' && verb !== 'list' && verb !== 'watch' && plural !== 'events' && plural !== 'leases';
const reset = (): Error => new TransportError('ECONNRESET', true, 'the connection was cut');
const aborted = (): Error => new TransportError('ABORT_ERR', true, 'aborted');

/** One process's connections to the API server. Messages take time, overtake each other, and meet faults. */
export class FaultyLink implements Link {
  readonly #options: LinkOptions;
  readonly #streams = new Set<Stream>();
  readonly #delayedUntil = new Map<string, number>();
  readonly close: () => void;
  #stalledUntil = 0;

  constructor(options: LinkOptions) {
    this.#options = options;
    this.close = options.api.history.follow(({ plural }) => {
      for (const stream of this.#streams) if (stream.plural === plural) stream.wake?.();
    });
  }

  stall(ms: number): void {
    this.#stalledUntil = Math.max(this.#stalledUntil, this.#options.clock.now() + ms);
  }

  delayWatch(plural: string, ms: number): boolean {
    this.#delayedUntil.set(plural, this.#options.clock.now() + ms);
    return this.#watching(plural).length > 0;
  }

  breakWatch(plural: string, how: WatchBreak): boolean {
    const streams = this.#watching(plural);
    for (const stream of streams) {
      if (how === 'rewound') stream.cursor = Math.max(0, stream.cursor - REWOUND_EVENTS);
      else stream.broken = how === 'cut' ? reset() : new ApiError(410, 'Expired', 'too old resource version');
      stream.wake?.();
    }
    return streams.length > 0;
  }

  #watching(plural: string): Stream[] {
    return [...this.#streams].filter((stream) => stream.plural === plural);
  }

  send<T>(call: Call, serve: () => T | Promise<T>): Promise<T> {
    const { stage, clock, ambush, crash, onServed, onWrite } = this.#options;
    const { guard, signal, timeoutMs = TIMEOUT_MS } = call.options ?? {};
    return new Promise((resolve, reject) => {
      if (clock.isDead) return;
      if (clock.isFrozen) return void clock.after(0, () => resolve(this.send(call, serve)));
      guard?.();
      if (signal?.aborted) throw aborted();
      if (isCounted(call)) onWrite();
      const stalledMs = this.#stalledUntil - clock.now();
      if (stalledMs > 0) return void clock.after(Math.min(stalledMs, timeoutMs), () => reject(reset()));

      const spoil = isCounted(call) ? ambush.next() : undefined;
      const answer = (deliver: () => void): void => {
        if (spoil?.answer === 'crash') return crash();
        clock.after(this.#latency(), () => {
          if (signal?.aborted) reject(aborted());
          else if (!spoil) deliver();
          else if (spoil.answer === 'none') reject(reset());
          else reject(new ApiError(spoil.answer.status, spoil.answer.reason, 'injected'));
        });
      };
      // On the world's clock: what has been sent arrives, whatever becomes of the sender.
      stage.clock.after(this.#latency(), async () => {
        if (spoil && !spoil.lands) return answer(() => undefined);
        try {
          const value = await serve();
          onServed(call);
          answer(() => resolve(value));
        } catch (error) {
          onServed(call, error);
          answer(() => reject(error));
        }
      });
    });
  }

  readonly watch = <T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
  ): AsyncIterable<WatchEvent<T>> => this.#watch(resource.plural, options) as AsyncIterable<WatchEvent<T>>;

  async *#watch(plural: string, options: WatchOptions): AsyncGenerator<WatchEvent<KubeObject>> {
    const { api, clock } = this.#options;
    const { signal, resourceVersion } = options;
    await this.send({ verb: 'watch', plural, options: { signal } }, () => undefined);
    const log = api.log(plural);
    const isSelected = selects(options);
    const stream: Stream = {
      plural,
      cursor: log.findLastIndex(({ revision }) => revision <= Number(resourceVersion)) + 1,
    };
    const wake = (): void => stream.wake?.();
    const heldMs = (): number =>
      Math.max(this.#stalledUntil, this.#delayedUntil.get(plural) ?? 0) - clock.now();
    // Ends early when the watch is broken or given up.
    const pause = (ms: number): Promise<void> =>
      new Promise((resolve) => {
        clock.after(ms, resolve);
        stream.wake = () => (stream.broken || signal?.aborted ? void clock.after(0, resolve) : undefined);
      });

    this.#streams.add(stream);
    signal?.addEventListener('abort', wake);
    options.onOpen?.();
    try {
      for (;;) {
        if (signal?.aborted) throw aborted();
        if (stream.broken) throw stream.broken;
        const change = log[stream.cursor];
        if (!change) {
          await new Promise<void>((resolve) => (stream.wake = resolve));
          await pause(this.#latency());
        } else if (heldMs() > 0) {
          await pause(heldMs());
        } else {
          stream.cursor += 1;
          const event = eventOf(change, isSelected);
          if (event) yield event;
          // A pass may start between two events of a backlog.
          if (event && log[stream.cursor]) await pause(this.#latency() / 8);
        }
      }
    } finally {
      this.#streams.delete(stream);
      signal?.removeEventListener('abort', wake);
    }
  }

  #latency(): number {
    return this.#options.stage.dice.duration(1, this.#options.slowestMs);
  }
}

/** To a watch, an object that leaves its selection is deleted. */
function eventOf(
  { object, before, after }: Change,
  isSelected: (object: Stored<KubeObject>) => boolean,
): WatchEvent<KubeObject> | undefined {
  const [was, is] = [before && isSelected(before), after && isSelected(after)];
  if (is) return { type: was ? 'MODIFIED' : 'ADDED', object };
  if (!before || !was) return undefined;
  const { resourceVersion } = object.metadata;
  return { type: 'DELETED', object: { ...before, metadata: { ...before.metadata, resourceVersion } } };
}
