import {
  type ConfSource,
  type Distribution,
  loopback,
  type Network,
  QUICK_CONF,
  real,
  type Release,
  type Running,
  standIn,
  startCoordinator,
  startPrivateNetwork,
  startRealCoordinator,
  startRealServer,
  startServer,
  type Uniffle,
} from './index.ts';

type Properties = Exclude<ConfSource, string>;

/** What the conformance suite runs against. */
export interface Subject {
  readonly uniffle: Uniffle;
  readonly network: Network;
  coordinator(ip: string, conf: Properties): Promise<Running>;
  server(ip: string, conf: Properties): Promise<Running>;
  stop(): Promise<unknown>;
}

function tracker() {
  const started: Running[] = [];
  return {
    track: (running: Running) => (started.push(running), running),
    stopAll: () => Promise.all(started.map((running) => running.stop())),
  };
}

export async function standInSubject(release: Release): Promise<Subject> {
  const { track, stopAll } = tracker();
  const coordinator = {
    'rss.coordinator.exclude.nodes.check.interval.ms': 20,
    'rss.coordinator.server.heartbeat.timeout': 2000,
  };
  const server = {
    'rss.server.heartbeat.delay': 0,
    'rss.server.heartbeat.interval': 200,
    'rss.server.app.expired.withoutHeartbeat': 200,
  };
  return {
    uniffle: standIn(release),
    network: loopback,
    coordinator: (ip, conf) =>
      startCoordinator({ ip, release, conf: { ...coordinator, ...conf } }).then(track),
    server: (ip, conf) => startServer({ ip, release, conf: { ...server, ...conf } }).then(track),
    stop: stopAll,
  };
}

export async function realSubject(distribution: Distribution): Promise<Subject> {
  const { track, stopAll } = tracker();
  const network = await startPrivateNetwork();
  const where = { distribution, network };
  return {
    uniffle: real(distribution),
    network,
    coordinator: (ip, conf) =>
      startRealCoordinator({ ...where, ip, conf: { ...QUICK_CONF.coordinator, ...conf } }).then(track),
    server: (ip, conf) =>
      startRealServer({ ...where, ip, conf: { ...QUICK_CONF.server, ...conf } }).then(track),
    stop: () => stopAll().then(() => network.stop()),
  };
}
