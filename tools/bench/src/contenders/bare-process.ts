// The bare client's process. It says when it is ready, sends on a line from stdin, and stays until it is killed.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import process from 'node:process';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import type { Endpoint } from '../stage/stage.ts';

export interface Send {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body: string;
}

export interface Orders {
  readonly endpoint: Endpoint;
  readonly concurrency: number;
  /** Each wave starts when the one before it is answered. */
  readonly waves: readonly (readonly Send[])[];
}

const { endpoint, concurrency, waves } = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as Orders;
const { hostname, port } = new URL(endpoint.server);
// Given the certificates themselves, an agent would make a pool key of them for every request.
const agent = new Agent({ keepAlive: true, secureContext: createSecureContext(endpoint.tls) });
const accept = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

function send(method: Send['method'], path: string, body = Buffer.alloc(0)): Promise<void> {
  return new Promise((resolve, reject) => {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { accept, 'content-type': type, 'content-length': body.length };
    request({ agent, hostname, port, path, method, headers }, (response) => {
      const { statusCode = 0 } = response;
      if (statusCode < 300) response.on('error', reject).on('end', resolve).resume();
      else text(response).then((answer) => reject(new Error(`${method} ${path}: ${answer}`)), reject);
    })
      .on('error', reject)
      .end(body);
  });
}

const inParallel = (work: () => Promise<void>) => Promise.all(Array.from({ length: concurrency }, work));

try {
  const encoded = waves.map((wave) =>
    wave.map((each) => ({ ...each, body: Buffer.from(each.body) })).values(),
  );
  await inParallel(() => send('GET', '/version'));
  console.log('ready');
  await once(process.stdin, 'data');
  for (const waiting of encoded) {
    await inParallel(async () => {
      for (const { method, path, body } of waiting) await send(method, path, body);
    });
  }
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
