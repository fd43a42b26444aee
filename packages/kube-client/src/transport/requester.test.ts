import { getEventListeners, once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { describe, expect, it, jest } from '@jest/globals';
import { connect, mayHaveLanded, Pods, type RequestReport } from '../index.ts';
import { json, loopback, pod, refuse, tempDir, until, useFakeDeadlines, web } from '../loopback.fixture.ts';

const failureOf = (request: Promise<unknown>) => request.catch((error: unknown) => error);

describe('failures', () => {
  it('knows that a refused connection sent nothing', async () => {
    const reports: RequestReport[] = [];
    const { client, server } = await loopback(() => undefined, {
      onRequest: (report) => reports.push(report),
    });
    await once(server.close(), 'close');
    await expect(client.create(Pods, pod)).rejects.toMatchObject({
      code: 'ECONNREFUSED',
      sent: false,
      message: expect.stringContaining(`create pods shop/web: cannot reach ${client.server}`),
    });
    expect(reports).toMatchObject([{ method: 'POST', resource: 'pods', status: 'error' }]);
  });

  it.each<[string, (response: ServerResponse) => unknown]>([
    ['never responds', () => undefined],
    ['stalls in the body', (response) => response.write('{')],
  ])('times out on a server that %s, and frees the slot', async (_, stall) => {
    useFakeDeadlines();
    const { client, requests } = await loopback(
      (response, _, { method }) => (method === 'GET' ? json(response, pod) : stall(response)),
      {
        maxInFlight: 1,
      },
    );
    await client.get(Pods, web);
    const stalled = client.create(Pods, pod, { timeoutMs: 100 });
    await until(() => requests.length === 2);
    jest.advanceTimersByTime(100);
    await expect(stalled).rejects.toMatchObject({
      code: 'ETIMEDOUT',
      sent: true,
    });
    expect(await client.get(Pods, web)).toEqual(pod);
  });

  it('rejects a body that is cut short', async () => {
    const { client } = await loopback((response) => response.write('{', () => response.destroy()));
    await expect(client.get(Pods, web)).rejects.toMatchObject({ code: 'ECONNRESET', sent: true });
  });

  it('rejects running, waiting and later requests on close', async () => {
    const { client, requests } = await loopback(() => undefined, { maxInFlight: 1 });
    const calls = [client.get(Pods, web), client.get(Pods, web)].map(failureOf);
    await until(() => requests.length === 1);
    client.close();
    expect(await Promise.all([...calls, failureOf(client.get(Pods, web))])).toMatchObject([
      { code: 'ABORT_ERR', sent: true },
      { code: 'ABORT_ERR', sent: false },
      { code: 'ABORT_ERR', sent: false },
    ]);
  });
});

describe('a stale kept-alive socket', () => {
  async function stale(then: (response: ServerResponse) => unknown = (response) => json(response, pod)) {
    const loop = await loopback((response, nth) =>
      nth === 1 ? json(response, pod) : nth === 2 ? response.destroy() : then(response),
    );
    await loop.client.get(Pods, web);
    return loop;
  }

  it('is replaced, and a named create is sent again', async () => {
    const { client, requests } = await stale();
    expect(await client.create(Pods, pod)).toEqual(pod);
    const [first, second, third] = requests.map(({ port }) => port);
    expect([first === second, second === third]).toEqual([true, false]);
  });

  it.each<[string, (client: Awaited<ReturnType<typeof stale>>['client']) => Promise<unknown>]>([
    [
      'a generated name',
      (client) => client.create(Pods, { metadata: { namespace: 'a', generateName: 'b' } }),
    ],
    ['a JSON patch', (client) => client.patch(Pods, web, { type: 'json', body: [] })],
    ['a delete with no uid', (client) => client.delete(Pods, web)],
  ])('does not repeat %s', async (_, send) => {
    const { client, requests } = await stale();
    expect(mayHaveLanded(await failureOf(send(client)))).toBe(true);
    expect(requests).toHaveLength(2);
  });

  it('does not report a conflict with its own earlier attempt as a plain refusal', async () => {
    const { client } = await stale((response) => refuse(response, 409, 'AlreadyExists'));
    expect(mayHaveLanded(await failureOf(client.create(Pods, pod)))).toBe(true);
  });

  it('is given one more attempt only', async () => {
    const { client, requests } = await stale((response) => response.destroy());
    await expect(client.get(Pods, web)).rejects.toMatchObject({ code: 'ECONNRESET' });
    expect(requests).toHaveLength(3);
  });
});

describe.each([429, 503])('%i with Retry-After', (status) => {
  const throttle = (response: ServerResponse, seconds: number) =>
    refuse(response, status, '', { 'retry-after': String(seconds) });

  it('is retried after the delay that it names', async () => {
    useFakeDeadlines();
    const reports: RequestReport[] = [];
    const { client, requests } = await loopback(
      (response, nth) => (nth === 1 ? throttle(response, 4) : json(response, pod)),
      { onRequest: (report) => reports.push(report) },
    );
    const created = client.create(Pods, { metadata: { namespace: 'a', generateName: 'b' } });
    await until(() => reports.length === 1);
    await jest.advanceTimersByTimeAsync(3999);
    expect([requests.length, jest.getTimerCount()]).toEqual([1, 1]);
    await jest.advanceTimersByTimeAsync(1001);
    expect(await created).toEqual(pod);
  });

  it('is retried a bounded number of times, asking the guard before each', async () => {
    const { client, requests } = await loopback((response) => throttle(response, 0));
    let guarded = 0;
    await expect(client.create(Pods, pod, { guard: () => guarded++ })).rejects.toMatchObject({ status });
    expect([requests.length, guarded]).toEqual([6, 6]);
  });

  it('is not retried once the guard throws', async () => {
    const { client, requests } = await loopback((response) => throttle(response, 0));
    const guard = () => {
      if (requests.length > 0) throw new Error('no longer the leader');
    };
    await expect(client.create(Pods, pod, { guard })).rejects.toThrow('no longer the leader');
    expect(requests).toHaveLength(1);
  });

  it('is thrown when the wait would outlast the deadline', async () => {
    const { client } = await loopback((response) => throttle(response, 3600));
    await expect(client.get(Pods, web)).rejects.toMatchObject({ status, retryAfterMs: 3_600_000 });
  });

  it('waits without holding a slot, until it is aborted', async () => {
    const { client, requests } = await loopback(
      (response, nth) => (nth === 1 ? throttle(response, 600) : json(response, pod)),
      { maxInFlight: 1, timeoutMs: 3_600_000 },
    );
    const stop = new AbortController();
    const waiting = failureOf(client.create(Pods, pod, { signal: stop.signal }));
    await client.get(Pods, web);
    stop.abort();
    expect(await waiting).toMatchObject({ code: 'ABORT_ERR', sent: status >= 500 });
    expect(requests).toHaveLength(2);
  });
});

describe('other 5xx', () => {
  const timeOut = (response: ServerResponse) => refuse(response, 504, 'Timeout', { 'retry-after': '0' });

  it('are retried with Retry-After if the request is idempotent', async () => {
    const { client } = await loopback((response, nth) => (nth % 2 ? timeOut(response) : json(response, pod)));
    expect(await client.get(Pods, web)).toEqual(pod);
    await expect(client.patch(Pods, web, { type: 'json', body: [] })).rejects.toMatchObject({ status: 504 });
  });

  it.each([500, 503])('are not retried without Retry-After: %i', async (status) => {
    const { client, requests } = await loopback((response) => refuse(response, status, ''));
    expect(mayHaveLanded(await failureOf(client.create(Pods, pod)))).toBe(true);
    expect(requests).toHaveLength(1);
  });

  it.each([403, 409, 422, 429])('are not hidden by a %i for the retry of a write', async (status) => {
    const { client } = await loopback((response, nth) =>
      nth === 1 ? timeOut(response) : refuse(response, status, ''),
    );
    await expect(client.create(Pods, pod)).rejects.toMatchObject({ status: 504 });
  });
});

describe('the request limiter', () => {
  it('lets urgent requests by, and drops aborted ones unsent through one listener', async () => {
    const { client, requests } = await loopback((response, nth) => nth > 1 && json(response, pod), {
      maxInFlight: 1,
    });
    const stop = new AbortController();
    const held = Array.from({ length: 30 }, () => failureOf(client.get(Pods, web, { signal: stop.signal })));
    await until(() => requests.length === 1);
    await client.get(Pods, web, { priority: 'urgent' });
    expect(getEventListeners(stop.signal, 'abort')).toHaveLength(1);
    stop.abort();
    await Promise.all(held);
    await client.get(Pods, web);
    expect(requests).toHaveLength(3);
  });

  it('sends nothing when the guard itself aborts', async () => {
    const { client, requests } = await loopback((response) => json(response, pod));
    const stop = new AbortController();
    const request = client.create(Pods, pod, { signal: stop.signal, guard: () => stop.abort() });
    await expect(request).rejects.toMatchObject({ code: 'ABORT_ERR', sent: false });
    expect(requests).toEqual([]);
  });

  it('rejects a maxInFlight that would let no request through', () => {
    expect(() => connect({ maxInFlight: 0 })).toThrow('maxInFlight must be at least 1, not 0');
  });
});

describe('401', () => {
  it('rereads the token file at once, but not for every refusal', async () => {
    const { write } = tempDir();
    let valid = 'old';
    const { client, requests } = await loopback(
      (response, _, { headers }) =>
        headers.authorization === `Bearer ${valid}`
          ? json(response, pod)
          : refuse(response, 401, 'Unauthorized'),
      { user: { tokenFile: write('token', 'old\n') } },
    );
    await client.get(Pods, web);
    write('token', (valid = 'new'));
    await client.get(Pods, web);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([
      'Bearer old',
      'Bearer old',
      'Bearer new',
    ]);
    valid = 'never';
    await expect(client.get(Pods, web)).rejects.toMatchObject({ status: 401 });
  });
});
