import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { freePort } from '@muster/local-cluster';
import { RequestHelperClient } from './request-helper-client.ts';

const server = createServer(({ method, url }, response) => response.end(`${method} ${url}`));
let origin: string;

beforeAll(async () => {
  const port = await freePort();
  origin = `http://127.0.0.1:${port}`;
  await once(server.listen(port, '127.0.0.1'), 'listening');
});
afterAll(() => void server.close());

test('requests share one helper process, and each gets its own reply', async () => {
  let starts = 0;
  const client = new RequestHelperClient((command) => (starts++, command));
  const replies = await Promise.all([
    client.request('GET', `${origin}/a`),
    client.request('POST', `${origin}/b`),
  ]);
  expect(replies).toEqual([
    { status: 200, body: 'GET /a' },
    { status: 200, body: 'POST /b' },
  ]);
  expect(starts).toBe(1);
});

test('a request that fails says which it was', async () => {
  const url = `http://127.0.0.1:${await freePort()}/closed`;
  const client = new RequestHelperClient((command) => command);
  await expect(client.request('GET', url)).rejects.toThrow(`GET ${url} failed: connect ECONNREFUSED`);
});

test('a request fails, and does not hang, when the helper cannot start', async () => {
  const client = new RequestHelperClient(() => ['false']);
  await expect(client.request('GET', origin)).rejects.toThrow('has ended: false');
});
