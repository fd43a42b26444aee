import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import {
  runsThatLostData,
  confText,
  type Coordinator,
  loopback,
  readServerRuns,
  type Server,
  type ServerOptions,
  startCoordinator,
  startServer,
} from '../index.ts';
import { freePorts, routesOn } from '../routes.fixture.ts';
import { send } from '../send.ts';

const read = routesOn(loopback);
let directory: string, coordinator: Coordinator, conf: string;
const servers: Server[] = [];

beforeEach(async () => {
  directory = mkdtempSync(join(tmpdir(), 'muster-stand-in-'));
  const ports = await freePorts();
  coordinator = await startCoordinator({
    ip: '127.0.1.1',
    root: directory,
    conf: {
      ...ports,
      'rss.coordinator.exclude.nodes.file.path': '/config/exclude_nodes',
      'rss.coordinator.exclude.nodes.check.interval.ms': 10,
    },
  });
  conf = `${confText(ports)}# Any form of Java properties will do.
    rss.server.heartbeat.delay=0
    rss.server.heartbeat.interval : 200
    rss.coordinator.quorum  unknown:1,\\
      coordinator-0:${ports['rss.rpc.server.port']}
  `;
});
afterEach(async () => {
  await Promise.all([coordinator, ...servers.splice(0)].map((running) => running.stop()));
  rmSync(directory, { recursive: true });
});

async function start(options: Partial<ServerOptions> = {}) {
  const resolve = (host: string) => (host === 'coordinator-0' ? '127.0.1.1' : undefined);
  const server = await startServer({ ip: '127.0.1.2', conf, resolve, ...options });
  servers.push(server);
  return server;
}
const offers = (...ids: string[]) =>
  eventually(`the coordinator to offer [${ids.join()}]`, async () =>
    expect((await coordinator.assignment()).map(({ id }) => id).sort()).toEqual(ids),
  );

test('processes on different addresses share their ports, and the exclude file is found under the root', async () => {
  const [first, second] = [await start(), await start({ ip: '127.0.1.3' })];
  await offers(first.id, second.id);
  mkdirSync(join(directory, 'config'));
  writeFileSync(join(directory, 'config/exclude_nodes'), first.id);
  await offers(second.id);
});

test('a bad image answers, but is not listed until it registers', async () => {
  const [bad, good] = [await start({ registers: false }), await start({ ip: '127.0.1.3' })];
  await offers(good.id);
  expect(await read.metrics(bad)).toMatchObject({ app_num_with_node: 0 });
  await bad.setRegisters(true);
  await offers(bad.id, good.id);
});

test('a server follows a coordinator that has moved to another address', async () => {
  let ip = '127.0.1.1';
  const server = await start({ resolve: (host) => (host === 'coordinator-0' ? ip : undefined) });
  await offers(server.id);
  await coordinator.stop();
  ip = '127.0.1.9';
  coordinator = await startCoordinator({ ip, conf });
  await offers(server.id);
});

test('a server that is not active is listed, but gets no work', async () => {
  const server = await start();
  await offers(server.id);
  await server.setStatus('DECOMMISSIONING');
  await offers();
  expect(await read.ids(coordinator, 'DECOMMISSIONING')).toEqual([server.id]);
});

test.each([
  ['0.8', 'rss.server.netty.port 17001', '-17001'],
  ['0.9', 'rss.server.netty.port 17001', ''],
  ['0.9', 'rss.server.netty.port 17001\nrss.rpc.server.type GRPC_NETTY', '-17001'],
] as const)('the id in %s with %j ends in %j', async (release, netty, suffix) => {
  const server = await start({ release, conf: conf + netty });
  expect(server.id).toBe(server.rpcAddress.replace(':', '-') + suffix);
});

test('replies can be garbled, empty, failing or absent, and then normal again', async () => {
  const server = await start();
  await server.setReplies('garbled');
  await expect(read.metrics(server)).rejects.toThrow(/JSON/);
  await server.setReplies('empty');
  expect(await read.metrics(server)).toEqual({});
  await server.setReplies('failing');
  expect(await read.get(server, '/metrics/server')).toMatchObject({ status: 500 });
  await server.setReplies('absent');
  await expect(read.metrics(server)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  await server.setReplies('normal');
  expect(await read.metrics(server)).toEqual({ app_num_with_node: 0, total_app_num: 0 });
});

test('replies can be silent, slow or huge, and the server outlives a reader that hangs up', async () => {
  const server = await start();
  const url = `${server.httpUrl}/metrics/server`;
  async function firstBytes(count: number) {
    let text = '';
    for await (const chunk of (await fetch(url)).body ?? []) {
      text += Buffer.from(chunk).toString();
      if (text.length >= count) break;
    }
    return text;
  }
  await server.setReplies('silent');
  await expect(send('GET', url, 100)).rejects.toThrow('did not answer');
  await server.setReplies('slow');
  expect(await firstBytes(1)).not.toContain('}');
  await server.setReplies('huge');
  expect((await firstBytes(2 ** 23)).length).toBeGreaterThanOrEqual(2 ** 23);
  expect(await server.applications()).toEqual([]);
});

test('a coordinator can fail inside its envelope', async () => {
  await coordinator.setReplies('empty');
  expect(await read.json(coordinator, '/api/server/nodes')).toMatchObject({ code: -1, data: null });
});

test('the run log names a server that stopped while busy, and not one that had drained', async () => {
  const drained = await start({ runLog: { directory, pod: 'server-0' } });
  const busy = await start({ ip: '127.0.1.3', runLog: { directory, pod: 'server-1' } });
  await Promise.all([drained.startApplication('job'), busy.startApplication('job')]);
  await drained.endApplication('job');
  expect(runsThatLostData(directory)).toEqual([]);
  await Promise.all([drained.stop(), busy.stop()]);
  expect(runsThatLostData(directory)).toMatchObject([
    { pod: 'server-1', id: busy.id, applications: ['job'] },
  ]);
  const { history = [] } = readServerRuns(directory).find(({ pod }) => pod === 'server-0') ?? {};
  expect(history.map(({ event, applications }) => `${event} ${applications.length}`)).toEqual([
    'started 0',
    'changed 1',
    'changed 0',
    'stopped 0',
  ]);
});

test('a server that was killed before it could log its stop has ended once its pod starts again', async () => {
  const runLog = { directory, pod: 'server-0' };
  await (await start({ runLog })).startApplication('job');
  await start({ ip: '127.0.1.3', runLog });
  expect(runsThatLostData(directory)).toMatchObject([{ applications: ['job'] }]);
});

test('bad settings are refused by name', async () => {
  await expect(start({ ip: 'localhost' })).rejects.toThrow('only in 127.0.0.0/8');
  await expect(start({ conf: {} })).rejects.toThrow('rss.coordinator.quorum');
  await expect(start({ conf: `${conf}rss.server.heartbeat.delay 1s` })).rejects.toThrow(
    'heartbeat.delay must be',
  );
});
