import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { tether } from '@muster/local-cluster';
import { build } from 'esbuild';
import { BenchError } from '../bench-error.ts';
import { Jobs, plannedWrites } from '../scenarios/writes.ts';
import type { Orders } from './bare-process.ts';
import type { Contender } from './contender.ts';

const SOURCE = fileURLToPath(new URL('bare-process.ts', import.meta.url));

/** A client that only sends. Its job exists, and its bodies and connections are ready, before the clock starts. */
export function bareClient(concurrency: number): Contender {
  return {
    name: `bare client, ${concurrency} at once`,
    isLimit: true,
    async prepare({ cluster, client, endpoint, namespace }, scenario, { signal, defer }) {
      const job = await client.create(Jobs, scenario.job, { signal });
      const posts = plannedWrites(job).map(({ resource, object }) => ({
        path: `/api/v1/namespaces/${namespace}/${resource.plural}`,
        body: JSON.stringify(object),
      }));
      const orders = join(cluster.directory, 'bare-orders.json');
      await writeFile(orders, JSON.stringify({ endpoint, concurrency, posts } satisfies Orders));
      // Compiled first, so that a TypeScript loader does not count as its memory.
      const program = join(cluster.directory, 'bare.mjs');
      await build({ entryPoints: [SOURCE], outfile: program, platform: 'node', format: 'esm' });

      const { child, kill } = tether([process.execPath, program, orders], {
        env: {},
        stdio: ['pipe', 'pipe', 'pipe'],
      });
      defer(kill);
      // A broken pipe means that it has died, which `died` explains better.
      child.stdin?.on('error', () => undefined);
      const died = text(child.stderr as Readable).then((words) => words.trim());
      const outcome = await Promise.race([once(child.stdout as Readable, 'data', { signal }), died]);
      if (typeof outcome === 'string') throw new BenchError(`The bare client did not start: ${outcome}`);
      return { pid: child.pid ?? NaN, died, go: async () => child.stdin?.write('go\n') };
    },
  };
}
