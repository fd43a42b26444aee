import { createServer } from 'node:http';
import { afterEach, describe, expect, test } from '@jest/globals';
import { EXPIRY_KEY } from '../conf/expiry.ts';
import { getJson } from './http.ts';
import { serverLoad } from './server-poll.ts';

const { signal } = new AbortController();
let server;
afterEach(() => {
  server?.closeAllConnections();
  server?.close();
});

async function serving(handler) {
  server = createServer(handler);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return { ip: '127.0.0.1', port: server.address().port };
}
const metrics = (values) => ({
  metrics: Object.entries(values).map(([name, value]) => ({ name, labelNames: ['tags'], value })),
});
const forever = (response, chunk) => {
  const timer = setInterval(() => response.write(chunk), 1);
  response.on('close', () => clearInterval(timer));
};

describe('a reply is unknown', () => {
  test.each([
    ['when it never comes', () => undefined, 'did not answer within 0.3 s'],
    ['when it trickles for ever', (_, response) => forever(response, ' '), 'did not answer within 0.3 s'],
  ])('%s', async (_, handler, failure) => {
    expect(
      await getJson(await serving(handler), '/', { signal, maxBytes: 1024 * 1024, timeoutMs: 300 }),
    ).toEqual({ failure: `it ${failure}` });
  });

  test.each([
    ['when it is endless', (_, response) => forever(response, ' '.repeat(4096)), 'larger than 1 KiB'],
    ['when it is garbled', (_, response) => response.end('{"metrics":'), 'not JSON'],
    [
      'when it is cut short',
      (_, response) => response.writeHead(200, { 'content-length': 9 }).write('{}', () => response.destroy()),
      'connection failed',
    ],
    ['when it is a redirect', (_, response) => response.writeHead(302, { location: '/x' }).end(), 'HTTP 302'],
  ])('%s', async (_, handler, failure) => {
    expect((await getJson(await serving(handler), '/', { signal, maxBytes: 1024 })).failure).toContain(
      failure,
    );
  });

  test('when it is small, but would take much memory once parsed', async () => {
    const address = await serving((_, response) => response.end(`[${'{},'.repeat(300_000)}{}]`));
    expect((await getJson(address, '/', { signal, maxBytes: 1024 * 1024 })).failure).toContain(
      'objects and lists',
    );
  });

  test('when nothing listens', async () => {
    const address = await serving(() => undefined);
    await new Promise((resolve) => server.close(resolve));
    expect(await getJson(address, '/', { signal, maxBytes: 1 })).toEqual({
      failure: 'it refuses connections',
    });
  });

  test.each([
    { ip: '', port: 80 },
    { ip: '127.0.0.1', port: NaN },
  ])('and nothing is sent for the address %j', async (address) => {
    expect(await getJson(address, '/', { signal, maxBytes: 1 })).toEqual({ failure: 'it has no address' });
  });
});

describe("a shuffle server's load", () => {
  const idle = metrics({ app_num_with_node: 0, total_app_num: 7 });
  const read = async (load, confStatus, conf = {}, get = undefined) => {
    const address = await serving(({ url }, response) =>
      url.startsWith('/metrics/server?')
        ? response.end(JSON.stringify(load))
        : response.writeHead(confStatus).end(JSON.stringify(conf)),
    );
    return serverLoad.read(
      { ...address, configMap: { namespace: 'spark', name: 'conf' } },
      { signal, client: { get } },
    );
  };

  const settings = (argumentValue) => ({ code: 0, data: [{ argumentKey: EXPIRY_KEY, argumentValue }] });

  test.each([
    ['a server that sets it', settings('4000'), 4000],
    ['a server that gives it a unit, which Uniffle reads as that of a size', settings('10M'), 10 * 2 ** 20],
    ['a server that leaves it to the default', { code: 0, data: [] }, 60_000],
  ])('has the expiry of %s', async (_, conf, expiryMs) => {
    expect(await read(idle, 200, conf)).toEqual({
      applications: 0,
      total: 7,
      expiryMs,
      serverTime: expect.any(Number),
    });
  });

  test.each([
    [{ data: { 'server.conf': `${EXPIRY_KEY}=600000` } }, 600_000],
    [{ data: { 'server.conf': '' } }, 60_000],
    [{ data: { 'server.conf': `${EXPIRY_KEY}=600s` } }, undefined],
    [{ data: {} }, undefined],
    [undefined, undefined],
  ])(
    'from a release that reports no settings, reads the ConfigMap %j as the expiry %s',
    async (map, configuredExpiryMs) => {
      expect(await read(idle, 404, {}, async () => map)).toEqual({
        applications: 0,
        total: 7,
        configuredExpiryMs,
        serverTime: expect.any(Number),
      });
    },
  );

  test('is unknown if that ConfigMap cannot be read', async () => {
    const { failure } = await read(idle, 404, {}, () => Promise.reject(new Error('forbidden')));
    expect(failure).toMatch(/ConfigMap conf .* forbidden/);
  });

  test.each([
    ['Tue, 01 Jan 2030 00:00:00 GMT', Date.UTC(2030, 0)],
    ['soon', undefined],
    ['Mon, 01 Jan 20300 00:00:00 GMT', undefined],
  ])("takes the Date header %j for the shuffle server's time %s", async (date, serverTime) => {
    const busy = JSON.stringify(metrics({ app_num_with_node: 1, total_app_num: 7 }));
    const address = await serving((_, response) => response.writeHead(200, { date }).end(busy));
    expect(await serverLoad.read(address, { signal })).toEqual({ applications: 1, total: 7, serverTime });
  });

  test.each([
    [500, {}],
    [200, settings('soon')],
    [200, { code: -1, data: null, errMsg: 'no' }],
  ])('is unknown if its settings cannot be read (HTTP %i)', async (status, conf) => {
    expect(await read(idle, status, conf)).toHaveProperty('failure');
  });

  test.each([
    {},
    { app_num_with_node: 0 },
    { app_num_with_node: 'NaN', total_app_num: 0 },
    { app_num_with_node: -1, total_app_num: 0 },
    { app_num_with_node: null, total_app_num: 0 },
  ])('is unknown, not zero, for the samples %j', async (samples) => {
    expect((await read(metrics(samples), 404)).failure).toContain('its metrics lack');
  });
});
