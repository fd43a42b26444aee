import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { spawnChild } from '@muster/local-cluster';
import { type Application, type ApplicationOptions, notAssigned } from '../uniffle.ts';
import { classPath, type Distribution } from './distribution.ts';
import { QUICK_START } from './jdk.ts';

const SOURCE = fileURLToPath(new URL('Application.java', import.meta.url));

export async function startApplication(
  distribution: Distribution,
  options: ApplicationOptions,
): Promise<Application> {
  const { id, network, coordinators, on } = options;
  const { child, exited, kill } = spawnChild(
    network.place([
      join(distribution.javaHome, 'bin/java'),
      ...['-Xmx256m', ...QUICK_START, '-cp', classPath(distribution, 'server')],
      ...[SOURCE, id, coordinators.join(','), ...(on ? [on] : [])],
    ]),
    { env: { PATH: process.env.PATH }, stdio: ['pipe', 'pipe', 'pipe'] },
  );
  const { stdin, stdout, stderr } = child;
  if (!stdin || !stdout || !stderr) throw new Error('The application has no pipes');
  // If it has died, the end of its output says so.
  stdin.on('error', () => undefined);
  const errors = text(stderr);
  const lines = createInterface(stdout)[Symbol.asyncIterator]();

  /** The servers that it names before it says `last`. */
  async function serversUntil(last: string): Promise<string[]> {
    const servers = [];
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const [, word, server] = /^application: (\w+)(?: (\S+))?$/.exec(line.value) ?? [];
      if (word === last) return servers.sort();
      if (server) servers.push(server);
    }
    throw new Error(`The application ${id} died:\n${await errors}`);
  }

  const servers = await serversUntil('ready');
  if (servers.length === 0) {
    await kill();
    throw notAssigned(options);
  }
  return {
    servers,
    async finish() {
      stdin.end('finish\n');
      const lost = await serversUntil('finished');
      await exited;
      return { lost };
    },
    abandon: async () => void (await kill()),
  };
}
