import { type Application, type ApplicationOptions, notAssigned } from '../uniffle.ts';
import { coordinatorControls, serverControls } from './controls.ts';
import type { Registration } from './wire.ts';

export async function startApplication(options: ApplicationOptions): Promise<Application> {
  const { id, network, on } = options;
  const shares = (await assignment(options))
    .filter(({ ip }) => ip === (on ?? ip))
    .map((server) => ({
      server: server.id,
      controls: serverControls(network, `${server.ip}:${server.grpcPort}`),
    }));
  if (shares.length === 0) throw notAssigned(options);
  await Promise.all(shares.map(({ controls }) => controls.startApplication(id)));
  return {
    servers: shares.map(({ server }) => server).sort(),
    async finish() {
      const held = await Promise.all(
        shares.map(({ controls }) => controls.endApplication(id).catch(() => false)),
      );
      const lost = shares.filter((_, index) => !held[index]);
      return { lost: lost.map(({ server }) => server).sort() };
    },
    async abandon() {
      await Promise.allSettled(shares.map(({ controls }) => controls.abandonApplication(id)));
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
