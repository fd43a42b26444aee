import { gzipSync } from 'node:zlib';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Pods } from './index.ts';
import { ItemSplitter } from './list-items.ts';
import { loopback, pod } from './loopback.fixture.ts';

const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],é😀a\n') });
const item = fc.dictionary(text, fc.oneof(text, fc.array(fc.dictionary(text, text)), fc.jsonValue()));

it('finds the same items as JSON.parse, wherever the chunks end', () => {
  fc.assert(
    fc.property(
      fc.array(item),
      item,
      fc.integer({ min: 1, max: 40 }),
      fc.nat(2),
      (items, metadata, size, indent) => {
        const bytes = Buffer.from(JSON.stringify({ kind: 'List', items, metadata }, null, indent));
        const splitter = new ItemSplitter();
        const found: string[] = [];
        for (let at = 0; at < bytes.length; at += size)
          found.push(...splitter.push(bytes.subarray(at, at + size)));
        const whole = JSON.parse(bytes.toString());
        expect(found.map((each) => JSON.parse(each))).toEqual(whole.items);
        expect(JSON.parse(splitter.envelope)).toEqual({ ...whole, items: items.map(() => 0) });
      },
    ),
  );
});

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

it.each([
  '{"metadata":{},"items":[{"metadata":{}}',
  '{"metadata":{},"items":[{"metadata":{}},{"meta',
  '{"metadata":{},"items":[{"metadata":}]}',
  '{"metadata":{},"items":[{}]}',
  '{"metadata":{},"items":[0]}',
  '{"metadata":{},"items":[],"others":[{"metadata":{}}]}',
  '{"kind":"Status"}',
  '<html>',
])('does not take %s for a whole list', async (body) => {
  const { client } = await loopback((response) => response.end(body));
  await expect(client.list(Pods, { pageSize: Infinity })).rejects.toMatchObject({ code: 'EBADMSG' });
});
