import { join } from 'node:path';
import { Conf, type ConfSource } from '../conf.ts';
import type { Release } from '../release.ts';
import { ExcludeFile } from './exclude-file.ts';
import { openHttpPort } from './http-port.ts';
import { type Call, listen, listenOnBoth, reply } from './http.ts';
import { ServerList } from './server-list.ts';
import {
  appInfoReply,
  confReply,
  failure,
  type Heartbeat,
  metricsReply,
  nodeReply,
  type RegisteredApplication,
  samplesOf,
  success,
  userTotalsReply,
} from './messages.ts';

export interface CoordinatorOptions {
  /** The only address that it listens on. */
  readonly ip: string;
  readonly conf: ConfSource;
  /** 0.10 by default. */
  readonly release?: Release | undefined;
  /** A directory that stands for the container's `/`, under which the exclude file's path is looked up. */
  readonly root?: string | undefined;
}

export interface Running {
  /** `ip:port`, as in a quorum. */
  readonly rpcAddress: string;
  /** `http://ip:port`, where Uniffle's own routes are. */
  readonly httpUrl: string;
  stop(): Promise<void>;
}

export async function runCoordinator(options: CoordinatorOptions): Promise<Running> {
  const { ip, release = '0.10', root = '/' } = options;
  const conf = new Conf(options.conf);
  const [rpcPort, httpPort] = [conf.integer('rss.rpc.server.port'), conf.integer('rss.jetty.http.port')];
  const timeout = conf.integer('rss.coordinator.server.heartbeat.timeout');
  const checkInterval = conf.integer('rss.coordinator.exclude.nodes.check.interval.ms');
  const path = conf.text('rss.coordinator.exclude.nodes.file.path')?.replace(/^file:(\/\/)?/, '');
  const exclusions = new ExcludeFile(path && join(root, path));
  const servers = new ServerList(release);
  const applications: RegisteredApplication[] = [];
  let serverCount = 0;

  function answer({ route, query }: Call): object | undefined {
    switch (route) {
      case 'GET /api/server/status':
        return success('success');
      case 'GET /api/server/nodes':
        return success(servers.list(query.get('status'), exclusions.ids).map((n) => nodeReply(n, release)));
      case 'GET /api/coordinator/conf':
        return release === '0.8' ? undefined : confReply(conf.properties);
      case 'GET /api/app/appInfos':
        return release === '0.8'
          ? undefined
          : success(applications.map((each) => appInfoReply(each, release)));
      case 'GET /api/app/userTotal':
        return release === '0.8' ? undefined : success(userTotalsReply(applications));
      case 'GET /metrics/server':
        return metricsReply(
          samplesOf({ total_server_num: serverCount, exclude_server_num: exclusions.ids.size }),
          query,
        );
    }
    const id = /^GET \/api\/server\/nodes\/([^/]+)$/.exec(route)?.[1];
    if (id === undefined) return undefined;
    const server = servers.live.find((each) => each.id === decodeURIComponent(id));
    return server ? success(nodeReply(server, release)) : failure(`Server Id [${id}] not found!`);
  }

  async function answerTestRoute({ route, query }: Call): Promise<object | undefined> {
    switch (route) {
      case 'GET /stand-in/assignment':
        return servers.assignable(exclusions.ids);
      case 'POST /stand-in/heartbeat':
        servers.recordHeartbeat(JSON.parse(query.get('value') ?? '') as Heartbeat, Date.now());
        return {};
      case 'POST /stand-in/applications':
        applications.push({
          ...(JSON.parse(query.get('value') ?? '') as RegisteredApplication),
          at: Date.now(),
        });
        return {};
      case 'POST /stand-in/replies':
        await http.setReplies(query.get('value') ?? '');
        return {};
      default:
        return undefined;
    }
  }

  exclusions.check();
  const [http, rpc] = await listenOnBoth(
    () => openHttpPort(ip, httpPort, answer),
    () => listen(ip, rpcPort, async (call, response) => reply(response, await answerTestRoute(call))),
  );
  const timers = [
    setInterval(() => exclusions.check(), checkInterval),
    setInterval(() => {
      servers.sweep(Date.now(), timeout);
      serverCount = servers.live.length;
    }, timeout / 3),
  ];
  return {
    rpcAddress: `${ip}:${rpcPort}`,
    httpUrl: `http://${ip}:${httpPort}`,
    async stop() {
      timers.forEach((timer) => clearInterval(timer));
      await Promise.all([http.close(), rpc.close()]);
    },
  };
}
