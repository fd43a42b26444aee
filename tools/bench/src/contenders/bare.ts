import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { spawnChild } from '@muster/local-cluster';
import { build } from 'esbuild';
import { BenchError } from '../bench-error.ts';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import { asStored, jobOf } from '../work/jobs.ts';
import { collectionPath, Jobs, plannedWrites, type Write } from '../work/writes.ts';
import type { BareClientInput, BareRequest } from './bare-process.ts';
import type { Contender, ReadyContender } from './contender.ts';

const SOURCE = fileURLToPath(new URL('bare-process.ts', import.meta.url));
const JOBS = collectionPath(Jobs);

export const CONCURRENCIES = [16, 64];
export const bareName = (concurrency: number): string => `bare client, ${concurrency} at once`;

/** The baseline: the fastest that Node's own HTTPS client can make the operator's writes. */
export const bareClients = CONCURRENCIES.map(bareClient);

/** A client that only sends: each job, its first status, its pods and its Services. It writes no events. */
export function bareClient(concurrency: number): Contender {
  return {
    name: bareName(concurrency),
    isBaseline: true,
    output: 'muster',
    prepare(env, allParams, scope) {
      const planned = allParams.map((params) => ({ params, stored: asStored(params) }));
      const jobs = planned.map(({ params, stored }): BareRequest => ({
        method: 'POST',
        path: JOBS,
        body: JSON.stringify(jobOf(params)),
        placeholder: { uid: stored.metadata.uid, role: 'assigns' },
      }));
      const rest = planned.flatMap(({ params, stored }): BareRequest[] => {
        const { status, children } = plannedWrites(stored);
        const placeholder = { uid: stored.metadata.uid, role: 'uses' } as const;
        return [
          { method: 'PATCH', path: `${JOBS}/${params.name}/status`, body: JSON.stringify({ status }) },
          ...children.map((child) => ({ ...createRequest(child), placeholder })),
        ];
      });
      return startBare(env, concurrency, [jobs, rest], scope);
    },
  };
}

export function createRequest({ resource, object }: Write): BareRequest {
  return {
    method: 'POST',
    path: collectionPath(resource),
    body: JSON.stringify(object),
  };
}

/** Its bodies and connections are ready before the clock starts. */
export async function startBare(
  { cluster, endpoint }: BenchEnv,
  concurrency: number,
  batches: BareClientInput['batches'],
  { signal, defer }: Scope,
): Promise<ReadyContender> {
  const input = join(cluster.directory, 'bare-input.json');
  await writeFile(input, JSON.stringify({ endpoint, concurrency, batches } satisfies BareClientInput));
  // Compiled first, so that a TypeScript loader does not count as its memory.
  const program = join(cluster.directory, 'bare.mjs');
  await build({ entryPoints: [SOURCE], outfile: program, bundle: true, platform: 'node', format: 'esm' });

  const { child, kill } = spawnChild([process.execPath, program, input], {
    env: {},
    stdio: ['pipe', 'pipe', 'pipe'],
  });
  defer(kill);
  // A broken pipe means that it has exited, which `exitCause` explains better.
  child.stdin?.on('error', () => undefined);
  const exitCause = text(child.stderr as Readable).then((output) => output.trim());
  const outcome = await Promise.race([once(child.stdout as Readable, 'data', { signal }), exitCause]);
  if (typeof outcome === 'string') throw new BenchError(`The bare client did not start: ${outcome}`);
  return { pid: child.pid ?? NaN, exitCause, begin: async () => child.stdin?.write('go\n') };
}
