import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request as send, type RequestOptions } from 'node:https';
import { connect as connectTcp } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { afterEach, expect, jest, test } from '@jest/globals';
import { Metrics } from '@muster/controller-runtime';
import { issue } from '../certificates/issue.ts';
import { request, silent } from '../review/request.fixture.ts';
import { type AdmissionHandler, ALLOWED } from '../review/verdict.ts';
import { LARGEST_REVIEW_BYTES } from './read-body.ts';
import { ReviewServer } from './review-server.ts';

const pair = await issue({ hosts: ['127.0.0.1'], notBefore: Date.now() - 1e6, notAfter: Date.now() + 1e7 });
const body = (fields: object = {}) =>
  JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: request(),
    ...fields,
  });

let server: ReviewServer;
afterEach(() => server.close());

async function serve(review: AdmissionHandler = () => ALLOWED, clientTimeoutMs = 30_000) {
  server = new ReviewServer({
    hooks: [{ path: '/hook', review }],
    metrics: new Metrics(),
    log: silent,
    clientTimeoutMs,
  });
  const target = {
    host: '127.0.0.1',
    port: await server.listen({ host: '127.0.0.1', port: 0 }),
    ca: pair.ca,
  };
  server.setCertificate(pair);
  const open = (options: RequestOptions = {}) => {
    const call = send({ ...target, method: 'POST', path: '/hook?timeout=10s', agent: false, ...options });
    const answer = once(call, 'response').then(async ([response]: IncomingMessage[]) => ({
      status: response?.statusCode,
      connection: response?.headers.connection,
      text: response ? await text(response) : '',
    }));
    return { call, answer };
  };
  const post = (payload: string, options?: RequestOptions) => {
    const { call, answer } = open(options);
    call.end(payload);
    return answer;
  };
  return { target, open, post };
}

test.each(['v1', 'v1beta1'])(
  'a %s review is answered in the same version, with its uid and the patch',
  async (version) => {
    const patch = [{ op: 'add' as const, path: '/a', value: 'é' }];
    const { post } = await serve(() => ({ allowed: true, patch, warnings: ['careful'] }));
    const apiVersion = `admission.k8s.io/${version}`;
    expect(JSON.parse((await post(body({ apiVersion }))).text)).toEqual({
      apiVersion,
      kind: 'AdmissionReview',
      response: {
        uid: 'review-1',
        allowed: true,
        warnings: ['careful'],
        patchType: 'JSONPatch',
        patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
      },
    });
  },
);

test.each([
  ['', 'not JSON'],
  ['null', 'the body'],
  [body({ kind: 'Pod' }), 'kind'],
  [body({ apiVersion: 'admission.k8s.io/v2' }), 'apiVersion'],
  [body({ request: undefined }), 'request'],
  [body({ request: request({ uid: '' }) }), 'request.uid'],
  [body({ request: { ...request(), object: [] } }), 'request.object'],
])('the malformed review %# gets 400, naming the fault', async (payload, fault) => {
  const { post } = await serve();
  expect(await post(payload)).toMatchObject({ status: 400, text: expect.stringContaining(fault) });
});

test('another path gets 404, and another method 405', async () => {
  const { post } = await serve();
  expect(await post(body(), { path: '/other' })).toMatchObject({ status: 404 });
  expect(await post('', { method: 'GET' })).toMatchObject({ status: 405 });
});

test('a handler that throws causes a refusal', async () => {
  const { post } = await serve(() => Promise.reject(new Error('boom')));
  expect(JSON.parse((await post(body())).text).response).toMatchObject({
    allowed: false,
    status: { code: 500 },
  });
});

test('a review of the largest size is answered', async () => {
  const { post } = await serve();
  expect(await post(body().padEnd(LARGEST_REVIEW_BYTES))).toMatchObject({ status: 200 });
});

test.each([
  ['by its stated length', { 'content-length': LARGEST_REVIEW_BYTES + 1 }, 1],
  ['as it streams', {}, LARGEST_REVIEW_BYTES + 1],
])('a review that is too large %s gets 413 before it has ended', async (_, headers, bytes) => {
  const { call, answer } = (await serve()).open({ headers: { ...headers, connection: 'keep-alive' } });
  call.on('error', () => undefined).write(Buffer.alloc(bytes));
  expect(await answer).toMatchObject({ status: 413 });
  call.destroy();
});

test.each([
  ['handshake', undefined],
  ['silence', ''],
  ['headers', 'POST /hook HTTP/1.1\r\n'],
  ['body', 'POST /hook HTTP/1.1\r\nhost: a\r\ncontent-length: 9\r\n\r\n{'],
])('a client that stalls in its %s is disconnected, and no handler is called', async (_, sent) => {
  const reviewed: unknown[] = [];
  const { target } = await serve((each) => (reviewed.push(each), ALLOWED), 200);
  const socket = sent === undefined ? connectTcp(target) : connect(target);
  socket.on('error', () => undefined).write(sent ?? '');
  await new Promise((resolve) => socket.resume().on('close', resolve));
  expect(reviewed).toEqual([]);
});

test('closing does not wait for a connection that has sent nothing', async () => {
  const { target, post } = await serve();
  const spare = connect(target).on('error', () => undefined);
  await once(spare.resume(), 'secureConnect');
  await post(body());
  // With time stopped, no timeout can be what ends it.
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
  await Promise.all([server.close(), once(spare, 'close')]).finally(() => jest.useRealTimers());
  expect(spare.destroyed).toBe(true);
});

test('closing lets a review under way finish, and ends its connection', async () => {
  let closed: Promise<void> | undefined;
  const { post } = await serve(async () => {
    closed = server.close();
    return ALLOWED;
  });
  const answer = await post(body(), { headers: { connection: 'keep-alive' } });
  expect(answer).toMatchObject({ status: 200, connection: 'close' });
  await closed;
  await expect(post(body())).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});
