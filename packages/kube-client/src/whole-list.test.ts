import { gzipSync } from 'node:zlib';
import { expect, it } from '@jest/globals';
import { Pods } from './index.ts';
import { loopback, pod } from './loopback.fixture.ts';

it('reads a whole list in one request, in gzip too, and keeps only what trim returns', async () => {
  const body = gzipSync(JSON.stringify({ items: Array(600).fill(pod), metadata: { resourceVersion: '9' } }));
  const { client, requests } = await loopback((response) =>
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(body),
  );
  const pages = [];
  for await (const page of client.pages(Pods, { pageSize: Infinity, trim: ({ metadata }) => ({ metadata }) }))
    pages.push(page);
  expect(pages).toEqual([{ items: Array(600).fill({ metadata: pod.metadata }), resourceVersion: '9' }]);
  expect(requests.map(({ url }) => url)).toEqual(['/api/v1/pods']);
});

it('reads a list that ends in a line break, and whose characters are divided between chunks', async () => {
  const item = { metadata: { name: 'é😀"\\' } };
  const body = Buffer.from(`${JSON.stringify({ items: [item], metadata: {} })}\n`);
  const { client } = await loopback((response) => {
    for (const byte of body) response.write(Buffer.of(byte));
    response.end();
  });
  expect(await client.list(Pods, { pageSize: Infinity })).toMatchObject([item]);
});

it.each([
  '{"metadata":{},"items":[{"metadata":{}}',
  '{"metadata":{},"items":[{"metadata":{}},{"meta',
  '{"metadata":{},"items":[{"metadata":}]}',
  '{"metadata":{},"items":[{}]}',
  '{"metadata":{},"items":[0]}',
  '{"kind":"Status"}',
  '<html>',
])('does not take %s for a whole list', async (body) => {
  const { client } = await loopback((response) => response.end(body));
  await expect(client.list(Pods, { pageSize: Infinity })).rejects.toMatchObject({ code: 'EBADMSG' });
});
