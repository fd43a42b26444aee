// The client reaches the servers that kubectl reaches, and no others, under Node and under Deno.
import http from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { ConfigMaps, connect } from '@muster/kube-client';
import { findProgram, run } from '@muster/local-cluster';
import { build } from 'esbuild';
import { certificate } from './kube-client-certificates.fixture.ts';
import {
  base64,
  directory,
  echoIdentity,
  kubeconfigOf,
  listen,
  LOG_BYTES,
  startConnectProxy,
  startSilentServer,
  startSocksProxy,
  startTlsServer,
  write,
} from './kube-client-servers.fixture.ts';

const hosts = ['127.0.0.1', 'api.test', '192.0.2.1'];
const root = await certificate('root', { isCa: true });
const intermediate = await certificate('intermediate', { issuer: root, isCa: true });
const sibling = await certificate('sibling', { issuer: root, isCa: true });
const leaf = await certificate('api', { issuer: intermediate, hosts });
const alice = await certificate('alice', { issuer: root });
/** Stands for a CA in the system's trust store. Each program is told of it in its own way. */
const companyRoot = await certificate('company', { isCa: true });
const companyLeaf = await certificate('proxy', { issuer: companyRoot, hosts });
const companyRootFile = write('company.crt', companyRoot.cert);

const server = await startTlsServer(leaf, intermediate);
const companyServer = await startTlsServer(companyLeaf);
const plainServer = `http://${await listen(http.createServer(echoIdentity))}`;
const httpProxy = `http://${await startConnectProxy(server)}`;
const httpsProxy = `https://${await startConnectProxy(server, companyLeaf)}`;
const socksProxy = `socks5://${await startSocksProxy(server)}`;
const silent = await startSilentServer();

const ca = ({ cert }) => ({ 'certificate-authority-data': base64(cert) });
const trusted = { server, ...ca(root) };
const serverWith = async (name, options) => startTlsServer(await certificate(name, options));

const REACHED = {
  'a root CA': trusted,
  'an intermediate CA': { server, ...ca(intermediate) },
  'an intermediate CA that the server does not send': {
    server: await startTlsServer(leaf),
    ...ca(intermediate),
  },
  "no CA, and a root in the system's store": { server: companyServer },
  'insecure-skip-tls-verify': { server, 'insecure-skip-tls-verify': true },
  'a host name as tls-server-name': { ...trusted, 'tls-server-name': 'api.test' },
  'an address as tls-server-name': { ...trusted, 'tls-server-name': '192.0.2.1' },
  'plain HTTP': { server: plainServer },
  'plain HTTP through a proxy': {
    server: plainServer,
    'proxy-url': `socks5://${await startSocksProxy(plainServer)}`,
  },
  'an HTTP proxy': { ...trusted, 'proxy-url': httpProxy },
  'an HTTP proxy that resolves the name': { ...trusted, server: 'https://api.test', 'proxy-url': httpProxy },
  'a SOCKS proxy': { ...trusted, 'proxy-url': socksProxy },
  'a SOCKS proxy that resolves the name': { ...trusted, server: 'https://api.test', 'proxy-url': socksProxy },
  'an HTTPS proxy': { server, ...ca({ cert: root.cert + companyRoot.cert }), 'proxy-url': httpsProxy },
};

const REFUSED = {
  'another intermediate CA under the same root': { server, ...ca(sibling) },
  'a server that the root of the intermediate CA signed': {
    server: await serverWith('api', { issuer: root, hosts }),
    ...ca(intermediate),
  },
  "a CA, and a server that only the system's store trusts": { server: companyServer, ...ca(root) },
  'no CA': { server },
  'an expired certificate': {
    ...trusted,
    server: await serverWith('api', { issuer: root, hosts, isExpired: true }),
  },
  'a name that is only in the common name': {
    ...trusted,
    server: await serverWith('api.test', { issuer: root }),
    'tls-server-name': 'api.test',
  },
  'a wrong host name as tls-server-name': { ...trusted, 'tls-server-name': 'other.test' },
  'a wrong address as tls-server-name': { ...trusted, 'tls-server-name': '192.0.2.2' },
  "a certificate for the proxy's address only": {
    ...trusted,
    server: 'https://192.0.2.2',
    'proxy-url': httpProxy,
  },
  'a proxy that responds with 404': {
    ...trusted,
    'proxy-url': `http://${await startConnectProxy(server, undefined, 404)}`,
  },
};

const SILENT = {
  'a silent server': { ...trusted, server: `https://${silent}` },
  'a silent HTTP proxy': { ...trusted, 'proxy-url': `http://${silent}` },
  'a silent HTTPS proxy': { ...trusted, 'proxy-url': `https://${silent}` },
  'a silent server behind a proxy': {
    ...trusted,
    'proxy-url': `http://${await startConnectProxy(`https://${silent}`)}`,
  },
};

/** A create with a generated name must not be sent twice. These serve the GET, and fail the create that follows it. */
const creates = { resets: 0, stalls: 0 };
const failingCreates = async (kind) => {
  const failing = http.createServer((request, response) => {
    if (request.method === 'GET') return echoIdentity(request, response);
    creates[kind]++;
    if (kind === 'resets') response.destroy();
  });
  return { server: `http://${await listen(failing)}` };
};
const UNANSWERED = { resets: await failingCreates('resets'), stalls: await failingCreates('stalls') };

const user = {
  'client-certificate-data': base64(alice.cert),
  'client-key-data': base64(alice.key),
  as: 'zoë',
};
const kubeconfigs = new Map(
  Object.entries({ ...REACHED, ...REFUSED, ...UNANSWERED, ...SILENT }).map(([name, cluster]) => [
    name,
    write(name.replace(/\W/g, '-'), kubeconfigOf(cluster, user)),
  ]),
);

describe('kubectl, as the control', () => {
  let kubectl;
  beforeAll(async () => void (kubectl = await findProgram('kubectl')));
  const get = (name) =>
    run([kubectl, `--kubeconfig=${kubeconfigs.get(name)}`, 'get', '--raw=/echo'], {
      env: { SSL_CERT_FILE: companyRootFile },
    });

  it.each(Object.keys(REACHED))('connects with %s', async (name) => {
    expect(await get(name)).toContain('"data"');
  });

  it.each(Object.keys(REFUSED))('refuses %s', async (name) => {
    await expect(get(name)).rejects.toThrow(/x509|Not Found/);
  });
});

const program = join(directory, 'program.mjs');
beforeAll(() =>
  build({
    entryPoints: [fileURLToPath(new URL('kube-client-program.fixture.ts', import.meta.url))],
    outfile: program,
    bundle: true,
    platform: 'node',
    format: 'esm',
    conditions: ['muster-source'],
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
  }),
);

const DENO_PERMISSIONS = ['--no-prompt', '--ignore-env', '--allow-read', '--allow-net'];

describe.each([
  ['Node', [process.execPath]],
  [
    'Deno',
    [fileURLToPath(new URL('../../node_modules/deno/deno', import.meta.url)), 'run', ...DENO_PERMISSIONS],
  ],
])('the client under %s', (_, runtime) => {
  let outcomes;
  // This waits for the program to exit, so it also shows that no abandoned connection keeps it alive.
  beforeAll(async () => {
    Object.assign(creates, { resets: 0, stalls: 0 });
    const env = {
      NODE_EXTRA_CA_CERTS: companyRootFile,
      DENO_DIR: join(directory, 'deno'),
      DENO_NO_UPDATE_CHECK: '1',
    };
    const printed = JSON.parse(await run([...runtime, program, ...kubeconfigs.values()], { env }));
    outcomes = new Map([...kubeconfigs.keys()].map((name, i) => [name, printed[i]]));
  });

  it.each(Object.keys(REACHED))('connects with %s', (name) => {
    const data = name.startsWith('plain HTTP') ? {} : { certificate: 'alice', 'impersonate-user': 'zoë' };
    expect(outcomes.get(name)).toMatchObject({ data, logBytes: LOG_BYTES });
  });

  it.each(Object.keys(REFUSED))('refuses %s, and knows that nothing was sent', (name) => {
    const message = expect.stringMatching(/certificate|the proxy responded with 404/i);
    expect(outcomes.get(name)).toMatchObject({ error: { name: 'TransportError', sent: false, message } });
  });

  it.each(Object.keys(SILENT))('times out on %s', (name) => {
    expect(outcomes.get(name)).toMatchObject({ error: { code: 'ETIMEDOUT', sent: false } });
  });

  it('does not repeat a create that a reused connection lost, or that timed out', () => {
    expect(outcomes.get('resets')).toMatchObject({ error: { code: 'ECONNRESET', sent: true } });
    expect(outcomes.get('stalls')).toMatchObject({ error: { code: 'ETIMEDOUT', sent: true } });
    expect(creates).toEqual({ resets: 1, stalls: 1 });
  });

  it('names the settings that help when the CA is unknown', () => {
    expect(outcomes.get('no CA').error.message).toMatch(/certificate-authority.*NODE_EXTRA_CA_CERTS/);
  });
});

it("trusts an intermediate CA in a pod's service account", async () => {
  write('pod/ca.crt', intermediate.cert);
  write('pod/token', 'pod-token\n');
  const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(server).port };
  const client = connect({ env, serviceAccountDir: join(directory, 'pod') });
  const echo = await client.get(ConfigMaps, { namespace: 'default', name: 'echo' }).finally(client.close);
  expect(echo.data).toEqual({ authorization: 'Bearer pod-token' });
});
