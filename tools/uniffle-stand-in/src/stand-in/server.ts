import { lookup } from 'node:dns/promises';
import { Conf, type ConfSource } from '../conf.ts';
import type { Release } from '../release.ts';
import { Applications } from './applications.ts';
import type { Running } from './coordinator.ts';
import { type LogEvent, openRunLog } from './run-log.ts';
import { openHttpPort } from './http-port.ts';
import { type Call, listen, listenOnBoth, reply } from './http.ts';
import { identify } from './identity.ts';
import { quorumOf, type Resolve } from './quorum.ts';
import { confReply, metricsReply, samplesOf, type ServerStatus } from './messages.ts';

export interface ServerOptions {
  /** The address that it announces, and the only one that it listens on. */
  readonly ip: string;
  readonly conf: ConfSource;
  /** 0.10 by default. */
  readonly release?: Release | undefined;
  /** Where a host of the quorum is now. A host for which this returns nothing is skipped. */
  readonly resolve?: Resolve | undefined;
  /** With false it never sends a heartbeat, like a bad image. */
  readonly registers?: boolean | undefined;
  readonly runLog?:
    { readonly directory: string; readonly pod: string; readonly namespace?: string } | undefined;
}

export interface RunningServer extends Running {
  readonly id: string;
}

const STATUSES: readonly ServerStatus[] = ['ACTIVE', 'DECOMMISSIONING', 'DECOMMISSIONED', 'UNHEALTHY'];

const NAMED_APPLICATIONS = 10;

const askDns: Resolve = async (host) => (await lookup(host, 4)).address;

export async function runServer(options: ServerOptions): Promise<RunningServer> {
  const { ip, release = '0.10', resolve = askDns, runLog } = options;
  const conf = new Conf(options.conf);
  const self = { ...identify(ip, conf, release), startTime: Date.now() };
  const sendToQuorum = quorumOf(conf, resolve);
  const delay = conf.integer('rss.server.heartbeat.delay');
  const interval = conf.integer('rss.server.heartbeat.interval');
  const expiry = conf.integer('rss.server.app.expired.withoutHeartbeat');
  let logEvent: LogEvent | undefined = undefined;
  const applications = new Applications(expiry, (ids) => logEvent?.('changed', ids));
  let registers = options.registers ?? true;
  let status: ServerStatus = 'ACTIVE';

  function answer({ route, query }: Call): object | undefined {
    if (route === 'GET /metrics/server') {
      const values = { app_num_with_node: applications.gauge, total_app_num: applications.total };
      const named = (release === '0.8' ? [] : applications.ids.slice(0, NAMED_APPLICATIONS)).flatMap((id) =>
        samplesOf({ topN_of_total_data_size_for_app: 1 }, { app_id: id }),
      );
      return metricsReply([...samplesOf(values, { tags: self.tags.join(',') }), ...named], query);
    }
    if (route === 'GET /api/shuffleServer/conf' && release === '0.10')
      return confReply([...conf.properties, ['rss.server.id', self.id]]);
    return undefined;
  }

  async function answerTestRoute({ route, query }: Call): Promise<object | undefined> {
    const value = query.get('value') ?? '';
    switch (route) {
      case 'GET /stand-in/applications':
        return applications.ids;
      case 'DELETE /stand-in/applications':
        return { held: applications.end(value) };
      case 'POST /stand-in/applications':
        applications.start(value);
        return {};
      case 'POST /stand-in/abandon':
        applications.abandon(value, Date.now());
        return {};
      case 'POST /stand-in/replies':
        await http.setReplies(value);
        return {};
      case 'POST /stand-in/registers':
        registers = value === 'true';
        return {};
      case 'POST /stand-in/status':
        status = statusNamed(value);
        return {};
      default:
        return undefined;
    }
  }

  function sendHeartbeat(): void {
    if (registers) void sendToQuorum({ ...self, status, gauge: applications.gauge });
  }

  const [http, rpc] = await listenOnBoth(
    () => openHttpPort(ip, self.jettyPort, answer),
    () => listen(ip, self.grpcPort, async (call, response) => reply(response, await answerTestRoute(call))),
  );
  logEvent =
    runLog &&
    openRunLog(runLog.directory, { namespace: runLog.namespace ?? '', pod: runLog.pod, id: self.id });
  logEvent?.('started', []);
  const timers = [
    setInterval(() => applications.sweep(Date.now()), expiry / 2),
    setTimeout(() => {
      timers.push(setInterval(sendHeartbeat, interval));
      sendHeartbeat();
    }, delay),
  ];

  let stopping: Promise<void> | undefined;
  async function stop(): Promise<void> {
    timers.forEach((timer) => clearTimeout(timer));
    await Promise.all([http.close(), rpc.close()]);
    logEvent?.('stopped', applications.ids);
  }
  return {
    id: self.id,
    rpcAddress: `${ip}:${self.grpcPort}`,
    httpUrl: `http://${ip}:${self.jettyPort}`,
    stop: () => (stopping ??= stop()),
  };
}

function statusNamed(name: string): ServerStatus {
  const status = STATUSES.find((each) => each === name);
  if (!status) throw new Error(`A status is ${STATUSES.join(', ')}; not "${name}"`);
  return status;
}
