// The bare client's process. It prints when it is ready, starts sending at a line on stdin, and runs until it is
// killed.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import process from 'node:process';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import type { Endpoint } from '../env/bench-env.ts';

export interface BareRequest {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body: string;
}

export interface BareClientInput {
  readonly endpoint: Endpoint;
  readonly concurrency: number;
  /** Each batch starts when every request of the one before it has its response. */
  readonly batches: readonly (readonly BareRequest[])[];
}

const { endpoint, concurrency, batches } = JSON.parse(
  readFileSync(process.argv[2] ?? '', 'utf8'),
) as BareClientInput;
const { hostname, port } = new URL(endpoint.server);
// Given the certificates themselves, an agent would join them into a pool key for every request.
const agent = new Agent({ keepAlive: true, secureContext: createSecureContext(endpoint.tls) });

/** Does all that can be done for a request in advance, and returns a function that sends it. */
function prepare({ method, path, body }: BareRequest): () => Promise<void> {
  const bytes = Buffer.from(body);
  const headers = {
    accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json',
    'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    'content-length': bytes.length,
  };
  return () =>
    new Promise((resolve, reject) => {
      request({ agent, hostname, port, path, method, headers }, (response) => {
        const { statusCode = 0 } = response;
        if (statusCode < 300) response.on('error', reject).on('end', resolve).resume();
        else text(response).then((message) => reject(new Error(`${method} ${path}: ${message}`)), reject);
      })
        .on('error', reject)
        .end(bytes);
    });
}

const inParallel = (work: () => Promise<void>) => Promise.all(Array.from({ length: concurrency }, work));

try {
  const prepared = batches.map((batch) => batch.map(prepare).values());
  // Opens the connections before the clock starts.
  await inParallel(prepare({ method: 'GET', path: '/api', body: '' }));
  console.log('ready');
  await once(process.stdin, 'data');
  for (const waiting of prepared) {
    await inParallel(async () => {
      for (const send of waiting) await send();
    });
  }
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
