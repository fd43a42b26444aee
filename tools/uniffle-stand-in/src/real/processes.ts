import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawnChild } from '@muster/local-cluster';
import { Conf, type ConfSource, confText } from '../conf.ts';
import type { PrivateNetwork } from '../network.ts';
import type { Running } from '../stand-in/coordinator.ts';
import { classPath, type Distribution, type Role } from './distribution.ts';
import { QUICK_START } from './jdk.ts';

export interface RealOptions {
  readonly distribution: Distribution;
  /** Real Uniffle listens on every address, so it gets a network of its own, and each process its own ports. */
  readonly network: PrivateNetwork;
  /** The address that it announces. */
  readonly ip: string;
  readonly conf: ConfSource;
}

const START_LIMIT_MS = 240_000;

const MAIN_CLASS = {
  coordinator: 'org.apache.uniffle.coordinator.CoordinatorServer',
  server: 'org.apache.uniffle.server.ShuffleServer',
} as const;

export function startRealCoordinator(options: RealOptions): Promise<Running> {
  return start('coordinator', options, '/api/server/status');
}

/** It stores in a scratch directory whatever the conf says, because it empties its base paths. */
export function startRealServer(options: RealOptions): Promise<Running> {
  return start('server', options, '/metrics/server');
}

async function start(
  role: Role,
  { distribution, network, ip, conf }: RealOptions,
  readyPath: string,
): Promise<Running> {
  const parsed = new Conf(conf);
  const rpcAddress = `${ip}:${parsed.integer('rss.rpc.server.port')}`;
  const httpUrl = `http://${ip}:${parsed.integer('rss.jetty.http.port')}`;
  const directory = mkdtempSync(join(tmpdir(), 'muster-uniffle-'));
  const storage = confText({ 'rss.storage.basePath': join(directory, 'data') });
  const confFile = join(directory, `${role}.conf`);
  writeFileSync(confFile, `${confText(conf)}\n\n${storage}`);

  const logFile = join(directory, 'log');
  const log = openSync(logFile, 'w');
  const java = network.place([
    join(distribution.javaHome, 'bin/java'),
    ...['-Xmx512m', ...QUICK_START, '--add-opens=java.base/java.lang=ALL-UNNAMED', '-Dlog4j2.level=warn'],
    ...['-cp', classPath(distribution, role), MAIN_CLASS[role], '--conf', confFile],
  ]);
  const { child, kill } = spawnChild(java, {
    env: { PATH: process.env.PATH, RSS_IP: ip },
    cwd: directory,
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  const stop = async () => {
    await kill();
    rmSync(directory, { recursive: true, force: true });
  };

  const deadline = Date.now() + START_LIMIT_MS;
  while (child.exitCode === null && child.signalCode === null && Date.now() < deadline) {
    await sleep(500);
    const reply = await network.request('GET', httpUrl + readyPath).catch(() => undefined);
    if (reply?.status === 200) return { rpcAddress, httpUrl, stop };
  }
  const output = readFileSync(logFile, 'utf8');
  await stop();
  throw new Error(`The real ${role} did not start:\n${output.slice(-4000)}`);
}
