import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { afterEach, beforeEach, expect, it, jest } from '@jest/globals';
import { Pods } from '../index.ts';
import { json, loopback, pod, until, useFakeDeadlines, web } from '../loopback.fixture.ts';

/** The client's end of the connection that carried each response. */
let clientSockets;
const recordSocket = ({ request }) => clientSockets.push(request.socket);
beforeEach(() => {
  clientSockets = [];
  subscribe('http.client.response.finish', recordSocket);
});
afterEach(() => void unsubscribe('http.client.response.finish', recordSocket));

function openSocketsOf(server) {
  const open = new Set();
  server.on('connection', (socket) => open.add(socket.on('close', () => open.delete(socket))));
  return open;
}

const times = (count, send) => Promise.all(Array.from({ length: count }, send));

it('reuses one connection after a burst, and closes the others when they have been idle for 50 s', async () => {
  const { client, server, requests } = await loopback((response) => json(response, pod));
  const open = openSocketsOf(server);
  await times(3, () => client.get(Pods, web));
  for (let i = 0; i < 3; i++) await client.get(Pods, web);
  expect(new Set(requests.map(({ port }) => port)).size).toBe(3);
  expect(new Set(clientSockets.slice(3)).size).toBe(1);

  const idle = clientSockets.filter((socket) => socket !== clientSockets.at(-1));
  expect(idle.map(({ timeout }) => timeout)).toEqual([50_000, 50_000]);
  // A socket's timer is internal to Node and cannot be faked, so the test emits its event.
  for (const socket of idle) socket.emit('timeout');
  await until(() => open.size === 1);
});

it('keeps a quiet stream open past the idle timeout of its connection', async () => {
  let stream;
  const { client } = await loopback((response, nth) =>
    nth === 1 ? json(response, pod) : (stream = response).write('first\n'),
  );
  await client.get(Pods, web);
  const log = client.logs(web, { follow: true })[Symbol.asyncIterator]();
  await log.next();
  expect(clientSockets[1]).toBe(clientSockets[0]);
  clientSockets[1].emit('timeout');
  stream.write('second\n');
  expect(String((await log.next()).value)).toBe('second\n');
});

it.each([
  ['its deadline', () => jest.advanceTimersByTime(30_000)],
  ['an AbortSignal.timeout', (stop) => stop.abort(new DOMException('timed out', 'TimeoutError'))],
])('drops all idle connections when one request runs into %s', async (_, expire) => {
  useFakeDeadlines();
  let silentPorts = [];
  const { client, requests } = await loopback(
    (response, _, { port }) => silentPorts.includes(port) || json(response, pod),
  );
  await times(8, () => client.get(Pods, web));
  silentPorts = requests.map(({ port }) => port);
  expect(new Set(silentPorts).size).toBe(8);

  const stop = new AbortController();
  const lost = client.get(Pods, web, { signal: stop.signal });
  await until(() => requests.length === 9);
  expire(stop);
  await expect(lost).rejects.toMatchObject({ name: 'TransportError', sent: true });

  const next = client.get(Pods, web);
  await until(() => requests.length === 10);
  expect(silentPorts).not.toContain(requests[9].port);
  expect(await next).toEqual(pod);
});

it('lets requests in progress finish when it drops the pool, and then closes their connections', async () => {
  useFakeDeadlines();
  const held = [];
  const { client, server } = await loopback(
    (response, _, { method }) => method === 'GET' || held.push(response),
  );
  const open = openSocketsOf(server);
  const slow = client.create(Pods, pod);
  const lost = client.get(Pods, web, { timeoutMs: 1000 });
  await until(() => held.length === 1 && open.size === 2);
  jest.advanceTimersByTime(1000);
  await expect(lost).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  json(held[0], pod);
  expect(await slow).toEqual(pod);
  await until(() => open.size === 0);
});

it('does not take the 408 with which a proxy closes an idle connection for the next response', async () => {
  const { client, server } = await loopback((response) => json(response, pod));
  const open = openSocketsOf(server);
  await client.get(Pods, web);
  const [socket] = open;
  socket.end('HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n');
  await once(socket, 'close');
  expect(await client.get(Pods, web)).toEqual(pod);
});

it('stops reading from the socket for a slow reader, who loses nothing', async () => {
  const piece = Buffer.alloc(1024 * 1024, 'x');
  const { client } = await loopback(async (response) => {
    for (let sent = 0; sent < 16; sent++) if (!response.write(piece)) await once(response, 'drain');
    response.end();
  });
  let received = 0;
  for await (const chunk of client.logs(web, { follow: true })) {
    if (received === 0) {
      await until(() => clientSockets[0].isPaused());
      expect(clientSockets[0].bytesRead).toBeLessThan(8 * piece.length);
    }
    received += chunk.length;
  }
  expect(received).toBe(16 * piece.length);
});

it.each([
  ['a user agent', { userAgent: 'a\r\nb' }, Pods, 'ERR_INVALID_CHAR'],
  ['a name to impersonate', { user: { as: 'a\nb' } }, Pods, 'ERR_INVALID_CHAR'],
  ['a path', {}, { ...Pods, plural: 'pods\r\nb' }, 'ERR_UNESCAPED_CHARACTERS'],
])('sends nothing for %s with a line break', async (_, options, resource, code) => {
  const { client, requests } = await loopback((response) => json(response, pod), options);
  await expect(client.get(resource, web)).rejects.toMatchObject({ code, sent: false });
  expect(requests).toEqual([]);
});

it('sends a name to impersonate in UTF-8, with or without a body, and every group', async () => {
  const user = { as: 'zoë', 'as-groups': ['a', 'b'] };
  const { client, requests } = await loopback((response) => json(response, pod), { user });
  await client.get(Pods, web);
  await client.create(Pods, pod);
  const sent = requests.map(({ headers }) => [
    Buffer.from(headers['impersonate-user'], 'latin1').toString(),
    headers['impersonate-group'],
  ]);
  expect(sent).toEqual([
    ['zoë', 'a, b'],
    ['zoë', 'a, b'],
  ]);
});

it('accepts more warnings than fit in 16 KiB of headers', async () => {
  const warning = Array.from({ length: 200 }, (_, i) => `299 - "${'x'.repeat(200)} ${i}"`);
  const onWarning = jest.fn();
  const { client } = await loopback((response) => json(response, pod, 201, { warning }), { onWarning });
  await client.create(Pods, pod);
  expect(onWarning).toHaveBeenCalledTimes(200);
});
