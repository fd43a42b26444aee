import { type Application, type ApplicationOptions, notAssigned } from '../uniffle.ts';
import { coordinatorControls, serverControls } from './controls.ts';
import type { Registration } from './messages.ts';

export async function startApplication(options: ApplicationOptions): Promise<Application> {
  const { id, network, on } = options;
  const targets = (await assignment(options))
    .filter(({ ip }) => ip === (on ?? ip))
    .map((server) => ({
      server: server.id,
      controls: serverControls(network, `${server.ip}:${server.grpcPort}`),
    }));
  if (targets.length === 0) throw notAssigned(options);
  await Promise.all(targets.map(({ controls }) => controls.startApplication(id)));
  return {
    servers: targets.map(({ server }) => server).sort(),
    async finish() {
      const held = await Promise.all(
        targets.map(({ controls }) => controls.endApplication(id).catch(() => false)),
      );
      const lost = targets.filter((_, index) => !held[index]);
      return { lost: lost.map(({ server }) => server).sort() };
    },
    async abandon() {
      await Promise.allSettled(targets.map(({ controls }) => controls.abandonApplication(id)));
    },
  };
}

async function assignment({ network, coordinators }: ApplicationOptions): Promise<Registration[]> {
  for (const address of coordinators) {
    const servers = await coordinatorControls(network, address)
      .assignment()
      .catch(() => []);
    if (servers.length > 0) return servers;
  }
  return [];
}
