import { rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { describe, expect, it } from '@jest/globals';
import { ConfigError } from '../errors.ts';
import { kubeconfigOf, tempDir } from '../loopback.fixture.ts';
import { loadCredentials } from './load.ts';
import type { CredentialsOptions } from './types.ts';

const SECRET = 'hunter2';
const server = 'https://api.test';
const named = (name: string, user = {}) => kubeconfigOf({ server: `https://${name}.test` }, user, name);
const plugin = (script: string, more = {}) => ({
  exec: { command: process.execPath, args: ['-e', script, SECRET], ...more },
});
const identify = async (options: CredentialsOptions) => loadCredentials(options).identify();

describe('finding the cluster', () => {
  it('tries the explicit file, KUBECONFIG, the pod, then HOME', async () => {
    const { dir, write } = tempDir();
    write('.kube/config', named('home'));
    write('token', 'pod-token');
    write('ca.crt', rootCertificates[0] ?? '');
    write('namespace', 'pod-space\n');
    const home = { HOME: dir };
    const inPod = { ...home, KUBERNETES_SERVICE_HOST: '2001:db8::1', KUBERNETES_SERVICE_PORT: '6443' };
    const listed = { ...inPod, KUBECONFIG: write('listed', named('listed')) };
    const found = [
      { env: listed, kubeconfig: write('explicit', named('explicit')) },
      { env: listed },
      { env: inPod },
      { env: inPod, context: 'home' },
      { env: home },
    ].map((options) => loadCredentials({ ...options, serviceAccountDir: dir }));
    expect(found.map(({ server, namespace }) => `${server} ${namespace}`)).toEqual([
      'https://explicit.test explicit-space',
      'https://listed.test listed-space',
      'https://[2001:db8::1]:6443 pod-space',
      'https://home.test home-space',
      'https://home.test home-space',
    ]);
    write('token', 'rotated');
    expect((await found[2]?.identify())?.headers).toEqual({ authorization: 'Bearer rotated' });
  });

  it('reads a kubeconfig in UTF-16, as PowerShell saves it', () => {
    const kubeconfig = join(tempDir().dir, 'config');
    writeFileSync(kubeconfig, `\ufeff${JSON.stringify(named('wide'))}`, 'utf16le');
    expect(loadCredentials({ kubeconfig, env: {} }).server).toBe('https://wide.test');
  });

  it('merges a list with the first definition winning, and paths relative to their own file', async () => {
    const { dir, write } = tempDir();
    write('b/token', 'from-b');
    const first = write('a/config', { ...named('x'), users: [] });
    const second = write('b/config', kubeconfigOf({ server }, { tokenFile: 'token' }, 'x'));
    const KUBECONFIG = [join(dir, 'missing'), write('empty', ''), first, second, ''].join(delimiter);
    const credentials = loadCredentials({ env: { KUBECONFIG } });
    expect(credentials.server).toBe('https://x.test');
    expect((await credentials.identify()).headers).toEqual({ authorization: 'Bearer from-b' });
  });

  it("uses KubeConfig's service account paths when no other folder is given", () => {
    const dir = '/var/run/secrets/kubernetes.io/serviceaccount';
    // Without a port the token is not used, so this holds even when the test itself runs in a pod.
    const env = { KUBERNETES_SERVICE_HOST: 'api.test' };
    expect(() => loadCredentials({ env })).toThrow(`this pod has no token at ${dir}/token`);
  });

  it('never falls back on localhost', () => {
    const { dir } = tempDir();
    expect(() => loadCredentials({ env: { HOME: dir } })).toThrow(
      `no kubeconfig at ${dir}/.kube/config: pass`,
    );
    expect(() => loadCredentials({ env: { KUBECONFIG: join(dir, 'gone') } })).toThrow('gone does not exist');
    expect(() => loadCredentials({ env: {}, kubeconfig: dir })).toThrow('is a directory');
    const env = { KUBERNETES_SERVICE_HOST: 'api.test', KUBERNETES_SERVICE_PORT: '443' };
    expect(() => loadCredentials({ env, serviceAccountDir: dir })).toThrow('automountServiceAccountToken');
  });

  it('lists the contexts when the one asked for is unknown', () => {
    const kubeconfig = tempDir().write('config', named('prod'));
    expect(() => loadCredentials({ kubeconfig, context: 'prd', env: {} })).toThrow(
      `kubeconfig ${kubeconfig} has no context "prd": name one of "prod"`,
    );
  });
});

describe('users', () => {
  const jwt = `e30.${Buffer.from('{"exp":99999999999}').toString('base64url')}.x`;

  it.each<[object, object]>([
    [{ username: 'a', password: 'b' }, { authorization: 'Basic YTpi' }],
    [{ 'auth-provider': { name: 'oidc', config: { 'id-token': jwt } } }, { authorization: `Bearer ${jwt}` }],
    [
      { token: 't', as: 'bob', 'as-groups': ['dev'] },
      { authorization: 'Bearer t', 'impersonate-user': 'bob', 'impersonate-group': ['dev'] },
    ],
  ])('turns %j into headers', async (user, headers) => {
    const kubeconfig = tempDir().write('config', named('x', user));
    expect((await identify({ kubeconfig, env: {} })).headers).toEqual(headers);
  });

  it("replaces each of the kubeconfig's impersonation fields that is given", async () => {
    const kubeconfig = tempDir().write(
      'config',
      named('x', { as: 'bob', 'as-groups': ['dev'], 'as-uid': '1' }),
    );
    const headersFor = async (impersonate: CredentialsOptions['impersonate']) =>
      (await identify({ kubeconfig, env: {}, impersonate })).headers;
    expect(await headersFor({ groups: ['a', 'b'] })).toEqual({
      'impersonate-user': 'bob',
      'impersonate-group': ['a', 'b'],
      'impersonate-uid': '1',
    });
    expect(await headersFor({ user: 'zoë' })).toMatchObject({ 'impersonate-user': 'zo\xc3\xab' });
    await expect(headersFor({ user: 'a\nb' })).rejects.toThrow('control character');
  });

  it('uses an OIDC token from a kubeconfig that cannot be read again', async () => {
    const user = { 'auth-provider': { name: 'oidc', config: { 'id-token': jwt } } };
    const kubeconfig = tempDir().write('config', named('x', user));
    const credentials = loadCredentials({ kubeconfig, env: {} });
    rmSync(kubeconfig);
    expect((await credentials.identify()).headers).toEqual({ authorization: `Bearer ${jwt}` });
  });

  it('ignores an auth-provider that is left over beside a token', async () => {
    const user = { token: 'static', 'auth-provider': { name: 'azure', config: { 'expires-on': '1' } } };
    const kubeconfig = tempDir().write('config', named('x', user));
    expect((await identify({ kubeconfig, env: {} })).headers).toEqual({ authorization: 'Bearer static' });
  });

  it('keeps credentials off plain http beyond loopback', async () => {
    const kubeconfig = tempDir().write(
      'config',
      kubeconfigOf({ server: 'http://api.test' }, { token: SECRET }),
    );
    expect((await identify({ kubeconfig, env: {} })).headers).toEqual({});
  });

  it('gives a plugin our environment, its own, and the cluster', async () => {
    const script = `const { A, B, KUBERNETES_EXEC_INFO: info } = process.env;
      const token = [A, B, JSON.parse(info).spec.cluster.server].join();
      console.log(JSON.stringify({ status: { token, expirationTimestamp: '2100-01-01T00:00:00Z' } }))`;
    const user = plugin(script, { env: [{ name: 'B', value: 'own' }], provideClusterInfo: true });
    const kubeconfig = tempDir().write('config', named('x', user));
    expect(await identify({ kubeconfig, env: { A: 'ours', B: 'ours' } })).toMatchObject({
      headers: { authorization: 'Bearer ours,own,https://x.test' },
      expiresAt: Date.UTC(2100, 0),
    });
  });

  describe('with an expired OIDC id-token', () => {
    const expired = `e30.${Buffer.from('{"exp":1}').toString('base64url')}.x`;
    const oidc = (idToken?: string) => ({
      'auth-provider': { name: 'oidc', config: { 'id-token': idToken, 'refresh-token': SECRET } },
    });

    it.each([expired, undefined])(
      'says to run kubectl, then uses the token that kubectl saved',
      async (old) => {
        const { write } = tempDir();
        const credentials = loadCredentials({ kubeconfig: write('config', named('x', oidc(old))), env: {} });
        await expect(credentials.identify()).rejects.toThrow('has expired; run any kubectl command');
        write('config', named('x', oidc(jwt)));
        expect((await credentials.identify()).headers).toEqual({ authorization: `Bearer ${jwt}` });
      },
    );

    it("does not pick up another cluster's token", async () => {
      const { write } = tempDir();
      const credentials = loadCredentials({
        kubeconfig: write('config', named('x', oidc(expired))),
        env: {},
      });
      write('config', kubeconfigOf({ server: 'https://other.test' }, oidc(jwt), 'x'));
      await expect(credentials.identify()).rejects.toThrow('has expired');
    });
  });
});

it.each<[string, string | object]>([
  ['defines no context', ''],
  ['is not valid YAML: correct line', `users:\n- token: "${SECRET}\n  x: [`],
  ['is not laid out as a kubeconfig', SECRET],
  ['has no current-context', { ...named('x'), 'current-context': '' }],
  ['has no cluster "main" with a server', kubeconfigOf({})],
  ['has no user "x"', { ...named('x'), users: null }],
  ['the server is not a URL', kubeconfigOf({ server: `ftp://me:${SECRET}@x.test` })],
  ['ca.crt does not exist', kubeconfigOf({ server, 'certificate-authority': 'ca.crt' })],
  ['holds no PEM certificate', kubeconfigOf({ server, 'certificate-authority-data': SECRET })],
  ['me.crt does not exist', named('x', { 'client-certificate': 'me.crt' })],
  ['not a matching pair', named('x', { 'client-certificate-data': SECRET, 'client-key-data': SECRET })],
  ['not one line of ASCII', named('x', { token: `${SECRET}\n${SECRET}` })],
  ['auth-provider gave no token', named('x', { 'auth-provider': { name: 'odd', config: { key: SECRET } } })],
  ['cannot be started (ENOENT)', named('x', { exec: { command: './no-such-plugin' } })],
  [
    'its command: brew install it',
    named('x', { exec: { command: './gone', installHint: 'brew\ninstall it' } }),
  ],
  ['need a user name; set "as"', named('x', { 'as-uid': '7' })],
  ['as-groups is not a list', named('x', { as: 'bob', 'as-groups': 'dev' })],
  ['as-user-extra is not a map', named('x', { as: 'bob', 'as-user-extra': ['a'] })],
  ['as-user-extra.team is not a list', named('x', { as: 'bob', 'as-user-extra': { team: 'a' } })],
  ['correct its command, args and env', named('x', { exec: { args: SECRET } })],
  ['failed with exit code 3', named('x', plugin('console.error(process.argv); process.exit(3)'))],
  ['printed no ExecCredential', named('x', plugin('console.log(process.argv)'))],
])('says in one line, with the file and no secret: %s', async (problem, content) => {
  const kubeconfig = tempDir().write('config', content);
  const error = await identify({ kubeconfig, env: {} }).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  const { message } = error as ConfigError;
  expect(message).toContain(problem);
  expect(message).toContain(kubeconfig);
  expect(message).not.toMatch(new RegExp(`\n|${SECRET}`));
});
