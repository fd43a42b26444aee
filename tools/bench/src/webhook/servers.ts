import { once } from 'node:events';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { defineResource, type KubeClient, type KubeObject } from '@muster/kube-client';
import { type Cluster, freePort, spawnChild, startWebhook } from '@muster/local-cluster';
import { build } from 'esbuild';
import { BenchError } from '../bench-error.ts';
import type { Scope } from '../env/bench-env.ts';
import type { ReviewCase } from './reviews.ts';

const SOURCE = fileURLToPath(new URL('bare-handler.ts', import.meta.url));
const Secrets = defineResource<KubeObject & { data: Record<string, string> }>('v1', 'Secret', 'secrets');
const TIMEOUT_MS = 30_000;

export interface ReviewServer {
  readonly name: string;
  readonly isBaseline: boolean;
  /** Rejects for a wrong answer. */
  ask(review: ReviewCase): Promise<void>;
}

/** The built webhook with its default flags, and the bare handler with the same certificate. */
export async function startReviewServers(
  cluster: Cluster,
  client: KubeClient,
  { signal, defer }: Scope,
): Promise<ReviewServer[]> {
  const webhook = await startWebhook(cluster, { signal });
  defer(() => webhook.kill());
  const secret = await client.get(Secrets, { namespace: 'kube-system', name: 'rss-webhook-certs' });
  const pem = (key: string): string => Buffer.from(secret?.data[key] ?? '', 'base64').toString();

  const program = join(cluster.directory, 'bare-handler.mjs');
  await build({ entryPoints: [SOURCE], outfile: program, platform: 'node', format: 'esm' });
  const port = await freePort();
  const bare = spawnChild([process.execPath, program, String(port), pem('server.crt'), pem('server.key')], {
    env: {},
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  defer(bare.kill);
  const outcome = await Promise.race([once(bare.child.stdout as Readable, 'data', { signal }), bare.exited]);
  if ('code' in outcome) throw new BenchError('The bare handler did not start');

  const agent = new Agent({ keepAlive: true, ca: pem('ca.crt') });
  defer(() => agent.destroy());
  return [
    { name: 'muster', isBaseline: false, ask: (review) => post(agent, webhook.port, review) },
    {
      name: 'bare HTTPS handler',
      isBaseline: true,
      ask: (review) => post(agent, port, { ...review, expected: '"allowed":true' }),
    },
  ];
}

function post(agent: Agent, port: number, { path, body, expected }: ReviewCase): Promise<void> {
  return new Promise((resolve, reject) => {
    const fail = (problem: string): void => reject(new BenchError(`${path}: ${problem}`));
    const headers = { 'content-type': 'application/json' };
    const call = request({
      agent,
      host: '127.0.0.1',
      port,
      path,
      method: 'POST',
      headers,
      timeout: TIMEOUT_MS,
    });
    call
      .on('error', ({ message }) => fail(message))
      .on('timeout', () => call.destroy(new Error('no answer')));
    call.on('response', (response) => {
      let answer = '';
      response
        .on('data', (chunk: Buffer) => (answer += chunk.toString()))
        .on('error', ({ message }) => fail(message));
      response.on('end', () => (answer.includes(expected) ? resolve() : fail(`wrong answer: ${answer}`)));
    });
    call.end(body);
  });
}
