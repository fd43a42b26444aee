import { gzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import { Leases, Namespaces, Pods } from './index.ts';
import { json, loopback, pod, refuse, web } from './loopback.fixture.ts';

describe('paths', () => {
  it('keeps the path prefix of the server, and escapes names', async () => {
    const { client, requests } = await loopback((response) => json(response, pod), { prefix: '/k8s/c-1/' });
    await client.get(Leases, { namespace: 'shop', name: 'a b?c#d' });
    await client.get(Namespaces, { namespace: 'ignored', name: 'shop' });
    expect(requests.map(({ url }) => url)).toEqual([
      '/k8s/c-1/apis/coordination.k8s.io/v1/namespaces/shop/leases/a%20b%3Fc%23d',
      '/k8s/c-1/api/v1/namespaces/shop',
    ]);
  });

  it.each(['', '.', '..', 'a/b', '../secrets', '%2e%2e', '\ud800'])(
    'sends nothing for the name %j',
    async (bad) => {
      const { client, requests } = await loopback((response) => json(response, pod));
      const refused = { name: 'ApiError', status: 400 };
      await expect(client.delete(Pods, { namespace: 'shop', name: bad })).rejects.toMatchObject(refused);
      await expect(client.get(Pods, { namespace: bad, name: 'web' })).rejects.toMatchObject(refused);
      await expect(client.list(Pods, { namespace: bad })).rejects.toMatchObject(refused);
      await expect(client.replace(Pods, pod, { subresource: bad })).rejects.toMatchObject(refused);
      expect(requests).toEqual([]);
    },
  );

  it('asks for the namespace rather than guessing one', async () => {
    const { client } = await loopback((response) => json(response, pod));
    await expect(client.create(Pods, { metadata: { name: 'web' } })).rejects.toThrow(
      'create pods web: the namespace is missing',
    );
  });
});

describe('responses', () => {
  it('keeps the status and reason of a refusal, and says what was asked', async () => {
    const { client } = await loopback((response) => refuse(response, 409, 'Conflict'));
    await expect(client.replace(Pods, pod, { subresource: 'status' })).rejects.toMatchObject({
      status: 409,
      reason: 'Conflict',
      message: 'replace pods/status shop/web: the server said no (409 Conflict)',
    });
  });

  it("cuts a load balancer's error page down to one short line", async () => {
    const { client } = await loopback((response) => response.writeHead(502).end('<p>\ndown\n'.repeat(999)));
    await expect(client.get(Pods, web)).rejects.toMatchObject({
      status: 502,
      message: expect.stringMatching(/^get pods shop\/web: .{1,200} \(502 Bad Gateway\)$/),
    });
  });

  it('follows no redirect', async () => {
    const { client, requests } = await loopback((response) =>
      response.writeHead(302, { location: '/x' }).end(),
    );
    await expect(client.get(Pods, web)).rejects.toMatchObject({ status: 302 });
    expect(requests).toHaveLength(1);
  });

  it.each(['<html>', 'null', '{}'])('takes the body %s for neither an object nor a list', async (body) => {
    const { client } = await loopback((response) => response.end(body));
    await expect(client.get(Pods, web)).rejects.toMatchObject({ code: 'EBADMSG' });
    await expect(client.list(Pods)).rejects.toMatchObject({ code: 'EBADMSG' });
    await expect(client.serves(Pods)).rejects.toMatchObject({ code: 'EBADMSG' });
  });

  it('passes on each warning', async () => {
    const warnings: string[] = [];
    const warning = ['299 - "unknown field \\"a\\", ignored"', '299 - "deprecated"'];
    const { client } = await loopback((response) => json(response, pod, 201, { warning }), {
      onWarning: (text) => warnings.push(text),
    });
    await client.create(Pods, pod);
    expect(warnings).toEqual(['unknown field "a", ignored', 'deprecated']);
  });
});

describe('lists', () => {
  it('unzips a page and gives its items their type', async () => {
    const body = gzipSync(JSON.stringify({ metadata: { resourceVersion: '9' }, items: [pod] }));
    const { client } = await loopback((response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(body),
    );
    expect(await client.list(Pods)).toEqual([{ ...pod, apiVersion: 'v1', kind: 'Pod' }]);
  });

  it('goes on past an empty page', async () => {
    const { client, requests } = await loopback((response, nth) =>
      json(
        response,
        nth === 1 ? { metadata: { continue: 'a+b' }, items: null } : { metadata: {}, items: [pod] },
      ),
    );
    expect(await client.list(Pods, { labelSelector: 'a in (b)' })).toHaveLength(1);
    expect(requests[1]?.url).toBe('/api/v1/pods?limit=500&labelSelector=a%20in%20(b)&continue=a%2Bb');
  });

  it('stops when a server gives the same page for ever', async () => {
    const { client } = await loopback((response) =>
      json(response, { metadata: { continue: 'x' }, items: [] }),
    );
    await expect(client.list(Pods)).rejects.toThrow('repeats the same page');
  });
});
