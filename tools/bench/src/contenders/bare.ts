import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { spawnChild } from '@muster/local-cluster';
import { build } from 'esbuild';
import { BenchError } from '../bench-error.ts';
import type { Lifetime, Stage } from '../stage/stage.ts';
import { asStored, jobOf, NAMESPACE } from '../work/jobs.ts';
import { plannedWrites, type Write } from '../work/writes.ts';
import type { Orders } from './bare-process.ts';
import type { Send } from './bare-senders.ts';
import type { Contender, Ready } from './contender.ts';

type Manner = Pick<Orders, 'concurrency' | 'over'>;

const SOURCE = fileURLToPath(new URL('bare-process.ts', import.meta.url));
const JOBS = `/apis/kubeflow.org/v1/namespaces/${NAMESPACE}/pytorchjobs`;

export const CONCURRENCIES = [16, 64];
export const bareName = (concurrency: number): string => `bare client, ${concurrency} at once`;

/** The limit is what Node's own HTTP client can do. */
export const bareClients = CONCURRENCIES.map((concurrency) =>
  bare({ name: bareName(concurrency), isLimit: true }, { concurrency }),
);

/** Shows what is left of the time with next to no client at all. */
export const bareSockets = bare(
  { name: 'bare sockets, 64 at once', isLimit: false },
  { concurrency: 64, over: 'sockets' },
);

/** A client that only sends: each job, its first status, its pods and its Services. It writes no events. */
function bare(traits: Pick<Contender, 'name' | 'isLimit'>, manner: Manner): Contender {
  return {
    ...traits,
    output: 'muster',
    prepare(stage, orders, lifetime) {
      const jobs = orders.map((order): Send => ({
        method: 'POST',
        path: JOBS,
        body: JSON.stringify(jobOf(order)),
      }));
      const rest = orders.flatMap((order): Send[] => {
        const { status, children } = plannedWrites(asStored(order));
        const body = JSON.stringify({ status });
        return [{ method: 'PATCH', path: `${JOBS}/${order.name}/status`, body }, ...children.map(creation)];
      });
      return startBare(stage, manner, [jobs, rest], lifetime);
    },
  };
}

export function creation({ resource, object }: Write): Send {
  return {
    method: 'POST',
    path: `/api/v1/namespaces/${NAMESPACE}/${resource.plural}`,
    body: JSON.stringify(object),
  };
}

/** Its bodies and connections are ready before the clock starts. */
export async function startBare(
  { cluster, endpoint }: Stage,
  manner: Manner,
  waves: Orders['waves'],
  { signal, defer }: Lifetime,
): Promise<Ready> {
  const orders = join(cluster.directory, 'bare-orders.json');
  await writeFile(orders, JSON.stringify({ endpoint, ...manner, waves } satisfies Orders));
  // Compiled first, so that a TypeScript loader does not count as its memory.
  const program = join(cluster.directory, 'bare.mjs');
  await build({ entryPoints: [SOURCE], outfile: program, bundle: true, platform: 'node', format: 'esm' });

  const { child, kill } = spawnChild([process.execPath, program, orders], {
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
}
