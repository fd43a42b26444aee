// jest runs test files in separate processes, so a cluster that they share is owned by one more process. `muster-jest`
// starts that process, and test files call it over a Unix socket: `POST /call/<name>` with the arguments as a JSON
// array, or `POST /lock/<name>`.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { ProcessScope } from '../process/process-scope.ts';

export interface ClusterOwner {
  /** Answers `callClusterOwner(name, ...args)`. Its result must survive JSON. */
  call(name: string, args: unknown[]): Promise<unknown>;
  /** Told how many locks are held or waited for, whenever that changes. */
  onLockCount?(count: number): void;
}

/** Serves test files until the parent process ends. Every cluster that this process started then ends with it. */
export async function serveTestFiles(owner: ClusterOwner): Promise<void> {
  /** For each lock, resolves when the last request in its queue has released it. */
  const queues = new Map<string, Promise<unknown>>();
  let lockCount = 0;
  const countLocks = (change: number) => owner.onLockCount?.((lockCount += change));

  // A lock is held until its connection closes, so a jest worker that dies releases it too.
  async function lock(name: string, response: ServerResponse): Promise<void> {
    countLocks(1);
    const released = once(response, 'close').then(() => countLocks(-1));
    const earlier = queues.get(name);
    queues.set(name, Promise.all([earlier, released]));
    await earlier;
    response.flushHeaders();
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, verb, name = ''] = (request.url ?? '').split('/').map(decodeURIComponent);
    if (verb === 'lock') return lock(name, response);
    const args = JSON.parse(await text(request), reviveBuffer) as unknown[];
    response.end(JSON.stringify({ result: await owner.call(name, args) }));
  }

  const socket = new ProcessScope().path('owner.sock');
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    serve(request, response).catch((error: unknown) => response.writeHead(500).end(String(error)));
  });
  await once(server.listen(socket), 'listening');
  process.on('disconnect', () => process.exit());
  process.send?.(socket);
}

/** The files of a custom image may be Buffers. */
function reviveBuffer(_key: string, value: { type?: unknown; data: number[] } | null): unknown {
  return value?.type === 'Buffer' ? Buffer.from(value.data) : value;
}
