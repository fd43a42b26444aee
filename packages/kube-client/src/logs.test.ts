import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { loopback, refuse, web } from './loopback.fixture.ts';

it('passes the options on and yields the bytes as they are', async () => {
  const { client, heard } = await loopback((response) => response.end('één\ntwo'));
  const options = { container: 'main', tailLines: 0, timestamps: true, sinceTime: '2026-01-01T00:00:00Z' };
  expect(await text(client.logs(web, options))).toBe('één\ntwo');
  expect(heard[0]?.url).toBe(
    '/api/v1/namespaces/shop/pods/web/log?container=main&sinceTime=2026-01-01T00%3A00%3A00Z&tailLines=0&timestamps=true',
  );
});

it('throws a refusal with its status', async () => {
  const { client } = await loopback((response) => refuse(response, 400, 'BadRequest'));
  await expect(text(client.logs(web))).rejects.toMatchObject({ name: 'ApiError', status: 400 });
});

it('gives up a log that never ends', async () => {
  const { client } = await loopback((response) => response.write('one\n'));
  await expect(text(client.logs(web, { timeoutMs: 50 }))).rejects.toMatchObject({ code: 'ETIMEDOUT' });
});

it('follows past the deadline, until it is aborted', async () => {
  const { client } = await loopback(async (response) => {
    response.flushHeaders();
    await sleep(700);
    response.write('late\n');
  });
  const stop = new AbortController();
  const log = client.logs(web, { follow: true, timeoutMs: 500, signal: stop.signal })[Symbol.asyncIterator]();
  expect(String((await log.next()).value)).toBe('late\n');
  stop.abort();
  await expect(log.next()).rejects.toMatchObject({ name: 'TransportError', code: 'ABORT_ERR' });
});
