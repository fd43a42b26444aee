// The process that owns the shared node during a jest run. It starts the node when a test file first calls it.
import { serveTestFiles } from '@muster/local-cluster';
import type { NodeMethods } from './protocol.ts';
import { type RunningNode, startSharedNode } from './start.ts';

/** An idle node and its pods still use CPU time, so it is stopped. The delay lets the next file start first. */
const IDLE_LIMIT_MS = 15_000;

let node: Promise<RunningNode> | undefined;
let idleTimer: NodeJS.Timeout | undefined;

async function stopNode(): Promise<void> {
  const stopping = node;
  node = undefined;
  // A failure to start has already been reported to the files that called.
  await (await stopping?.catch(() => undefined))?.stop();
}

await serveTestFiles({
  async call(name, args) {
    const { methods } = await (node ??= startSharedNode());
    return Reflect.apply(methods[name as keyof NodeMethods], undefined, args);
  },
  // Each file holds a lock on its namespace for as long as it uses the node.
  onLockCount(count) {
    clearTimeout(idleTimer);
    if (count === 0) idleTimer = setTimeout(stopNode, IDLE_LIMIT_MS);
  },
});
