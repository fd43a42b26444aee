import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingMessage, request, type RequestOptions } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';
import { jobOf, podOf } from '../objects.fixture.ts';

const JOB = 'namespace=lab&kind=pytorchjob&name=mnist';
const line = (words: string) => `2026-03-01T10:00:00.5Z ${words}\n`;

async function startUi(masterLog = line('\x1b[31m<b>step 1\u202e')) {
  const stranger = podOf('worker', 1);
  stranger.metadata.ownerReferences[0].uid = 'an earlier job';
  const history = [
    {
      attempt: 1,
      at: '2026-03-01T10:01:00Z',
      action: 'Restart',
      scope: 'job',
      reason: 'Error',
      summary: 'it failed',
    },
  ];
  const kept = {
    metadata: { name: 'mnist-logs-job', ownerReferences: [{ uid: 'job' }] },
    data: { 'attempt-1.worker-0.log': line('last words') },
  };
  const cluster = await serve(
    {
      pytorchjobs: [jobOf(2, 'Running', { incidents: 1, history }).object],
      pods: [podOf('master', 0), podOf('worker', 0), stranger],
      configmaps: [kept],
      events: [],
    },
    { 'mnist-master-0': masterLog, 'mnist-worker-0': '', 'mnist-worker-1': line('not of this job') },
  );
  const ui = cluster.muster('ui');
  await Promise.race([cluster.until(() => ui.seen.out !== ''), ui.ended]);
  const url = new URL(ui.seen.out);

  async function ask(path: string, options: RequestOptions = {}) {
    const [response] = (await once(request(url, { path, ...options }).end(), 'response')) as [
      IncomingMessage,
    ];
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const get = (path: string, query = '', options?: RequestOptions) =>
    ask(`${path}${url.search}&${query}`, options);
  const json = async (path: string, query?: string) => JSON.parse((await get(path, query)).body);
  return { cluster, ui, url, ask, get, json };
}

test('prints a URL on loopback, with a token that no other run has', async () => {
  const [one, other] = [await startUi(), await startUi()];
  expect(one.ui.seen.out).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}\n$/);
  expect((await one.ask(`/${other.url.search}`)).status).toBe(401);
});

test('refuses every path without the whole token', async () => {
  const { ask, url } = await startUi();
  for (const path of [
    '/',
    '/api/connection',
    '/api/fleet',
    '/api/usage',
    '/api/workload',
    '/api/log',
    '/other',
  ])
    for (const query of ['', '?token=', url.search.slice(0, -1), `${url.search}a`])
      expect(await ask(path + query)).toMatchObject({
        status: 401,
        body: expect.stringContaining('Open the URL'),
      });
});

test('answers only to GET, and only under its own names', async () => {
  const { get, url } = await startUi();
  const statusAt = async (host: string) => (await get('/', '', { headers: { host } })).status;
  expect(await statusAt(`localhost:${url.port}`)).toBe(200);
  for (const host of [
    `muster.example:${url.port}`,
    `localhost.example:${url.port}`,
    'localhost',
    '127.0.0.1:1',
  ])
    expect(await statusAt(host)).toBe(403);
  for (const method of ['POST', 'PUT', 'DELETE', 'OPTIONS'])
    expect(await get('/api/fleet', '', { method })).toMatchObject({ status: 405, headers: { allow: 'GET' } });
});

test('serves no path of the API server, and is no proxy', async () => {
  const { get, url } = await startUi();
  for (const path of ['/api/v1/namespaces/lab/pods', '/api/../version', '//api/fleet', '/constructor'])
    expect((await get(path)).status).toBe(404);
  expect((await get(`${url.origin}/api/fleet`)).status).toBe(400);
});

test('the page may run only its own script, and gives its token to nobody', async () => {
  const { headers, body } = await (await startUi()).get('/');
  const [, script] = /<script type="module">(.*)<\/script>/.exec(body);
  const hash = createHash('sha256').update(script).digest('base64');
  expect(headers['content-security-policy']).toContain(`default-src 'none'; script-src 'sha256-${hash}';`);
  expect(headers).toMatchObject({ 'referrer-policy': 'no-referrer', 'cache-control': 'no-store' });
  expect([headers['set-cookie'], headers['access-control-allow-origin']]).toEqual([undefined, undefined]);
});

test('names the parameter that is wrong', async () => {
  const { get } = await startUi();
  for (const [query, message] of [
    ['namespace=lab&kind=pytorchjob&replica=master-0', 'name is required'],
    ['namespace=lab&kind=secret&name=mnist&replica=master-0', 'kind must'],
    ['namespace=../x&kind=pytorchjob&name=mnist&replica=master-0', 'namespace must'],
    ['namespace=lab&kind=pytorchjob&name=a,b%3Dc&replica=master-0', 'name must'],
    [`${JOB}&name=mnist&replica=master-0`, 'name must be given once'],
    [`${JOB}&replica=mnist-master-0`, 'replica must'],
    [`${JOB}&replica=master-0&attempt=0`, 'attempt must'],
    [`${JOB}&replica=master-0&container=a/b`, 'container must'],
    [`${JOB}&replica=master-0&pod=other`, 'The parameters here are'],
  ])
    expect(await get('/api/log', query)).toMatchObject({
      status: 400,
      body: expect.stringContaining(message),
    });
  expect((await get('/api/workload', JOB.replace('mnist', 'other'))).status).toBe(404);
  expect((await get('/api/workload', JOB.replace('lab', 'kube-system'))).status).toBe(403);
});

test('serves what status, why and why --all print as JSON', async () => {
  const { cluster, json } = await startUi(line('step 1'));
  const printed = async (...args: string[]) =>
    JSON.parse((await cluster.muster(...args, '-o', 'json').ended).out);
  const { status, why } = await json('/api/workload', JOB);
  // Both are made from one reading, so each names all that could not be read.
  expect(status).toEqual({ ...(await printed('status', 'mnist')), unseen: why.unseen });
  expect(why).toEqual(await printed('why', 'mnist'));
  const [served, listed] = [await json('/api/fleet'), await printed('why', '--all')];
  expect([served.items, served.totals]).toEqual([listed.items, listed.totals]);
});

test("serves the logs of a job's own pods and earlier attempts as plain text, and no others", async () => {
  const { json } = await startUi();
  const log = (query: string) => json('/api/log', `${JOB}&${query}`);
  expect(await log('replica=master-0')).toMatchObject({
    container: 'pytorch',
    lines: [{ text: '<b>step 1' }],
  });
  expect(await log('replica=worker-0&attempt=1')).toMatchObject({ lines: [{ text: 'last words' }] });
  expect(await log('replica=master-0&attempt=1')).toMatchObject({ lines: [], kept: ['worker-0'] });
  expect(await log('replica=worker-1')).toMatchObject({ lines: [], problem: 'it has no pod' });
  expect(await log('replica=master-0&container=other')).toMatchObject({
    problem: 'its containers are proxy, pytorch',
  });
});

test('keeps only the end of a long log, and the start of a long line', async () => {
  const { json } = await startUi(line('old').repeat(1500) + line('x'.repeat(10_000)));
  const { lines, isCut } = await json('/api/log', `${JOB}&replica=master-0`);
  expect([lines.length, lines.at(-1).text.length, isCut]).toEqual([1000, 4001, true]);
});

test('many tabs on one log make one request for it, and get no body while it is unchanged', async () => {
  const { cluster, get } = await startUi();
  const query = `${JOB}&replica=master-0`;
  const [{ headers }] = await Promise.all(Array.from({ length: 10 }, () => get('/api/log', query)));
  expect(await get('/api/log', query, { headers: { 'if-none-match': headers.etag } })).toMatchObject({
    status: 304,
    body: '',
  });
  expect(cluster.logQueries.filter((each) => each.get('tailLines') === '1000')).toHaveLength(1);
});

test('says what to do about a port that is taken or is no port', async () => {
  const { cluster, url } = await startUi();
  expect(await cluster.muster('ui', '--port', url.port).ended).toMatchObject({
    code: 1,
    err: expect.stringContaining('it is in use; choose another --port'),
  });
  expect(await cluster.muster('ui', '--port', '70000').ended).toMatchObject({
    code: 1,
    err: expect.stringContaining('Write a port from 1 to 65535'),
  });
});

test('stops listening when it is interrupted', async () => {
  const { ui, get } = await startUi();
  await get('/');
  ui.interrupt();
  expect((await ui.ended).code).toBe(130);
  await expect(get('/', '', { agent: false })).rejects.toThrow('ECONNREFUSED');
});
