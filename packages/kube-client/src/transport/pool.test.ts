import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, expect, it, jest } from '@jest/globals';
import { Pods } from '../index.ts';
import { json, loopback, pod, until, web } from '../loopback.fixture.ts';

afterEach(() => jest.useRealTimers());

function socketsOf(server) {
  const open = new Set();
  server.on('connection', (socket) => open.add(socket.on('close', () => open.delete(socket))));
  return open;
}

it('closes the connections that a burst has left idle, and keeps the one in use', async () => {
  const { client, server, heard } = await loopback((response) => json(response, pod));
  const open = socketsOf(server);
  jest.useFakeTimers({
    doNotFake: ['nextTick', 'setImmediate', 'setTimeout', 'clearTimeout', 'performance'],
  });
  await Promise.all([1, 2, 3].map(() => client.get(Pods, web)));
  for (let sweep = 0; sweep < 3; sweep += 1) {
    jest.advanceTimersByTime(25_000);
    await client.get(Pods, web);
  }
  await until(() => open.size === 1);
  expect(new Set(heard.map(({ port }) => port)).size).toBe(3);
});

it('never takes what a server sends unasked for the next answer', async () => {
  const { client, server } = await loopback((response) => json(response, pod));
  const open = socketsOf(server);
  await client.get(Pods, web);
  const [socket] = open;
  socket.write('HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n');
  await once(socket, 'close');
  expect(await client.get(Pods, web)).toEqual(pod);
});

it('makes the server wait for a slow reader, who loses nothing', async () => {
  const piece = Buffer.alloc(1024 * 1024, 'x');
  let sent = 0;
  const { client } = await loopback(async (response) => {
    for (; sent < 64; sent += 1) if (!response.write(piece)) await once(response, 'drain');
    response.end();
  });
  let received = 0;
  for await (const chunk of client.logs(web, { follow: true })) {
    for (let before = -1; received === 0 && before !== sent; await sleep(100)) before = sent;
    if (received === 0) expect(sent).toBeLessThan(32);
    received += chunk.length;
  }
  expect(received).toBe(64 * piece.length);
});

it.each([
  ['a user agent', { userAgent: 'a\r\nimpersonate-user: admin' }, Pods],
  ['a name to impersonate', { user: { as: 'a\nimpersonate-group: system:masters' } }, Pods],
  ['a path', {}, { ...Pods, plural: 'pods HTTP/1.1\r\nx:' }],
])('sends nothing for %s that would break out of its line', async (_, options, resource) => {
  const { client, heard } = await loopback((response) => json(response, pod), options);
  await expect(client.get(resource, web)).rejects.toMatchObject({ code: 'ERR_INVALID_CHAR', sent: false });
  expect(heard).toEqual([]);
});

it('sends a name to impersonate in UTF-8, and each group on its own line', async () => {
  const user = { as: 'zoë', 'as-groups': ['a', 'b'] };
  const { client, heard } = await loopback((response) => json(response, pod), { user });
  await client.get(Pods, web);
  const { 'impersonate-user': name, 'impersonate-group': groups } = heard[0].headers;
  expect([Buffer.from(name, 'latin1').toString(), groups]).toEqual(['zoë', 'a, b']);
});
