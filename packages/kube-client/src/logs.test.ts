import { text } from 'node:stream/consumers';
import { expect, it, jest } from '@jest/globals';
import { loopback, refuse, useFakeDeadlines, web } from './loopback.fixture.ts';

it('passes the options on and yields the bytes as they are', async () => {
  const { client, requests } = await loopback((response) => response.end('één\ntwo'));
  const options = { container: 'main', tailLines: 0, timestamps: true, sinceTime: '2026-01-01T00:00:00Z' };
  expect(await text(client.logs(web, options))).toBe('één\ntwo');
  expect(requests[0]?.url).toBe(
    '/api/v1/namespaces/shop/pods/web/log?container=main&sinceTime=2026-01-01T00%3A00%3A00Z&tailLines=0&timestamps=true',
  );
});

it('throws an error response with its status', async () => {
  const { client } = await loopback((response) => refuse(response, 400, 'BadRequest'));
  await expect(text(client.logs(web))).rejects.toMatchObject({ name: 'ApiError', status: 400 });
});

it('times out on a log that never ends', async () => {
  useFakeDeadlines();
  const { client } = await loopback((response) => response.write('one\n'));
  const log = client.logs(web, { timeoutMs: 500 })[Symbol.asyncIterator]();
  await log.next();
  jest.advanceTimersByTime(500);
  await expect(log.next()).rejects.toMatchObject({ code: 'ETIMEDOUT' });
});

it('follows past the deadline, until it is aborted', async () => {
  useFakeDeadlines();
  let stream;
  const { client } = await loopback((response) => (stream = response).write('early\n'));
  const stop = new AbortController();
  const log = client.logs(web, { follow: true, timeoutMs: 500, signal: stop.signal })[Symbol.asyncIterator]();
  await log.next();
  jest.advanceTimersByTime(3_600_000);
  stream.write('late\n');
  expect(String((await log.next()).value)).toBe('late\n');
  stop.abort();
  await expect(log.next()).rejects.toMatchObject({ name: 'TransportError', code: 'ABORT_ERR' });
});
