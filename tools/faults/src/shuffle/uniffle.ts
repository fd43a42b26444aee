import { ConfigMaps, type Stored } from '@muster/kube-client';
import { isControlledBy, isTerminating } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Runtime } from '../stage/kubelet.ts';
import type { Stage } from '../stage/stage.ts';
import {
  EXCLUDE_MAP,
  EXPIRY_KEY,
  EXPIRY_MS,
  isServer,
  RPC_PORT,
  SERVICE,
  ShuffleServices,
} from './service.ts';

interface Process {
  readonly startedAt: number;
  readonly close: () => void;
}

interface Server extends Process {
  readonly id: string;
  readonly ip: string;
  /** When its first heartbeat goes out. */
  readonly heardAt: number;
  readonly applications: { readonly from: number; readonly until: number }[];
}

interface Coordinator extends Process {
  excluded: readonly string[];
}

/** How long a coordinator goes on listing a server that has stopped. */
const LINGER_MS = 5000;

const reply = (data: unknown): object => ({ code: 0, data });
const metrics = (values: Record<string, number>): object => ({
  metrics: Object.entries(values).map(([name, value]) => ({ name, value })),
});

/** Uniffle on any clock: coordinators that load the exclude file late, and servers whose gauge is stale. */
export class Uniffle implements Runtime {
  readonly #stage: Stage;
  readonly #namespace: string;
  /** Release 0.8 tells only how many servers it excludes, and has no route for a server's settings. */
  readonly #isOld: boolean;
  readonly #servers = new Map<string, Server>();
  readonly #coordinators = new Map<string, Coordinator>();
  /** The last process of each id that has stopped, and when it did. */
  readonly #stopped = new Map<string, readonly [Server, number]>();

  constructor(stage: Stage, namespace: string) {
    this.#stage = stage;
    this.#namespace = namespace;
    this.#isOld = stage.dice.chance(0.3);
    stage.history.on(ConfigMaps, namespace, ({ object }) => {
      if (object.metadata.name !== EXCLUDE_MAP) return;
      for (const each of this.#coordinators.values())
        stage.clock.after(
          stage.dice.duration(50, 5000),
          () => (each.excluded = this.#file() ?? each.excluded),
        );
    });
  }

  started(pod: Stored<Pod>, ip: string): void {
    const { clock, dice, network } = this.#stage;
    const startedAt = clock.now();
    if (isServer(pod)) {
      const close = network.serve(ip, network.ports.server, (url) => this.#askServer(server, url));
      const heardAt = startedAt + dice.duration(50, 3000);
      const server: Server = { id: `${ip}-${RPC_PORT}`, ip, startedAt, heardAt, applications: [], close };
      this.#servers.set(pod.metadata.uid, server);
    } else {
      const close = network.serve(ip, network.ports.coordinator, (url) =>
        this.#askCoordinator(coordinator, url),
      );
      const coordinator: Coordinator = { startedAt, excluded: this.#file() ?? [], close };
      this.#coordinators.set(pod.metadata.uid, coordinator);
    }
  }

  stopped({ metadata: { uid } }: Stored<Pod>): void {
    const server = this.#servers.get(uid);
    if (server) this.#stopped.set(server.id, [server, this.#stage.clock.now()]);
    (server ?? this.#coordinators.get(uid))?.close();
    this.#servers.delete(uid);
    this.#coordinators.delete(uid);
  }

  /** An application asks a coordinator for servers, and keeps data on them for a while. */
  submit(): void {
    const { clock, dice } = this.#stage;
    const coordinator = dice.pick([...this.#coordinators.values()]);
    const application = { from: clock.now(), until: clock.now() + dice.duration(500, 12_000) };
    for (const server of this.#servers.values())
      if (coordinator && this.#offers(coordinator, server) && dice.chance(0.6))
        server.applications.push(application);
  }

  /** What would be harmed if this pod's process ended now, if anything. */
  stake({ metadata: { uid } }: Stored<Pod>): string | undefined {
    const server = this.#servers.get(uid);
    if (!server) return undefined;
    if (liveAt(server, this.#stage.clock.now()) > 0) return 'held data';
    const isOffered = [...this.#coordinators.values()].some((each) => this.#offers(each, server));
    return isOffered && this.#canExclude() ? 'was still handed out' : undefined;
  }

  /** Nothing is created for a service that is being deleted, so one that has no exclude file by then can only wait for quiet. */
  #canExclude(): boolean {
    const { history } = this.#stage;
    const service = history.get(ShuffleServices, this.#namespace, SERVICE);
    const map = history.get(ConfigMaps, this.#namespace, EXCLUDE_MAP);
    return (
      !service || !isTerminating(service) || (map !== undefined && isControlledBy(map, service.metadata))
    );
  }

  hasServed({ metadata: { uid } }: Stored<Pod>): boolean {
    return (this.#servers.get(uid)?.applications.length ?? 0) > 0;
  }

  #offers({ excluded }: Coordinator, { id, heardAt }: Server): boolean {
    return heardAt <= this.#stage.clock.now() && !excluded.includes(id);
  }

  #file(): string[] | undefined {
    const map = this.#stage.history.get(ConfigMaps, this.#namespace, EXCLUDE_MAP);
    return map?.data?.exclude_nodes?.split('\n').filter(Boolean);
  }

  #askServer(server: Server, { pathname }: URL): object | undefined {
    if (pathname !== '/metrics/server')
      return this.#isOld ? undefined : reply([{ argumentKey: EXPIRY_KEY, argumentValue: String(EXPIRY_MS) }]);
    const now = this.#stage.clock.now();
    const refreshedAt = now - ((now - server.startedAt) % (EXPIRY_MS / 2));
    return metrics({
      app_num_with_node: liveAt(server, refreshedAt),
      total_app_num: server.applications.length,
    });
  }

  #askCoordinator({ excluded, startedAt }: Coordinator, { pathname, searchParams }: URL): object {
    if (pathname === '/metrics/server') return metrics({ exclude_server_num: excluded.length });
    const now = this.#stage.clock.now();
    const beats = new Map(
      [...this.#stopped].filter(([, [{ heardAt }, at]]) => at >= Math.max(heardAt, startedAt)),
    );
    for (const server of this.#servers.values())
      if (server.heardAt <= now) beats.set(server.id, [server, now]);
    const listOf = ({ id }: Server, at: number): string | null =>
      now - at > LINGER_MS ? 'LOST' : !this.#isOld && excluded.includes(id) ? 'EXCLUDED' : null;
    const asked = searchParams.get('status');
    return reply(
      [...beats.values()]
        .filter(([server, at]) => listOf(server, at) === asked)
        .map(([{ id, ip, startedAt }, timestamp]) => ({
          id,
          ip,
          grpcPort: RPC_PORT,
          timestamp,
          status: asked === 'LOST' ? asked : 'ACTIVE',
          ...(!this.#isOld && { startTime: startedAt }),
        })),
    );
  }
}

const liveAt = ({ applications }: Server, at: number): number =>
  applications.filter(({ from, until }) => from <= at && at < until).length;
