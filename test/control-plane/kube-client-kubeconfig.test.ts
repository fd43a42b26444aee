// The client uses client-node's KubeConfig, and has code of its own only where KubeConfig differs from kubectl.
// Each case goes to a server that echoes the caller's identity, through kubectl, the client and plain KubeConfig.
// If a new version of KubeConfig agrees with kubectl, its case fails here, and our code for it can be removed.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { delimiter } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeAll, describe, expect, it } from '@jest/globals';
// eslint-disable-next-line no-restricted-imports -- This file compares the library with @muster/kube-client.
import { KubeConfig } from '@kubernetes/client-node';
import { ConfigMaps, connect } from '@muster/kube-client';
import { appCommand, findProgram, run } from '@muster/local-cluster';
import { certificate } from './kube-client-certificates.fixture.ts';
import {
  base64,
  kubeconfigOf,
  listen,
  startConnectProxy,
  startTlsServer,
  write,
} from './kube-client-servers.fixture.ts';

const root = await certificate('root', { isCa: true });
const leaf = await certificate('api', { issuer: root, hosts: ['127.0.0.1', 'api.invalid'] });
const alice = await certificate('alice', { issuer: root });
const cluster = { server: await startTlsServer(leaf), 'certificate-authority-data': base64(root.cert) };
const withUser = (user) => kubeconfigOf(cluster, user);

let kubectl;
beforeAll(async () => void (kubectl = await findProgram('kubectl')));

let fileCount = 0;
const environmentOf = (...kubeconfigs) => ({
  PATH: process.env.PATH,
  KUBECONFIG: kubeconfigs.map((content) => write(`config-${fileCount++}`, content)).join(delimiter),
});

async function seenFromKubectl(env) {
  return JSON.parse(await run([kubectl, 'get', '--raw=/echo'], { env })).data;
}

async function seenFromClient(env) {
  const client = connect({ env });
  return (await client.get(ConfigMaps, { namespace: 'default', name: 'echo' }).finally(client.close)).data;
}

async function seenFromKubeConfig({ KUBECONFIG }) {
  const config = new KubeConfig();
  for (const file of KUBECONFIG.split(delimiter)) {
    const next = new KubeConfig();
    next.loadFromFile(file);
    config.mergeConfig(next);
  }
  const options = {};
  await config.applyToHTTPSOptions(options);
  const [response] = await once(https.get(`${cluster.server}/echo`, options), 'response');
  return (await json(response)).data;
}

const idToken = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.x`;
const oidc = (config) => ({
  'auth-provider': {
    name: 'oidc',
    config: { 'client-id': 'id', 'idp-issuer-url': cluster.server, ...config },
  },
});

const EXEC_VERSION = 'client.authentication.k8s.io/v1';
/** An exec plugin that runs `script`, and gives what that leaves in `$token`. */
function plugin(name, script, more = {}) {
  const credential = `{"apiVersion":"${EXEC_VERSION}","kind":"ExecCredential","status":{"token":"%s"}}`;
  const command = write(name, `#!/bin/sh\n${script}\nprintf '${credential}' "$token"\n`, 0o755);
  return { exec: { apiVersion: EXEC_VERSION, interactiveMode: 'IfAvailable', command, ...more } };
}

write('token', 'from-file\n');
write('alice.crt', alice.cert);
write('alice.key', alice.key);

it.each([
  ['a token', { token: 't' }],
  ['a password', { username: 'a', password: 'b' }],
  [
    'certificate files beside the kubeconfig',
    { 'client-certificate': 'alice.crt', 'client-key': 'alice.key' },
  ],
  ['a user to impersonate', { token: 't', as: 'bob' }],
  ['an OIDC token', oidc({ 'id-token': idToken(99_999_999_999), 'refresh-token': 'r' })],
])('all three agree on %s', async (_, user) => {
  const env = environmentOf(withUser(user));
  const expected = await seenFromKubectl(env);
  expect(expected).not.toEqual({});
  expect([await seenFromClient(env), await seenFromKubeConfig(env)]).toEqual([expected, expected]);
});

describe('the client agrees with kubectl, and KubeConfig does not, on', () => {
  const yaml = Object.entries(withUser({ token: 't' }))
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('');
  const extra = { 'example.com/team (a)': ['x', 'y'], scopes: ['z'] };

  it.each([
    ['tokenFile', [withUser({ tokenFile: 'token' })]],
    ['tokenFile beside a token', [withUser({ tokenFile: 'token', token: 'stale' })]],
    ['as-groups', [withUser({ token: 't', as: 'bob', 'as-groups': ['dev', 'ops'] })]],
    ['as-uid', [withUser({ token: 't', as: 'bob', 'as-uid': '7' })]],
    ['as-user-extra', [withUser({ token: 't', as: 'bob', 'as-user-extra': extra })]],
    ['a name to impersonate that is not ASCII', [withUser({ token: 't', as: 'zoë' })]],
    ['two files that define the same user', [withUser({ token: 'first' }), withUser({ token: 'second' })]],
    ['a file in UTF-16', [Buffer.from(`\ufeff${yaml}`, 'utf16le')]],
    ['a repeated key', [`${yaml}kind: Config\n`]],
    ['an exec plugin beside the kubeconfig', [withUser(plugin('near', 'token=t', { command: './near' }))]],
    [
      'an exec plugin that reads KUBERNETES_EXEC_INFO',
      [withUser(plugin('asks', 'token=${KUBERNETES_EXEC_INFO:+set}'))],
    ],
    ['a broken exec plugin beside a token', [withUser({ token: 't', ...plugin('broken', 'exit 1') })]],
  ])('%s', async (_, kubeconfigs) => {
    const env = environmentOf(...kubeconfigs);
    const expected = await seenFromKubectl(env);
    expect(await seenFromClient(env)).toEqual(expected);
    expect(await seenFromKubeConfig(env).catch(String)).not.toEqual(expected);
  });

  it('HTTPS_PROXY', async () => {
    const env = {
      ...environmentOf(kubeconfigOf({ ...cluster, server: 'https://api.invalid' })),
      HTTPS_PROXY: `http://${await startConnectProxy(cluster.server)}`,
    };
    expect(await seenFromClient(env)).toEqual(await seenFromKubectl(env));
    const config = new KubeConfig();
    config.loadFromFile(env.KUBECONFIG);
    const options = {};
    const before = process.env;
    process.env = { ...before, ...env };
    await config.applyToHTTPSOptions(options).finally(() => (process.env = before));
    expect(options.agent.constructor).toBe(https.Agent);
  });
});

it('an exec plugin gets the same KUBERNETES_EXEC_INFO as from kubectl', async () => {
  const file = write('exec-info', '');
  const user = plugin('records', `printf %s "$KUBERNETES_EXEC_INFO" > '${file}'; token=t`, {
    provideClusterInfo: true,
  });
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'ml' } }];
  const env = environmentOf(
    kubeconfigOf(
      { ...cluster, extensions, 'tls-server-name': 'api.invalid', 'disable-compression': true },
      user,
    ),
  );
  const infoFrom = (send) => send(env).then(() => JSON.parse(readFileSync(file, 'utf8')));
  const expected = await infoFrom(seenFromKubectl);
  expect(expected.spec.cluster.config).toEqual({ audience: 'ml' });
  expect(await infoFrom(seenFromClient)).toEqual(expected);
});

it("kubectl-muster shows an exec plugin's prompt, except while it completes a word", async () => {
  const env = environmentOf(withUser(plugin('prompts', 'echo "Enter the code ABCD" >&2; token=t')));
  const output = (...args) =>
    run(['/bin/sh', '-c', '"$@" 2>&1; true', 'sh', ...appCommand('kubectl-muster'), ...args], { env });
  expect(await output('get')).toContain('Enter the code ABCD');
  expect(await output('__complete', 'why', '')).not.toContain('ABCD');
});

it('an expired OIDC token is left to kubectl, which saves the rotated refresh token', async () => {
  const fresh = idToken(99_999_999_999);
  let refreshes = 0;
  const issuer = https.createServer({ cert: leaf.cert, key: leaf.key }, (request, response) => {
    response.setHeader('content-type', 'application/json');
    if (request.method === 'GET') return response.end(JSON.stringify({ token_endpoint: `${url}/token` }));
    refreshes++;
    response.end(JSON.stringify({ access_token: 'a', id_token: fresh, refresh_token: 'rotated' }));
  });
  const url = `https://${await listen(issuer)}`;
  const user = oidc({
    'idp-issuer-url': url,
    'idp-certificate-authority-data': base64(root.cert),
    'id-token': idToken(1),
    'refresh-token': 'first',
  });
  const env = environmentOf(withUser(user));

  await expect(seenFromClient(env)).rejects.toThrow('its OIDC id-token has expired; run any kubectl command');
  expect(refreshes).toBe(0);
  await seenFromKubectl(env);
  expect(readFileSync(env.KUBECONFIG, 'utf8')).toContain('refresh-token: rotated');
  expect(await seenFromClient(env)).toEqual({ authorization: `Bearer ${fresh}` });
});

it.each([
  [false, 'gzip'],
  [true, undefined],
])(
  'with disable-compression %s, a list through a proxy accepts the encoding %s',
  async (disabled, expected) => {
    let accepted;
    const lists = https.createServer({ cert: leaf.cert, key: leaf.key }, (request, response) => {
      accepted = request.headers['accept-encoding'];
      response.end('{"metadata":{},"items":[]}');
    });
    const server = `https://${await listen(lists)}`;
    const proxy = `http://${await startConnectProxy(server)}`;
    const client = connect({
      env: environmentOf(
        kubeconfigOf({ ...cluster, server, 'proxy-url': proxy, 'disable-compression': disabled }),
      ),
    });
    await client.list(ConfigMaps).finally(client.close);
    expect(accepted).toBe(expected);
  },
);
