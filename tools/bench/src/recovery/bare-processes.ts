import { join } from 'node:path';
import { installEnvironment, spawnChild, standInFor } from '@muster/local-cluster';
import { COMMON_VARIABLES, MASTER_PORT, type RecoveryContender } from './contender.ts';
import { RANKS, SCRIPTS } from './workloads.ts';

/** The floor: the ranks are children of this process, which stops the rest when one exits, and starts all again. */
export const bareProcesses: RecoveryContender = {
  name: 'bare processes',
  isBaseline: true,
  firstAttempt: 1,
  async start({ node, trials }, { image, command }, name, { signal, defer }) {
    const environment = standInFor(image)?.environment;
    const folders = environment ? [join(await installEnvironment(environment, { signal }), 'bin')] : [];
    const variables = {
      ...COMMON_VARIABLES,
      PATH: [...folders, process.env.PATH].join(':'),
      RUN_FOLDER: join(trials.onHost, name),
      MASTER_ADDR: '127.0.0.1',
      MASTER_PORT,
      WORLD_SIZE: String(RANKS),
      GLOO_SOCKET_IFNAME: 'lo',
    };
    const startAll = (attempt: number) =>
      Array.from({ length: RANKS }, (_, rank) =>
        // PyTorch's store listens on every address, so the ranks use the node's network, not the host's.
        spawnChild(['nsenter', `--target=${node.pid}`, '--net', ...command(SCRIPTS)], {
          env: { ...variables, RANK: String(rank), MUSTER_ATTEMPT: String(attempt) },
          stdio: ['ignore', 'ignore', 'ignore'],
        }),
      );

    let ranks = startAll(1);
    let hasEnded = false;
    const supervising = (async () => {
      for (let attempt = 2; ; attempt++) {
        await Promise.race(ranks.map(({ exited }) => exited));
        for (const { child } of ranks) child.kill('SIGTERM');
        await Promise.all(ranks.map(({ exited }) => exited));
        if (hasEnded) return;
        ranks = startAll(attempt);
      }
    })();
    defer(() => {
      hasEnded = true;
      return Promise.all([supervising, ...ranks.map(({ kill }) => kill())]);
    });
    return { untilSettled: () => Promise.resolve() };
  },
};
