import { mkdtempSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import { type Application, findDistribution, type Release, RELEASES, type Running } from './index.ts';
import { freePorts, routesOn } from './routes.fixture.ts';
import { realSubject, standInSubject, type Subject } from './subjects.fixture.ts';

jest.setTimeout(300_000);

const EXCLUDE_PATH = 'rss.coordinator.exclude.nodes.file.path';
const EXPIRY = 'rss.server.app.expired.withoutHeartbeat';

for (const release of RELEASES)
  describe(`the stand-in as ${release}`, () => conforms(release, () => standInSubject(release)));

const distribution = findDistribution();
if (distribution) describe('real Uniffle 0.10', () => conforms('0.10', () => realSubject(distribution)));
else test.skip('real Uniffle 0.10, which needs UNIFFLE_HOME', () => undefined);

function conforms(release: Release, startSubject: () => Promise<Subject>) {
  let subject: Subject, read: ReturnType<typeof routesOn>, directory: string, file: string;
  // `blind` has a directory for its exclude file. The gauge of `stale` is never refreshed within a test.
  let coordinator: Running, blind: Running, server: Running, stale: Running;
  let id: string, staleId: string, rpcPort: number, startServer: () => Promise<Running>;
  const applications: Application[] = [];

  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'muster-conformance-'));
    file = join(directory, 'exclude_nodes');
    subject = await startSubject();
    read = routesOn(subject.network);
    coordinator = await subject.coordinator('127.0.0.2', { ...(await freePorts()), [EXCLUDE_PATH]: file });
    blind = await subject.coordinator('127.0.0.3', { ...(await freePorts()), [EXCLUDE_PATH]: directory });

    const quorum = { 'rss.coordinator.quorum': `${coordinator.rpcAddress},${blind.rpcAddress}` };
    const [ports, stalePorts] = [await freePorts(), await freePorts()];
    startServer = () => subject.server('127.0.0.4', { ...ports, ...quorum });
    stale = await subject.server('127.0.0.5', {
      ...stalePorts,
      ...quorum,
      'rss.rpc.server.type': 'GRPC',
      [EXPIRY]: 7_200_000,
    });
    server = await startServer();
    rpcPort = ports['rss.rpc.server.port'];
    id = `127.0.0.4-${rpcPort}${release === '0.10' ? '-17000' : ''}`;
    staleId = `127.0.0.5-${stalePorts['rss.rpc.server.port']}`;
    for (const each of [coordinator, blind])
      await eventually('both servers to register', async () => expect(await read.ids(each)).toHaveLength(2));
  });
  afterEach(async () => {
    await Promise.all(applications.splice(0).map((application) => application.abandon()));
    await exclude('', 0);
  });
  afterAll(async () => {
    await subject?.stop();
    rmSync(directory, { recursive: true, force: true });
  });

  let modified = 1_000_000;
  function write(text: string, time: number) {
    writeFileSync(`${file}.new`, text);
    utimesSync(`${file}.new`, time, time);
    renameSync(`${file}.new`, file);
  }
  const loaded = (count: number) =>
    eventually(`${count} excluded entries`, async () =>
      expect(await read.metrics(coordinator)).toMatchObject({ exclude_server_num: count }),
    );
  const exclude = (text: string, count: number) => (write(text, ++modified), loaded(count));
  const gauge = (value: number) =>
    eventually(`the gauge to read ${value}`, async () =>
      expect(await read.metrics(server)).toMatchObject({ app_num_with_node: value }),
    );
  const listed = async () => (await read.nodes(blind)).find((node) => node.id === id);
  async function nextHeartbeat() {
    const before = (await listed())?.timestamp ?? 0;
    await eventually('the next heartbeat', async () =>
      expect((await listed())?.timestamp).toBeGreaterThan(before),
    );
  }
  async function start(name: string, { on, from = coordinator }: { on?: string; from?: Running } = {}) {
    const { uniffle, network } = subject;
    const application = await uniffle.startApplication({
      id: name,
      network,
      coordinators: [from.rpcAddress],
      on,
    });
    applications.push(application);
    return application;
  }

  test('every coordinator of the quorum lists the servers, sorted by id', async () => {
    expect(await read.ids(coordinator)).toEqual([id, staleId]);
    expect(await read.ids(blind, 'ACTIVE')).toEqual([id, staleId]);
    expect(await read.ids(blind, 'NONSENSE')).toEqual([]);
  });

  test('a listing has the address, tags and status, and the fields of its release', async () => {
    const latest = release === '0.10';
    const always = 'id ip grpcPort nettyPort tags status timestamp storageInfo eventNumInFlush';
    const memory = 'usedMemory preAllocatedMemory availableMemory totalMemory';
    const added = latest ? 'jettyPort startTime registrationTime version gitCommitId displayMetrics' : '';
    const node = await listed();
    expect(Object.keys(node ?? {}).sort()).toEqual(`${always} ${memory} ${added}`.trim().split(' ').sort());
    expect(node).toMatchObject({
      ip: '127.0.0.4',
      grpcPort: rpcPort,
      nettyPort: latest ? 17000 : -1,
      tags: [latest ? 'GRPC_NETTY' : 'GRPC', release === '0.8' ? 'ss_v4' : 'ss_v5'],
      status: 'ACTIVE',
    });
  });

  test('success and failure both come in an envelope with status 200', async () => {
    expect(await read.json(coordinator, '/api/server/status')).toEqual({
      code: 0,
      data: 'success',
      errMsg: 'success',
    });
    expect(await read.json(coordinator, `/api/server/nodes/${id}`)).toMatchObject({ code: 0, data: { id } });
    expect(await read.get(coordinator, '/api/server/nodes/nobody')).toEqual({
      status: 200,
      body: '{"code":-1,"data":null,"errMsg":"Server Id [nobody] not found!"}',
    });
    expect(await read.get(coordinator, '/stand-in/assignment')).toMatchObject({ status: 404 });
  });

  test('metrics are filtered by name, and an unknown name gives none', async () => {
    const sample = {
      name: 'total_app_num',
      labelNames: ['tags'],
      labelValues: [expect.stringContaining('ss_v')],
    };
    expect(await read.json(server, '/metrics/server?name[]=total_app_num')).toEqual({
      metrics: [{ ...sample, value: expect.any(Number), timestampMs: null }],
      timeStamp: expect.any(Number),
    });
    expect(
      await read.json(coordinator, '/metrics/server?name%5B%5D=exclude_server_num&name[]=x'),
    ).toMatchObject({
      metrics: [{ name: 'exclude_server_num', labelNames: [], labelValues: [], value: 0 }],
    });
    expect(await read.json(server, '/metrics/server?name[]=x')).toMatchObject({ metrics: [] });
  });

  test('from 0.10 a server lists its id and what its conf sets, but no defaults', async () => {
    const path = '/api/shuffleServer/conf';
    if (release !== '0.10') return expect(await read.get(stale, path)).toMatchObject({ status: 404 });
    const conf = await read.conf(stale, path);
    expect(conf).toMatchObject({ 'rss.server.id': staleId, [EXPIRY]: '7200000' });
    expect(Object.keys(conf)).not.toContain('rss.server.netty.port');
  });

  test('from 0.9 a coordinator tells which exclude file it started with', async () => {
    const path = '/api/coordinator/conf';
    if (release === '0.8') expect(await read.get(blind, path)).toMatchObject({ status: 404 });
    else expect(await read.conf(blind, path)).toMatchObject({ [EXCLUDE_PATH]: directory });
  });

  test('an exclusion is listed in the way of the release', async () => {
    await exclude(`# draining\n  ${id}  \n\nnobody`, 2);
    const excluded = (await read.nodes(coordinator, 'EXCLUDED')).map((node) => `${node.id} ${node.status}`);
    expect({ plain: await read.ids(coordinator), excluded }).toEqual(
      {
        '0.8': { plain: [id, staleId], excluded: [] },
        '0.9': { plain: [id, staleId], excluded: [`${id} EXCLUDED`, 'nobody EXCLUDED'] },
        '0.10': { plain: [staleId], excluded: [`${id} ACTIVE`] },
      }[release],
    );
    expect(await read.json(coordinator, `/api/server/nodes/${id}`)).toMatchObject({
      data: { status: 'ACTIVE' },
    });
  });

  test('a line of spaces counts as an entry, and a missing file excludes nobody', async () => {
    await exclude('  \n', 1);
    rmSync(file);
    await loaded(0);
  });

  test('the file is read again only when its modification time changes', async () => {
    await exclude('one', 1);
    write('one\ntwo', modified);
    await nextHeartbeat();
    await nextHeartbeat();
    expect(await read.metrics(coordinator)).toMatchObject({ exclude_server_num: 1 });
    await exclude('one\ntwo', 2);
  });

  test('the counter rises at once, while the gauge still reads zero', async () => {
    const before = (await read.metrics(stale)).total_app_num ?? NaN;
    const application = await start('unseen', { on: '127.0.0.5' });
    expect(await read.metrics(stale)).toMatchObject({ total_app_num: before + 1, app_num_with_node: 0 });
    expect(await application.finish()).toEqual({ lost: [] });
  });

  test('from 0.9 a server names its applications, and a coordinator has a list of applications', async () => {
    const names = async () => {
      const path = '/metrics/server?name%5B%5D=topN_of_total_data_size_for_app';
      const { metrics } = await read.json<{ metrics: object[] }>(stale, path);
      return metrics;
    };
    await start('named', { on: '127.0.0.5' });
    if (release === '0.8') {
      expect([await names(), (await read.get(coordinator, '/api/app/appInfos')).status]).toEqual([[], 404]);
      return;
    }
    const sample = expect.objectContaining({ labelNames: ['app_id'], labelValues: ['named'] });
    await eventually('the server to name it', async () => expect(await names()).toContainEqual(sample));
    expect(await read.json(coordinator, '/api/app/appInfos')).toMatchObject({
      code: 0,
      data: expect.any(Array),
    });
  });

  test("from 0.10 a listing has the server's number of applications", async () => {
    await start('counted', { on: '127.0.0.4' });
    await gauge(1);
    await nextHeartbeat();
    await nextHeartbeat();
    expect((await listed())?.displayMetrics?.app).toBe(release === '0.10' ? '1.0' : undefined);
  });

  test('the exclude file may be named by a file:// URL', async () => {
    const conf = { ...(await freePorts()), [EXCLUDE_PATH]: `file://${file}` };
    await exclude('one', 1);
    const other = await subject.coordinator('127.0.0.6', conf);
    await eventually('the file to be loaded', async () =>
      expect(await read.metrics(other)).toMatchObject({ exclude_server_num: 1 }),
    );
    await other.stop();
  });

  test('an excluded server gets no new work, and keeps the data that it has', async () => {
    const early = await start('early');
    expect(early.servers).toEqual([id, staleId]);
    await gauge(1);
    await exclude(id, 1);
    expect((await start('late')).servers).toEqual([staleId]);
    expect(await early.finish()).toEqual({ lost: [] });
    await gauge(0);
  });

  test('neither ip:port nor a directory excludes anybody', async () => {
    await exclude(`127.0.0.4:${rpcPort}\n${staleId}`, 2);
    expect((await start('by-address')).servers).toEqual([id]);
    expect((await start('by-directory', { from: blind })).servers).toEqual([id, staleId]);
  });

  test('with every server excluded an application cannot start', async () => {
    await exclude(`${id}\n${staleId}`, 2);
    await expect(start('homeless')).rejects.toThrow('No coordinator assigned any server to homeless');
  });

  test('an application that dies without unregistering expires', async () => {
    await gauge(0);
    const application = await start('crashing', { on: '127.0.0.4' });
    await gauge(1);
    await application.abandon();
    await gauge(0);
  });

  test('a stopped server lingers, is then lost, and comes back under its id without its data', async () => {
    const application = await start('unlucky');
    await server.stop();
    const last = await listed();
    expect(last).toMatchObject({ status: 'ACTIVE' });
    await eventually('the stopped server to be listed as lost', async () =>
      expect(await read.nodes(blind, 'LOST')).toMatchObject([{ id, status: 'LOST' }]),
    );
    expect(await read.ids(blind)).toEqual([staleId]);

    server = await startServer();
    await eventually('the restarted server to register', async () =>
      expect((await listed())?.timestamp).toBeGreaterThan(last?.timestamp ?? NaN),
    );
    if (release === '0.10') expect((await listed())?.startTime).toBeGreaterThan(last?.timestamp ?? NaN);
    expect(await read.metrics(server)).toMatchObject({ total_app_num: 0 });
    expect(await application.finish()).toEqual({ lost: [id] });
  });
}
