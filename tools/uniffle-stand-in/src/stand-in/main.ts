// The stand-in as a container's process. It takes its role, address and conf as Uniffle's image does.
import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { RELEASES } from '../release.ts';
import { runCoordinator, type Running } from './coordinator.ts';
import { runServer } from './server.ts';

const NAMESPACE_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

function start(env: NodeJS.ProcessEnv): Promise<Running> {
  const { SERVICE_NAME: role, RSS_IP: ip = '', RSS_CONF_DIR: directory = '/data/rssadmin/rss/conf' } = env;
  if (role !== 'coordinator' && role !== 'server')
    throw new Error('SERVICE_NAME must be coordinator or server');
  if (!isIP(ip)) throw new Error('RSS_IP must be an IP address');
  const release = RELEASES.find((each) => each === (env.STAND_IN_RELEASE ?? '0.10'));
  if (!release) throw new Error(`STAND_IN_RELEASE must be one of ${RELEASES.join(', ')}`);
  const conf = readFileSync(join(directory, `${role}.conf`), 'utf8');
  if (role === 'coordinator') return runCoordinator({ ip, conf, release });

  const namespace = existsSync(NAMESPACE_FILE) ? readFileSync(NAMESPACE_FILE, 'utf8') : '';
  const pod = env.POD_NAME ?? hostname();
  const runLog = env.STAND_IN_RUN_LOG ? { directory: env.STAND_IN_RUN_LOG, namespace, pod } : undefined;
  return runServer({ ip, conf, release, runLog, registers: env.STAND_IN_REGISTERS !== 'false' });
}

try {
  const starting = start(process.env);
  // Process 1 of a container ignores any signal for which it has no handler.
  process.once('SIGTERM', () => void starting.then(({ stop }) => stop()).finally(() => process.exit(0)));
  console.log(`Uniffle stand-in: ${process.env.SERVICE_NAME} at ${(await starting).httpUrl}`);
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
