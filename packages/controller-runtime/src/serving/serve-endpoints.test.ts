import { once } from 'node:events';
import { connect } from 'node:net';
import { afterEach, expect, it } from '@jest/globals';
import { recordingLog } from '../logging/log.fixture.ts';
import { Metrics } from '../metrics/metrics.ts';
import { parseBindAddress } from './bind-address.ts';
import { type EndpointOptions, type Endpoints, serveEndpoints } from './serve-endpoints.ts';

const ANY_PORT = '127.0.0.1:0';
const opened: Endpoints[] = [];
afterEach(() => Promise.all(opened.splice(0).map((endpoints) => endpoints.close())));

async function serve(options: Partial<EndpointOptions> = {}) {
  const log = recordingLog();
  const defaults = { metricsAddress: ANY_PORT, probeAddress: ANY_PORT, metrics: new Metrics(), log };
  const endpoints = await serveEndpoints({ ...defaults, readiness: () => undefined, ...options });
  opened.push(endpoints);
  return { ...endpoints, log };
}

async function ask(address: string | undefined, path: string, method = 'GET') {
  const response = await fetch(`http://${address}${path}`, { method });
  return `${response.status} ${await response.text()}`;
}

it('serves everything on one address, and logs it as bound', async () => {
  const { metricsAddress, probeAddress, log } = await serve();
  expect(probeAddress).toBe(metricsAddress);
  expect(await ask(metricsAddress, '/metrics')).toMatch(/^200 # HELP workqueue_depth/);
  expect(await ask(metricsAddress, '/readyz/?verbose')).toBe('200 ok');
  expect(await ask(metricsAddress, '/metrics', 'POST')).toMatch(/^405/);
  expect(log.at('info')[0]?.fields).toEqual({ address: metricsAddress });
});

it('keeps two addresses apart', async () => {
  const { metricsAddress, probeAddress } = await serve({ probeAddress: 'localhost:0' });
  expect(await ask(metricsAddress, '/healthz')).toMatch(/^404/);
  expect(await ask(probeAddress, '/metrics')).toMatch(/^404/);
  expect(await ask(probeAddress, '/healthz')).toBe('200 ok');
});

it('is healthy but not ready while there is a problem, and says what it is', async () => {
  const problems = ['the API server is unreachable'];
  const { metricsAddress, probeAddress } = await serve({
    metricsAddress: '0',
    readiness: () => problems.pop(),
  });
  expect(metricsAddress).toBeUndefined();
  expect(await ask(probeAddress, '/healthz')).toBe('200 ok');
  expect(await ask(probeAddress, '/readyz')).toBe('503 the API server is unreachable');
  expect(await ask(probeAddress, '/readyz')).toBe('200 ok');
});

it('answers 500 and goes on when a check throws', async () => {
  const readiness = () => {
    throw new Error('a bug');
  };
  const { probeAddress, log } = await serve({ readiness });
  expect(await ask(probeAddress, '/readyz')).toMatch(/^500/);
  expect(log.at('error')).toHaveLength(1);
});

it('names the flag whose port is in use, and frees the other port', async () => {
  const { probeAddress } = await serve();
  const { metricsAddress, close } = await serve();
  await close();
  await expect(serve({ metricsAddress, probeAddress })).rejects.toThrow(
    `--health-probe-bind-address: cannot listen on ${probeAddress}: the port is already in use`,
  );
  expect((await serve({ metricsAddress })).metricsAddress).toBe(metricsAddress);
});

it('closes although a client is in mid-request', async () => {
  const { probeAddress, close } = await serve();
  const socket = connect(Number(probeAddress?.split(':')[1]), '127.0.0.1');
  socket.write('GET /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET /hea');
  await once(socket, 'data');
  await Promise.all([close(), once(socket, 'close')]);
  expect(socket.destroyed).toBe(true);
});

it.each([
  [':8080', { host: undefined, port: 8080 }],
  ['[::1]:9', { host: '::1', port: 9 }],
  ['localhost:0', { host: 'localhost', port: 0 }],
  ['0', undefined],
])('reads the address %s', (text, address) => {
  expect(parseBindAddress(text, 'at')).toEqual(address);
});

it.each(['8080', ':65536', '::1:80', '[x]:80', 'http://x:80', 'x:', ':80\n'])(
  'refuses the address %j',
  (text) => {
    expect(() => parseBindAddress(text, 'at')).toThrow(/^--at must be \[host\]:port.*"$/);
  },
);
