import { once, setMaxListeners } from 'node:events';
import { createServer } from 'node:http';
import { afterEach, expect, test } from '@jest/globals';
import { applicationIds, applicationInfos } from './application-polls.ts';
import { surveyServers } from './server-survey.ts';

const { signal } = new AbortController();
setMaxListeners(0, signal);
const servers = [];
afterEach(() => servers.splice(0).forEach((server) => server.close()));

async function serving(replyTo) {
  const server = createServer(({ url }, response) => {
    const body = replyTo(url);
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body));
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { ip: '127.0.0.1', port: server.address().port };
}

const sample = (id) => ({
  name: 'topN_of_total_data_size_for_app',
  labelNames: ['app_id'],
  labelValues: [id],
  value: 1,
});

test.each([
  [
    { metrics: [sample('a'), sample('b'), sample('a'), sample(7), { ...sample('c'), name: 'other' }] },
    ['a', 'b'],
  ],
  [{ metrics: [{ ...sample('a'), labelValues: 'a' }] }, []],
  [{ metrics: [] }, []],
  [undefined, []],
])('the reply %j names the applications %j', async (reply, ids) => {
  expect(await applicationIds.read(await serving(() => reply), { signal })).toEqual(ids);
});

const coordinator = (infos, totals = {}) =>
  serving((url) => ({
    code: 0,
    data: url.endsWith('appInfos')
      ? Object.entries(infos).map(([appId, userName]) => ({ appId, userName }))
      : Object.entries(totals).map(([userName, appNum]) => ({ userName, appNum })),
  }));

test.each([
  ['listed with it', { a: 'etl', b: 'bi' }, {}, 'etl'],
  ['the only one, if the list repeats the id', { a: 'a', b: 'b' }, { etl: 2, gone: 0 }, 'etl'],
  [
    'unknown, if the list repeats the id and there are several',
    { a: 'a', b: 'b' },
    { etl: 1, bi: 1 },
    undefined,
  ],
  ['unknown, if the totals are of another moment', { a: 'a', b: 'b' }, { etl: 1 }, undefined],
  ["unknown, if it is the Spark client's default", { a: 'user' }, {}, undefined],
])("an application's user is %s", async (_, infos, totals, user) => {
  const known = await applicationInfos.read([await coordinator(infos, totals)], { signal });
  expect(known.get('a')).toEqual({ id: 'a', user });
});

test('a coordinator that knows no user, or has no such route, hides nothing that another knows', async () => {
  const all = [
    await coordinator({ a: '' }),
    await coordinator({ a: 'etl' }),
    await coordinator({ a: '' }),
    await serving(() => undefined),
  ];
  expect((await applicationInfos.read(all, { signal })).get('a').user).toBe('etl');
});

test('each read of a survey asks twenty shuffle servers, however many there are', async () => {
  let requests = 0;
  const address = await serving(() => (requests++, { metrics: [{ name: 'app_num_with_node', value: 2 }] }));
  const survey = await surveyServers.read(Array(50).fill(address), {
    signal,
    previous: { next: 40, applications: new Map([['10.0.0.1', 0]]) },
  });
  expect([requests, survey.next, [...survey.applications]]).toEqual([
    20,
    10,
    [
      ['10.0.0.1', 0],
      ['127.0.0.1', 2],
    ],
  ]);
});
