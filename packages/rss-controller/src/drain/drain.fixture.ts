import { advance } from './machine.ts';
import { exclusionsOf } from './replace.ts';

export const START = Date.parse('2030-01-01T00:00:00Z');
export const ID = '10.0.0.2-19997-17000';

export const server = (ordinal, more = {}) => ({
  metadata: { name: `s-${ordinal}`, uid: `uid-${ordinal}` },
  ordinal,
  revision: 'old',
  ip: `10.0.0.${ordinal}`,
  rpcPort: 19997,
  mayHoldData: true,
  startedAt: START - 60_000,
  ...more,
});

/** Drains among three servers and two coordinators, which answer as the given release does. */
export class DrainEnv {
  now = START;
  drains = [];
  servers = new Map([0, 1, 2].map((ordinal) => [`s-${ordinal}`, server(ordinal)]));
  /** By uid: the cause. */
  wanted = new Map();
  /** By pod name; an idle server by default. `undefined` is no reading. */
  loads = new Map();
  /** By coordinator: the lines that it has loaded. */
  loaded = { a: [], b: [] };
  /** By pod name: the last heartbeat, if it is not "just now". `null` for a server that never sent one. */
  heartbeats = new Map();
  file = [];
  overrides = {};

  constructor(release = '0.10') {
    this.release = release;
  }

  want(name, cause = 'Upgrade') {
    this.wanted.set(this.servers.get(name).metadata.uid, cause);
    return this;
  }
  edit(name, change) {
    this.servers.set(name, { ...this.servers.get(name), ...change });
    return this;
  }
  /** Its old pod goes, and a new one starts now. */
  replace(name, more = {}) {
    const { metadata } = this.servers.get(name);
    return this.edit(name, {
      metadata: { name, uid: `${metadata.uid}+` },
      revision: 'new',
      startedAt: this.now,
      ...more,
    });
  }
  loadFile(...names) {
    for (const name of names.length > 0 ? names : Object.keys(this.loaded)) this.loaded[name] = this.file;
    return this;
  }

  /** One pass, `ms` later. The exclude file is then written. */
  reconcile(ms = 0) {
    this.now += ms;
    const { now, servers } = this;
    const requests = [...servers.values()]
      .filter(({ metadata }) => this.wanted.has(metadata.uid) && !metadata.deletionTimestamp)
      .map((each) => ({ server: each, cause: this.wanted.get(each.metadata.uid), toNewest: true }))
      .reverse();
    const load = ({ metadata: { name } }) => {
      const value = this.loads.has(name) ? this.loads.get(name) : { applications: 0, total: 5 };
      return value && { value, startedAt: now, endedAt: now };
    };
    this.outcome = advance(this.drains, {
      servers,
      requests,
      load,
      now,
      coordinators: { views: Object.entries(this.loaded).map(([name, lines]) => this.#view(name, lines)) },
      file: this.file,
      maxDraining: 1,
      rpcPort: 19997,
      isReplaced: () => true,
      wouldGetTemplate: () => true,
      ...this.overrides,
    });
    // Through JSON, as every pass might be a restarted operator's first.
    this.drains = JSON.parse(JSON.stringify(this.outcome.progress.map(({ drain }) => drain)));
    this.file = exclusionsOf(this.drains);
    return this;
  }
  /** Passes and deliveries until nothing but time or the servers can move a drain on. */
  settle(ms = 0) {
    this.reconcile(ms);
    for (let round = 0; round < 5; round += 1) this.loadFile().reconcile();
    return this;
  }

  get steps() {
    return this.drains.map(({ pod, step }) => `${pod} ${step}`);
  }
  get toDelete() {
    return this.outcome.progress
      .filter(({ shouldDelete }) => shouldDelete)
      .map(({ drain, releaseReason }) => `${drain.pod} ${releaseReason}`);
  }
  get waitingFor() {
    return this.outcome.progress[0].waitingFor;
  }

  #view(name, lines) {
    const all = [...this.servers.values()].flatMap(({ metadata, ip }) => {
      const heartbeatAt = this.heartbeats.has(metadata.name) ? this.heartbeats.get(metadata.name) : this.now;
      const id = this.release === '0.10' ? `${ip}-19997-17000` : `${ip}-19997`;
      return heartbeatAt === null ? [] : [{ id, ip, port: 19997, heartbeatAt, status: 'ACTIVE' }];
    });
    const lists = {
      '0.8': { listed: all, excluded: [] },
      '0.9': {
        listed: all,
        excluded: lines.map((id) => ({ id, ip: '', port: 0, heartbeatAt: this.now, status: 'EXCLUDED' })),
      },
      '0.10': {
        listed: all.filter(({ id }) => !lines.includes(id)),
        excluded: all.filter(({ id }) => lines.includes(id)),
      },
    };
    return { name, lost: [], loaded: lines.length, ...lists[this.release] };
  }
}
