import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, connect as dial, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterEach, describe, expect, it } from '@jest/globals';
import {
  ConfigMaps,
  connect,
  type ConnectOptions,
  defineResource,
  type KubeClient,
  type KubeObject,
} from '@muster/kube-client';
import { parse } from 'yaml';
import { useCluster } from './clusters/use-cluster.fixture.ts';
import { until } from './until.fixture.ts';

type Review = KubeObject & { status?: { userInfo: { username: string } } };
const Reviews = defineResource<Review>(
  'authentication.k8s.io/v1',
  'SelfSubjectReview',
  'selfsubjectreviews',
  'Cluster',
);
const whoAmI = async (client: KubeClient) => (await client.create(Reviews, {})).status?.userInfo.username;

const env = useCluster();
const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

const read = (kubeconfig: string) => parse(readFileSync(kubeconfig, 'utf8'));
const decode = (base64: string) => Buffer.from(base64, 'base64').toString();
const apiPort = () => Number(new URL(env.cluster.server).port);

function write(name: string, content: string) {
  writeFileSync(join(env.cluster.directory, name), content);
  return join(env.cluster.directory, name);
}

function open(options: ConnectOptions) {
  const client = connect(options);
  cleanUps.push(client.close);
  return client;
}

/** A client on the administrator's kubeconfig, with changes to its cluster or with another user. */
function edited(changes: { cluster?: object; user?: object }, options: ConnectOptions = {}) {
  const config = read(env.cluster.kubeconfig);
  Object.assign(config.clusters[0].cluster, changes.cluster);
  config.users[0].user = changes.user ?? config.users[0].user;
  return open({ ...options, kubeconfig: write('edited.json', JSON.stringify(config)) });
}

async function tokenOf(account: string) {
  await env.cluster.kubectl(['create', 'serviceaccount', account]);
  return (await env.cluster.kubectl(['create', 'token', account])).trim();
}

describe('the authenticated user', () => {
  it('is the subject of a client certificate, or whom it impersonates', async () => {
    expect(await whoAmI(open({ kubeconfig: await env.cluster.kubeconfigFor('alice') }))).toBe('alice');
    expect(await whoAmI(edited({ user: { ...read(env.cluster.kubeconfig).users[0].user, as: 'bob' } }))).toBe(
      'bob',
    );
  });

  it("is the pod's service account in a pod", async () => {
    write('token', await tokenOf('pod'));
    write('ca.crt', decode(read(env.cluster.kubeconfig).clusters[0].cluster['certificate-authority-data']));
    const variables = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(apiPort()) };
    expect(await whoAmI(open({ env: variables, serviceAccountDir: env.cluster.directory }))).toBe(
      `system:serviceaccount:${env.namespace}:pod`,
    );
  });

  it('follows a token file once the old token is refused', async () => {
    const client = edited({ user: { tokenFile: write('rotating', 'no-longer-valid') } });
    const fresh = await tokenOf('rotated');
    // The guard runs after the old token has been read.
    const review = await client.create(Reviews, {}, { guard: () => write('rotating', fresh) });
    expect(review.status?.userInfo.username).toBe(`system:serviceaccount:${env.namespace}:rotated`);
  });

  describe('with an exec plugin', () => {
    const script = `const fs = require('fs'); const [, output, runs] = process.argv;
      fs.appendFileSync(runs, '.'); console.log(fs.readFileSync(output, 'utf8'));`;
    const setOutput = (status: object) => write('output.json', JSON.stringify({ status }));
    const withPlugin = (status: object) =>
      edited({
        user: {
          exec: { command: process.execPath, args: ['-e', script, setOutput(status), write('runs', '')] },
        },
      });

    it('runs it once for many requests', async () => {
      const client = withPlugin({ token: await tokenOf('plugin') });
      const names = await Promise.all(Array.from({ length: 10 }, () => whoAmI(client)));
      expect(new Set([...names, await whoAmI(client)])).toEqual(
        new Set([`system:serviceaccount:${env.namespace}:plugin`]),
      );
      expect(readFileSync(join(env.cluster.directory, 'runs'), 'utf8')).toBe('.');
    });

    it('leaves its kept-alive connections when the certificate rotates', async () => {
      const certificateOf = async (name: string) => {
        const { user } = read(await env.cluster.kubeconfigFor(name)).users[0];
        return {
          clientCertificateData: decode(user['client-certificate-data']),
          clientKeyData: decode(user['client-key-data']),
          expirationTimestamp: new Date().toISOString(),
        };
      };
      const client = withPlugin(await certificateOf('first'));
      expect(await whoAmI(client)).toBe('first');
      setOutput(await certificateOf('second'));
      await until(async () => (await whoAmI(client)) !== 'first');
      expect(await whoAmI(client)).toBe('second');
    });
  });
});

describe('verifying the API server', () => {
  const unrelatedCa = {
    'certificate-authority-data': Buffer.from(rootCertificates[0] ?? '').toString('base64'),
  };

  it('sends nothing to a server with the wrong CA or name', async () => {
    await expect(whoAmI(edited({ cluster: unrelatedCa }))).rejects.toMatchObject({
      sent: false,
      message: expect.stringContaining('certificate'),
    });
    for (const name of ['other.test', '127.0.0.2']) {
      await expect(whoAmI(edited({ cluster: { 'tls-server-name': name } }))).rejects.toMatchObject({
        sent: false,
        code: 'ERR_TLS_CERT_ALTNAME_INVALID',
      });
    }
  });

  it('obeys tls-server-name and insecure-skip-tls-verify', async () => {
    for (const name of ['kubernetes', '127.0.0.1'])
      expect(await whoAmI(edited({ cluster: { 'tls-server-name': name } }))).toBe('admin');
    expect(await whoAmI(edited({ cluster: { ...unrelatedCa, 'insecure-skip-tls-verify': true } }))).toBe(
      'admin',
    );
  });
});

describe('connections', () => {
  /** Every relay leads to our API server, whatever address it is asked for. */
  function relay(socket: Socket) {
    const upstream = dial(apiPort(), '127.0.0.1');
    for (const end of [socket, upstream]) {
      end.on('error', () => undefined);
      cleanUps.push(() => end.destroy());
    }
    socket.pipe(upstream).pipe(socket);
  }

  async function listen(server: Server) {
    const seen = { address: '', connections: 0 };
    await once(server.on('connection', () => seen.connections++).listen(0, '127.0.0.1'), 'listening');
    cleanUps.push(() => server.close());
    seen.address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    return seen;
  }

  const httpProxy = (asked: string[]) =>
    createHttpServer().on('connect', ({ url, headers }, socket: Socket) => {
      asked.push(`${url} ${headers['proxy-authorization']}`);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      relay(socket);
    });

  async function sendTenRequests(client: KubeClient) {
    for (let i = 0; i < 10; i++) expect(await whoAmI(client)).toBe('admin');
  }

  it('are reused, and no more numerous than the requests in flight', async () => {
    const seen = await listen(createServer(relay));
    const client = edited({ cluster: { server: `https://${seen.address}` } }, { maxInFlight: 4 });
    await Promise.all(Array.from({ length: 60 }, () => whoAmI(client)));
    expect(seen.connections).toBe(4);
  });

  it('go through proxy-url in one tunnel, with its login', async () => {
    const asked: string[] = [];
    const { address } = await listen(httpProxy(asked));
    await sendTenRequests(edited({ cluster: { 'proxy-url': `http://a:b@${address}` } }));
    expect(asked).toEqual([`127.0.0.1:${apiPort()} Basic YTpi`]);
  });

  it('go through HTTPS_PROXY, with lists compressed on the way', async () => {
    const asked: string[] = [];
    const server = httpProxy(asked);
    const tunnel = once(server, 'connection');
    const { address } = await listen(server);
    const data = { text: 'x'.repeat(500_000) };
    await edited({}).submit(ConfigMaps, { metadata: { namespace: env.namespace, name: 'large' }, data });
    const client = edited(
      { cluster: { server: 'https://api.invalid', 'tls-server-name': 'kubernetes' } },
      { env: { HTTPS_PROXY: address } },
    );
    await sendTenRequests(client);
    expect(await client.list(ConfigMaps, { namespace: env.namespace })).toMatchObject([{ data }]);
    expect(asked).toEqual(['api.invalid:443 undefined']);
    expect(((await tunnel)[0] as Socket).bytesWritten).toBeLessThan(100_000);
  });

  it('go through a SOCKS proxy in one tunnel', async () => {
    const seen = await listen(
      createServer(async (socket) => {
        for (const reply of [
          [5, 0],
          [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
        ]) {
          await once(socket, 'data');
          socket.write(Buffer.from(reply));
        }
        relay(socket);
      }),
    );
    await sendTenRequests(edited({ cluster: { 'proxy-url': `socks5://${seen.address}` } }));
    expect(seen.connections).toBe(1);
  });

  it('time out on a proxy that never answers', async () => {
    const { address } = await listen(createServer((socket) => cleanUps.push(() => socket.destroy())));
    const client = edited({ cluster: { 'proxy-url': `http://${address}` } }, { timeoutMs: 200 });
    await expect(whoAmI(client)).rejects.toMatchObject({ code: 'ETIMEDOUT', sent: false });
  });
});
