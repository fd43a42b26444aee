import { once } from 'node:events';
import { get } from 'node:http';
import { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { ResponseParser } from './response-parser.ts';

function parse(text, cuts = [Infinity], { hangsUp = false } = {}) {
  const bytes = Buffer.from(text, 'latin1');
  const seen = { body: '' };
  const parser = new ResponseParser({
    opened: (head) => Object.assign(seen, head),
    received: (chunk) => (seen.body += chunk.toString('latin1')),
    ended: (isReusable) => (seen.isReusable = isReusable),
  });
  for (let at = 0, turn = 0; at < bytes.length;)
    parser.push(bytes.subarray(at, (at += cuts[turn++ % cuts.length])));
  if (hangsUp) parser.finish();
  return seen;
}

/** What Node's own client makes of the same bytes. */
async function parseWithNode(text) {
  const socket = new Duplex({
    read: () => undefined,
    write(_chunk, _encoding, done) {
      done();
      setImmediate(() => (socket.push(text, 'latin1'), socket.push(null)));
    },
  });
  const [response] = await once(get({ createConnection: () => socket }), 'response');
  const body = (await buffer(response)).toString('latin1');
  return { status: response.statusCode, warning: response.headers.warning, body };
}

const piece = fc.string({ unit: fc.constantFrom(...'a0\r\n:;\xff\x00'), minLength: 1, maxLength: 40 });
const response = fc
  .record({
    hint: fc.constantFrom('', 'HTTP/1.1 100 Continue\r\n\r\n'),
    status: fc.constantFrom('200 OK', '201 ', '429 Too Many Requests'),
    warnings: fc.array(fc.constantFrom('299 - "a"', ' \t299 - "content-length: 1" ', '\xc3\xa0'), {
      maxLength: 3,
    }),
    framing: fc.constantFrom('Content-Length', 'content-length', 'Transfer-Encoding', undefined),
    pieces: fc.array(piece, { maxLength: 4 }),
    extension: fc.constantFrom('', ';a=b'),
    trailer: fc.constantFrom('', 'X-Sum: 1\r\n'),
  })
  .map(({ hint, status, warnings, framing, pieces, extension, trailer }) => {
    const others = warnings.map((text) => `Warning:${text}\r\n`).join('') + 'X-Content-Length: 7\r\n';
    const head = `${hint}HTTP/1.1 ${status}\r\n${others}`;
    const body = pieces.join('');
    if (!framing) return { text: `${head}\r\n${body}`, isFramed: false };
    const chunks = pieces.map((each) => `${each.length.toString(16)}${extension}\r\n${each}\r\n`).join('');
    const rest =
      framing === 'Transfer-Encoding'
        ? `chunked\r\n\r\n${chunks}0\r\n${trailer}\r\n`
        : `${body.length}\r\n\r\n${body}`;
    return { text: `${head}${framing}: ${rest}`, isFramed: true };
  });
const cuts = fc.array(fc.oneof(fc.nat(3), fc.nat(200))).map((all) => [...all, 1]);

it("agrees with Node's client, wherever the bytes are cut", async () => {
  const property = fc.asyncProperty(response, cuts, async ({ text, isFramed }, sizes) => {
    const { status, headers, body, isReusable } = parse(text, sizes, { hangsUp: !isFramed });
    expect({ status, warning: headers.warning, body }).toEqual(await parseWithNode(text));
    expect(isReusable).toBe(isFramed);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it('never takes a response that is cut short for a whole one', () => {
  const framed = response.filter(({ isFramed }) => isFramed);
  const property = fc.property(framed, fc.nat(), cuts, ({ text }, at, sizes) => {
    const part = text.slice(0, at % text.length);
    expect(parse(part, sizes, { hangsUp: true })).not.toHaveProperty('isReusable');
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

describe('a connection', () => {
  it.each([
    ['is kept after a status that has no body', 'HTTP/1.1 204 No Content\r\n\r\n', true],
    [
      'is given up when the server says so',
      'HTTP/1.1 200 OK\r\nConnection: Close\r\nContent-Length: 0\r\n\r\n',
      false,
    ],
    ['is given up after HTTP/1.0', 'HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n', false],
    ['is given up after bytes past the end', 'HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nab', false],
  ])('%s', (_, text, isReusable) => {
    expect(parse(text)).toMatchObject({ isReusable });
  });
});

it.each([
  ['another protocol', 'SSH-2.0-OpenSSH\r\n\r\n'],
  ['two lengths', 'HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n'],
  ['a length beside chunks', 'HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n'],
  ['a negative length', 'HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n'],
  ['an unknown coding', 'HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n'],
  ['a size that is no number', 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1x\r\n'],
  ['a chunk that overruns', 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nab\r\n'],
  ['headers with no end', `HTTP/1.1 200 OK\r\n${'a: b\r\n'.repeat(50_000)}`],
])('refuses %s', (_, text) => {
  expect(() => parse(text)).toThrow(expect.objectContaining({ code: 'EBADMSG' }));
});
