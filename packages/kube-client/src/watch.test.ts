import { once } from 'node:events';
import { expect, it, jest } from '@jest/globals';
import { Pods, type WatchEvent } from './index.ts';
import { json, loopback, pod, refuse, useFakeDeadlines, web } from './loopback.fixture.ts';

const line = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;
const from = { resourceVersion: '5' };

async function drain(events: AsyncIterable<WatchEvent<object>>, seen: string[] = []) {
  for await (const { type } of events) seen.push(type);
  return seen;
}

it('asks for bookmarks and a jittered timeout, and ends when the server does', async () => {
  const { client, requests } = await loopback((response) =>
    response.end(`${line('ADDED', pod)}\n${line('BOOKMARK', { metadata: { resourceVersion: '8' } })}`),
  );
  for (let i = 0; i < 8; i++) expect(await drain(client.watch(Pods, from))).toEqual(['ADDED', 'BOOKMARK']);
  const timeouts = requests.map(({ url }) =>
    Number(/allowWatchBookmarks=true&resourceVersion=5&timeoutSeconds=(\d+)/.exec(url)?.[1]),
  );
  expect(timeouts.every((seconds) => seconds >= 300 && seconds < 600)).toBe(true);
  expect(new Set(timeouts).size).toBeGreaterThan(1);
});

it('throws an ERROR event with its status, after the events before it', async () => {
  const expired = line('ERROR', { code: 410, reason: 'Expired', message: 'too old' });
  const { client } = await loopback((response) => response.write(line('ADDED', pod) + expired));
  const seen: string[] = [];
  await expect(drain(client.watch(Pods, from), seen)).rejects.toMatchObject({
    status: 410,
    reason: 'Expired',
  });
  expect(seen).toEqual(['ADDED']);
});

it('does not call onOpen for a refused watch', async () => {
  const { client } = await loopback((response) => refuse(response, 403, 'Forbidden'));
  let opened = false;
  await expect(drain(client.watch(Pods, { ...from, onOpen: () => (opened = true) }))).rejects.toMatchObject({
    status: 403,
  });
  expect(opened).toBe(false);
});

it.each(['{"type":"ADD', 'nonsense\n', line('ADDED', {}), line('ODD', pod)])(
  'refuses the stream %j',
  async (body) => {
    const { client } = await loopback((response) => response.end(body));
    await expect(drain(client.watch(Pods, from))).rejects.toMatchObject({ code: 'EBADMSG' });
  },
);

it('throws on a broken connection, and does not treat it as the end of the watch', async () => {
  const { client } = await loopback((response) =>
    response.write(line('ADDED', pod), () => response.destroy()),
  );
  await expect(drain(client.watch(Pods, from))).rejects.toMatchObject({ code: 'ECONNRESET' });
});

it('times out when the server does not end the watch after timeoutSeconds', async () => {
  useFakeDeadlines();
  const { client } = await loopback((response) => response.flushHeaders(), { timeoutMs: 200 });
  const onOpen = () => jest.advanceTimersByTime(1200);
  await expect(drain(client.watch(Pods, { ...from, timeoutSeconds: 1, onOpen }))).rejects.toMatchObject({
    code: 'ETIMEDOUT',
  });
});

it('ends a silent watch on abort and on close', async () => {
  const { client } = await loopback((response) => response.flushHeaders());
  const stop = new AbortController();
  const aborted = client.watch(Pods, { ...from, signal: stop.signal, onOpen: () => stop.abort() });
  await expect(drain(aborted)).rejects.toMatchObject({ code: 'ABORT_ERR' });
  const closed = client.watch(Pods, { ...from, onOpen: () => setImmediate(client.close) });
  await expect(drain(closed)).rejects.toMatchObject({ code: 'ABORT_ERR' });
});

it('does not count against maxInFlight, and closes its connection when the reader stops', async () => {
  let closed: Promise<unknown> | undefined;
  const { client } = await loopback(
    (response, nth) => {
      if (nth > 1) return json(response, pod);
      closed = once(response, 'close');
      return response.write(line('ADDED', pod));
    },
    { maxInFlight: 1 },
  );
  for await (const event of client.watch(Pods, from)) {
    expect(event).toEqual({ type: 'ADDED', object: await client.get(Pods, web) });
    break;
  }
  await expect(closed).resolves.toEqual([]);
});
