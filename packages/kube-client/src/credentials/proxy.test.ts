import { expect, it } from '@jest/globals';
import type { Env } from './types.ts';
import { proxyFor } from './proxy.ts';

function choose(server: string, env: Env, proxyUrl?: string) {
  const cluster = { name: '', server, skipTLSVerify: false, proxyUrl };
  const profile = {
    cluster,
    user: { name: '' },
    namespace: undefined,
    extraFields: {},
    clusterOrigin: '',
    userOrigin: '',
  };
  return proxyFor(new URL(server), profile, env)?.href;
}

it.each([
  ['api.corp.test', '', true],
  ['api.corp.test', '*', false],
  ['api.corp.test', 'other.test, CORP.test', false],
  ['api.corp.test', '*.corp.test', false],
  ['corp.test', '.corp.test', true],
  ['notcorp.test', 'corp.test', true],
  ['corp.test', 'corp.test:443', false],
  ['corp.test:6443', 'corp.test:443', true],
  ['192.0.2.1', '192.0.2.0/24', false],
  ['192.0.2.1', '192.0.2.128/25,2.1,192.0.2.0/99', true],
  ['[2001:db8::1]', '2001:db8::/32', false],
  ['[2001:db8::1]', '[2001:db8:0::1]:443', false],
  ['127.0.0.1', '', false],
])('%s with NO_PROXY=%j is proxied: %s', (host, NO_PROXY, proxied) => {
  const proxy = choose(`https://${host}`, { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy).toBe(proxied ? 'http://proxy.test:3128/' : undefined);
});

it('prefers proxy-url, whatever NO_PROXY says', () => {
  const env = { https_proxy: 'http://env.test', no_proxy: '*' };
  expect(choose('https://api.test', env, 'http://own.test')).toBe('http://own.test/');
});

it('refuses a bad proxy without quoting its password', () => {
  expect(() => choose('https://api.test', { https_proxy: 'ftp://me:hunter2@x.test' })).toThrow(
    /^HTTPS_PROXY is not a proxy URL(?!.*hunter2)/,
  );
});
