// Starts the process that owns the shared node. That process starts the node only when a test file asks for it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export default async function setup() {
  const socket = join(tmpdir(), `muster-shared-node-${process.pid}.sock`);
  const script = fileURLToPath(new URL('server.ts', import.meta.url));
  const runner = fileURLToPath(new URL('../../../tools/workspace/run.js', import.meta.url));
  const server = spawn(process.execPath, [runner, script, socket], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  const exited = once(server, 'exit');
  const [message] = await Promise.race([once(server, 'message'), exited]);
  if (message !== 'listening') throw new Error(`${script} ended before it listened`);

  process.env.MUSTER_SHARED_NODE = socket;
  globalThis.stopSharedNode = async () => {
    if (server.connected) server.disconnect();
    const [code] = await exited;
    if (code !== 0) throw new Error(`${script} did not end cleanly`);
  };
}
