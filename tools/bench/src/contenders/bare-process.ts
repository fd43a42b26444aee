// The bare client's process. It says when it is ready, sends on a line from stdin, and stays until it is killed.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import process from 'node:process';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import type { Endpoint } from '../stage/stage.ts';

export interface Orders {
  readonly endpoint: Endpoint;
  readonly concurrency: number;
  readonly posts: readonly { readonly path: string; readonly body: string }[];
}

const { endpoint, concurrency, posts } = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as Orders;
const { hostname, port } = new URL(endpoint.server);
// Given the certificates themselves, an agent would make a pool key of them for every request.
const agent = new Agent({ keepAlive: true, secureContext: createSecureContext(endpoint.tls) });
const headers = {
  'content-type': 'application/json',
  accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json',
};

function send(path: string, body?: Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    const method = body ? 'POST' : 'GET';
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
  const waiting = posts.map(({ path, body }) => ({ path, body: Buffer.from(body) })).values();
  await inParallel(() => send('/version'));
  console.log('ready');
  await once(process.stdin, 'data');
  await inParallel(async () => {
    for (const { path, body } of waiting) await send(path, body);
  });
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
