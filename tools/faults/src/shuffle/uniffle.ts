import { ConfigMaps, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from '../env/env.ts';
import type { PodProgram } from '../env/kubelet.ts';
import { CONF, EXCLUDE_MAP, expiryMsOf, isServer, RPC_PORT } from './service.ts';
import {
  applicationsAt,
  coordinatorReply,
  type Heartbeat,
  type Release,
  serverReply,
  type ServerState,
} from './uniffle-replies.ts';

export interface UniffleOptions {
  readonly release: Release;
  /** How long a coordinator that started at this time takes to load an exclude file that has just changed. */
  reloadMs(startedAt: number): number;
  /** How long a new shuffle server takes to register. */
  registrationMs(): number;
  nodeTime(): number;
}

interface Server extends ServerState {
  readonly close: () => void;
}

interface Coordinator {
  readonly startedAt: number;
  readonly close: () => void;
  excluded: ReadonlySet<string>;
}

/** A coordinator forgets a shuffle server that has been lost for this long. */
const FORGET_MS = 60 * 60_000;

/**
 * A model of Uniffle that runs on any clock. Its coordinators load the exclude file late, and its shuffle servers
 * report a stale gauge.
 */
export class Uniffle implements PodProgram {
  readonly #env: TestEnv;
  readonly #namespace: string;
  readonly #options: UniffleOptions;
  readonly #servers = new Map<string, Server>();
  readonly #coordinators = new Map<string, Coordinator>();
  /** The last process of each id that has stopped, and when it did. */
  readonly #stopped = new Map<string, Heartbeat>();
  /** The uids of the pods whose volumes are mounted. They keep their files when a ConfigMap is deleted. */
  readonly #mounted = new Set<string>();
  #files: { excluded: ReadonlySet<string>; expiryMs: number | undefined } = {
    excluded: new Set(),
    expiryMs: undefined,
  };
  /** The file may break between the kubelet's start of a container and its report of that. */
  #lastReadableExpiryMs = 0;
  #submitted = 0;

  constructor(env: TestEnv, namespace: string, options: UniffleOptions) {
    this.#env = env;
    this.#namespace = namespace;
    this.#options = options;
    const reloadSoon = (): void => {
      for (const each of this.#coordinators.values())
        env.clock.after(options.reloadMs(each.startedAt), () => (each.excluded = this.#files.excluded));
    };
    env.history.on(ConfigMaps, namespace, ({ object }) => {
      this.#refreshFiles();
      if (object.metadata.name === EXCLUDE_MAP) reloadSoon();
    });
    env.history.onRestore(() => (this.#refreshFiles(), reloadSoon()));
  }

  /** A new pod needs its ConfigMaps, and a shuffle server needs a server.conf that it can read. */
  canStart(pod: Stored<Pod>): boolean {
    const needed = isServer(pod) ? [CONF] : [CONF, EXCLUDE_MAP];
    if (needed.every((name) => this.#env.history.get(ConfigMaps, this.#namespace, name)))
      this.#mounted.add(pod.metadata.uid);
    return this.#mounted.has(pod.metadata.uid) && (!isServer(pod) || this.#files.expiryMs !== undefined);
  }

  started(pod: Stored<Pod>, ip: string, startTime: number): void {
    const { clock, network } = this.#env;
    const { release, nodeTime, registrationMs } = this.#options;
    const { excluded, expiryMs } = this.#files;
    const startedAt = clock.now();
    const serve = (port: number, answer: (url: URL) => object | undefined): (() => void) =>
      network.serve(ip, port, (url) => ({ body: answer(url), time: nodeTime() }));
    if (isServer(pod)) {
      const server: Server = {
        id: `${ip}-${RPC_PORT}`,
        ip,
        startedAt,
        startTime,
        firstHeartbeatAt: startedAt + registrationMs(),
        expiryMs: expiryMs ?? this.#lastReadableExpiryMs,
        applications: [],
        total: 0,
        close: serve(network.ports.server, (url) => serverReply(release, server, url, clock.now())),
      };
      this.#servers.set(pod.metadata.uid, server);
    } else {
      const heartbeats = () => this.#heartbeatsSince(startedAt);
      const close = serve(network.ports.coordinator, (url) =>
        coordinatorReply(release, { excluded: coordinator.excluded, heartbeats }, url, clock.now()),
      );
      const coordinator: Coordinator = { startedAt, excluded, close };
      this.#coordinators.set(pod.metadata.uid, coordinator);
    }
  }

  stopped({ metadata: { uid } }: Stored<Pod>): void {
    const server = this.#servers.get(uid);
    if (server) this.#stopped.set(server.id, { server, at: this.#env.clock.now() });
    (server ?? this.#coordinators.get(uid))?.close();
    this.#servers.delete(uid);
    this.#coordinators.delete(uid);
  }

  /** An application asks a coordinator for shuffle servers, and keeps data for `ms` on those that `choose` picks. */
  submit(ms: number, choose: <T>(offered: readonly T[]) => readonly T[]): void {
    const { clock, random } = this.#env;
    const coordinator = random.pick([...this.#coordinators.values()]);
    if (!coordinator) return;
    const now = clock.now();
    const application = { id: `application_${++this.#submitted}`, from: now, until: now + ms };
    for (const server of choose(
      [...this.#servers.values()].filter((each) => this.#offers(coordinator, each)),
    )) {
      const recent = server.applications.filter(({ until }) => until > now - server.expiryMs);
      server.applications = [...recent, application];
      server.total += 1;
    }
  }

  /** Why it would do harm to end this pod's process now, if it would. */
  harmIfStopped({ metadata: { uid } }: Stored<Pod>): string | undefined {
    const server = this.#servers.get(uid);
    if (!server) return undefined;
    if (applicationsAt(server, this.#env.clock.now()).length > 0) return 'held data';
    const isOffered = [...this.#coordinators.values()].some((each) => this.#offers(each, server));
    return isOffered ? 'was still offered to applications' : undefined;
  }

  hasServed({ metadata: { uid } }: Stored<Pod>): boolean {
    return (this.#servers.get(uid)?.total ?? 0) > 0;
  }

  /** How many shuffle servers every coordinator offers to applications. */
  get inService(): number {
    const coordinators = [...this.#coordinators.values()];
    return [...this.#servers.values()].filter((server) =>
      coordinators.every((each) => this.#offers(each, server)),
    ).length;
  }

  #offers({ excluded }: Coordinator, { id, firstHeartbeatAt }: Server): boolean {
    return firstHeartbeatAt <= this.#env.clock.now() && !excluded.has(id);
  }

  #refreshFiles(): void {
    const [conf, map] = [CONF, EXCLUDE_MAP].map((name) =>
      this.#env.history.get(ConfigMaps, this.#namespace, name),
    );
    this.#files = {
      excluded: map ? new Set(map.data?.exclude_nodes?.split('\n').filter(Boolean)) : this.#files.excluded,
      expiryMs: conf ? expiryMsOf(conf) : this.#files.expiryMs,
    };
    this.#lastReadableExpiryMs = this.#files.expiryMs ?? this.#lastReadableExpiryMs;
  }

  #heartbeatsSince(since: number): Heartbeat[] {
    const now = this.#env.clock.now();
    const heartbeats = new Map(
      [...this.#stopped].filter(
        ([, { server, at }]) => at >= Math.max(server.firstHeartbeatAt, since, now - FORGET_MS),
      ),
    );
    for (const server of this.#servers.values())
      if (server.firstHeartbeatAt <= now) heartbeats.set(server.id, { server, at: now });
    return [...heartbeats.values()];
  }
}
