import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

/** Starts the process that owns the shared control planes. Test files find its socket in the environment. */
export default async function globalSetup() {
  const script = fileURLToPath(new URL('server.fixture.ts', import.meta.url));
  const server = fork(new URL('../../../tools/workspace/run.js', import.meta.url), [script], {
    execArgv: [],
  });
  const exited = once(server, 'exit');
  const failed = exited.then(([code]) => {
    throw new Error(`clusters/server.fixture.ts exited with code ${code} before it listened`);
  });
  [process.env.MUSTER_CLUSTERS_SOCKET] = await Promise.race([once(server, 'message'), failed]);
  globalThis.stopClusters = () => {
    server.disconnect();
    return exited;
  };
}
