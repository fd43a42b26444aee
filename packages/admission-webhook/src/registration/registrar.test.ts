import { expect, test } from '@jest/globals';
import { ManualClock } from '@muster/controller-runtime';
import { podHooks } from '../pods/pod-hooks.ts';
import { silent } from '../review/request.fixture.ts';
import { ALLOWED } from '../review/verdict.ts';
import { type Configuration, hostOf, wantedFor } from './configuration.ts';
import { DEFERENCE_MS, Registrar, type RegistrarOptions } from './registrar.ts';

function cluster() {
  const api = { stored: undefined as Configuration | undefined, writes: 0, clock: new ManualClock() };
  const write = async (_: unknown, object: Configuration) => (api.writes++, (api.stored = object));
  const client = { get: async () => api.stored, create: write, replace: write } as RegistrarOptions['client'];
  const replica = (name: string) => {
    const wanted = wantedFor(
      podHooks(() => ALLOWED),
      { service: { namespace: 'home', name } },
      undefined,
    );
    const registrar = new Registrar({ client, wanted, ownsBundle: true, clock: api.clock, log: silent });
    return async (bundle?: string) =>
      (await registrar.read(new AbortController().signal)).bringUpToDate(bundle);
  };
  return { api, replica, entry: () => api.stored?.webhooks?.[0] };
}

test('equal replicas write once between them', async () => {
  const { api, replica, entry } = cluster();
  for (const check of [replica('a'), replica('a')]) await check('ca').then(() => check('ca'));
  expect(api.writes).toBe(1);
  expect(entry()?.clientConfig).toEqual({
    service: { namespace: 'home', name: 'a', path: '/validate/pod', port: 443 },
    caBundle: btoa('ca'),
  });
});

test('an older replica defers to a newer one, but still publishes a CA, and takes over if it is left', async () => {
  const { api, replica, entry } = cluster();
  const [older, newer] = [replica('a'), replica('b')];
  for (const check of [older, newer, older, newer, older]) await check('ca');
  expect(api.writes).toBe(2);
  await older('next');
  expect(entry()?.clientConfig).toMatchObject({ service: { name: 'b' }, caBundle: btoa('next') });
  await api.clock.advance(DEFERENCE_MS);
  await older('next');
  expect(entry()?.clientConfig.service?.name).toBe('a');
});

test("a cluster's own exemptions and an injected bundle survive a rewrite", async () => {
  const { api, replica, entry } = cluster();
  await replica('a')('injected');
  const namespaceSelector = { matchExpressions: [{ key: 'control-plane', operator: 'DoesNotExist' }] };
  api.stored = {
    ...api.stored,
    webhooks: api.stored?.webhooks?.map((each) => ({ ...each, namespaceSelector })),
  };
  await replica('b')();
  expect(entry()).toMatchObject({
    namespaceSelector,
    clientConfig: { service: { name: 'b' }, caBundle: btoa('injected') },
  });
});

test('the certificate is for the name under which the API server calls', () => {
  expect(hostOf({ service: { namespace: 'home', name: 'a' } })).toBe('a.home.svc');
  expect(hostOf({ url: 'https://[::1]:9/hooks' })).toBe('::1');
});
