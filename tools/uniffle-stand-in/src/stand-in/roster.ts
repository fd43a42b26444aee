import type { Release } from '../release.ts';
import type { Heartbeat, Registration } from './wire.ts';

/** The servers that one coordinator knows. Only `sweep` moves them between its lists, so these lag. */
export class Roster {
  readonly #release: Release;
  readonly #live = new Map<string, Registration>();
  readonly #lost = new Map<string, Registration>();
  #unhealthy: readonly Registration[] = [];

  constructor(release: Release) {
    this.#release = release;
  }

  hear(heartbeat: Heartbeat, now: number): void {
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
    if (status === 'EXCLUDED' && this.#release === '0.9') return [...excluded].map(bareEntry);
    const apart = (id: string) => this.#release === '0.10' && excluded.has(id);
    // Such a server keeps the status that it reports itself.
    if (status === 'EXCLUDED') return this.live.filter(({ id }) => apart(id));
    return this.live.filter((server) => !apart(server.id) && (status ?? server.status) === server.status);
  }
}

/** 0.9 makes one up for each line of the file, stamped with the time of the request. */
function bareEntry(id: string): Registration {
  const address = { ip: '', grpcPort: 0, nettyPort: -1, jettyPort: -1 };
  return { id, ...address, startTime: -1, gauge: 0, tags: [], status: 'EXCLUDED', timestamp: Date.now() };
}
