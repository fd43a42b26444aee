import type { Release } from '../release.ts';
import type { Heartbeat, Registration } from './messages.ts';

/** The servers that one coordinator knows. Only `sweep` moves them between its lists, so the lists can be out of date. */
export class ServerList {
  readonly #release: Release;
  readonly #live = new Map<string, Registration>();
  readonly #lost = new Map<string, Registration>();
  #unhealthy: readonly Registration[] = [];

  constructor(release: Release) {
    this.#release = release;
  }

  recordHeartbeat(heartbeat: Heartbeat, now: number): void {
    this.#live.set(heartbeat.id, { ...heartbeat, timestamp: now });
  }

  sweep(now: number, timeout: number): void {
    for (const [id, server] of this.#live) {
      if (now - server.timestamp <= timeout) this.#lost.delete(id);
      else {
        this.#live.delete(id);
        this.#lost.set(id, { ...server, status: 'LOST' });
      }
    }
    this.#unhealthy = this.live.filter(({ status }) => status === 'UNHEALTHY');
  }

  get live(): Registration[] {
    return [...this.#live.values()];
  }

  assignable(excluded: ReadonlySet<string>): Registration[] {
    return this.live.filter(({ id, status }) => status === 'ACTIVE' && !excluded.has(id));
  }

  /** What `nodes?status=` lists. */
  list(asked: string | null, excluded: ReadonlySet<string>): Registration[] {
    const status = this.#release === '0.8' ? asked : asked?.toUpperCase();
    return this.#select(status ?? undefined, excluded).toSorted((a, b) => (a.id < b.id ? -1 : 1));
  }

  #select(status: string | undefined, excluded: ReadonlySet<string>): readonly Registration[] {
    if (status === 'LOST') return [...this.#lost.values()];
    if (status === 'UNHEALTHY') return this.#unhealthy;
    if (status === 'EXCLUDED' && this.#release === '0.9') return [...excluded].map(placeholderEntry);
    const isListedSeparately = (id: string) => this.#release === '0.10' && excluded.has(id);
    // Such a server keeps the status that it reports itself.
    if (status === 'EXCLUDED') return this.live.filter(({ id }) => isListedSeparately(id));
    return this.live.filter(
      (server) => !isListedSeparately(server.id) && (status ?? server.status) === server.status,
    );
  }
}

/** Uniffle 0.9 lists a placeholder for each line of the exclude file, stamped with the time of the request. */
function placeholderEntry(id: string): Registration {
  const address = { ip: '', grpcPort: 0, nettyPort: -1, jettyPort: -1 };
  return { id, ...address, startTime: -1, gauge: 0, tags: [], status: 'EXCLUDED', timestamp: Date.now() };
}
