// Usage: server.ts SOCKET
// Owns the node that test files share. Each file holds one connection for as long as it uses the node.
import { createServer, type Socket } from 'node:net';
import { type Call, type NodeMethods, onMessage, sendMessage } from './protocol.ts';
import { type RunningNode, startSharedNode } from './start.ts';

/** An idle node and its pods still use CPU time, so it is stopped. The delay lets the next file connect first. */
const IDLE_LIMIT_MS = 15_000;

const connections = new Set<Socket>();
/** For each lock, resolves when the last file in its queue has ended. */
const locks = new Map<string, Promise<unknown>>();
let node: Promise<RunningNode> | undefined;
let stopping: Promise<unknown> = Promise.resolve();
let idleTimer: NodeJS.Timeout | undefined;

function stopNode(): Promise<unknown> {
  // A failure to start has already been reported to the files that asked for the node.
  const stopped = node?.then(
    (running) => running.stop(),
    () => undefined,
  );
  node = undefined;
  return (stopping = Promise.all([stopping, stopped]));
}

function serve(socket: Socket): void {
  connections.add(socket);
  clearTimeout(idleTimer);
  const closed = new Promise((resolve) => socket.once('close', resolve));
  void closed.then(() => {
    connections.delete(socket);
    if (connections.size === 0) idleTimer = setTimeout(stopNode, IDLE_LIMIT_MS).unref();
  });

  async function lock(name: string): Promise<void> {
    const earlier = locks.get(name);
    locks.set(name, Promise.all([earlier, closed]));
    await earlier;
  }

  onMessage<Call>(socket, async ({ id, method, args }) => {
    try {
      const methods: NodeMethods = { ...(await (node ??= startSharedNode())).methods, lock };
      sendMessage(socket, { id, result: await Reflect.apply(methods[method], undefined, args) });
    } catch (error) {
      sendMessage(socket, { id, error: String(error) });
    }
  });
}

const server = createServer(serve).listen(process.argv[2], () => process.send?.('listening'));

// Ctrl-C reaches this process too, but it stays to remove its socket once jest has gone.
process.on('SIGINT', () => undefined);
process.on('disconnect', () => {
  server.close();
  for (const socket of connections) socket.destroy();
  void stopNode();
});
