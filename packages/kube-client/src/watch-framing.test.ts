import { Readable } from 'node:stream';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Pods } from './resource.ts';
import type { Requester } from './transport/requester.ts';
import { watch } from './watch.ts';

const note = fc.string({ unit: fc.constantFrom(...'a"\\\n\r{}é€🙂\u2028\ufeff') });
const event = fc
  .record({
    type: fc.constantFrom('ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'),
    version: fc.nat(),
    note,
    ending: fc.constantFrom('\n', '\r\n', '\n\n'),
  })
  .map(({ type, version, note, ending }) => {
    const resourceVersion = `${version}`;
    const object = { metadata: { resourceVersion, annotations: { note } } };
    return {
      line: JSON.stringify({ type, object }) + ending,
      expected: type === 'BOOKMARK' ? { type, resourceVersion } : { type, object },
    };
  });
const events = fc.array(event, { minLength: 1, maxLength: 4 });
const bytesOf = (all: readonly { line: string }[]) => Buffer.from(all.map(({ line }) => line).join(''));
/** The chunks' sizes, used in a cycle. */
const sizes = fc.array(fc.oneof(fc.nat(3), fc.nat(300))).map((all) => [...all, 1]);

/** A socket joins and splits chunks as it likes, so they are handed straight to the watch. */
async function read(bytes: Buffer, cuts: readonly number[]) {
  const chunks: Buffer[] = [];
  for (let at = 0; at < bytes.length;)
    chunks.push(bytes.subarray(at, (at += cuts[chunks.length % cuts.length] ?? 1)));
  const requester = { stream: () => Readable.from(chunks) } as unknown as Requester;
  const seen: unknown[] = [];
  try {
    for await (const each of watch(requester, Pods, { resourceVersion: '1' })) seen.push(each);
    return { seen };
  } catch (error) {
    return { seen, error };
  }
}

it('gives the same events wherever the stream is cut into chunks', async () => {
  const property = fc.asyncProperty(events, sizes, async (all, cuts) => {
    expect(await read(bytesOf(all), cuts)).toEqual({ seen: all.map(({ expected }) => expected) });
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

it('gives the whole events of a stream that ends inside one, and then fails', async () => {
  const property = fc.asyncProperty(events, event, fc.nat(), sizes, async (all, last, at, cuts) => {
    const json = Buffer.from(last.line.trimEnd());
    expect(await read(Buffer.concat([bytesOf(all), json.subarray(0, 1 + (at % json.length))]), cuts)).toEqual(
      {
        seen: all.map(({ expected }) => expected),
        error: expect.objectContaining({ code: 'EBADMSG' }),
      },
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it('stops at a line that is no event, with an error of its own and nothing from after it', async () => {
  const odd = fc.jsonValue({ maxDepth: 1 });
  const junk = fc.oneof(
    odd,
    fc.record({
      type: fc.constantFrom('ADDED', 'BOOKMARK', 'ERROR'),
      object: fc.oneof(odd, fc.record({ metadata: odd })),
    }),
    fc.record({
      type: fc.constant('ERROR'),
      object: fc.record({ code: odd, reason: odd, message: odd, details: odd }),
    }),
    fc.record({
      type: fc.constantFrom('ADDED', 'BOOKMARK'),
      object: fc.record({
        metadata: fc.record({ resourceVersion: odd.filter((value) => typeof value !== 'string') }),
      }),
    }),
  );
  const property = fc.asyncProperty(events, junk, event, sizes, async (all, json, later, cuts) => {
    const { seen, error } = await read(bytesOf([...all, { line: `${JSON.stringify(json)}\n` }, later]), cuts);
    expect(seen).toEqual(all.map(({ expected }) => expected));
    expect(error).toMatchObject({ message: expect.stringMatching(/^watch pods/) });
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
