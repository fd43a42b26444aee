import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, jest } from '@jest/globals';
import { connect, type ConnectOptions } from './connect.ts';

const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

/** A folder for one test, with a function that writes a file in it and gives its path. */
export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), 'kube-client-'));
  cleanUps.push(() => rmSync(dir, { recursive: true }));
  const write = (name: string, content: string | object) => {
    const file = join(dir, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
    return file;
  };
  return { dir, write };
}

export function kubeconfigOf(cluster: object, user: object = {}, name = 'main') {
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace: `${name}-space` } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}

export interface ReceivedRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  /** The client's port, which tells connections apart. */
  readonly port: number | undefined;
}

/** Starts a server whose responses the test writes, and a client of it. `nth` counts requests from 1. */
export async function loopback(
  respond: (response: ServerResponse, nth: number, request: ReceivedRequest) => unknown,
  { user, prefix = '', ...options }: ConnectOptions & { user?: object; prefix?: string } = {},
) {
  const requests: ReceivedRequest[] = [];
  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers, socket } = request;
    const entry = {
      method,
      url,
      headers,
      port: socket.remotePort,
      body: await text(request).catch(() => ''),
    };
    respond(response, requests.push(entry), entry);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`;
  const client = connect({
    ...options,
    kubeconfig: tempDir().write('config', kubeconfigOf({ server: url }, user)),
  });
  cleanUps.push(() => {
    client.close();
    server.close().closeAllConnections();
  });
  return { client, requests, server };
}

export const web = { namespace: 'shop', name: 'web' };
export const pod = { metadata: { ...web, uid: 'u1', resourceVersion: '7' } };

export function json(response: ServerResponse, body: unknown, status = 200, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function refuse(response: ServerResponse, code: number, reason: string, headers = {}) {
  json(response, { kind: 'Status', code, reason, message: 'the server said no' }, code, headers);
}

export async function until(condition: () => boolean) {
  while (!condition()) await sleep(2);
}

/** For this test, the client's deadlines and delays pass only by `jest.advanceTimersByTime`. Sockets work as usual. */
export function useFakeDeadlines() {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate', 'clearImmediate'] });
  cleanUps.push(() => jest.useRealTimers());
}
