import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, test } from '@jest/globals';
import { issueCertificate } from '@muster/admission-webhook';
import { eventually } from '@muster/local-cluster';
import { Balancer, servedOn } from './balancer.fixture.ts';
import { service, Services } from './manifests.fixture.ts';
import { WEBHOOK_NAMESPACE, Mutating, Secrets, WebhookEnv, TRAINING, Validating } from './env.fixture.ts';

const DAY_MS = 86_400_000;
const DENO = fileURLToPath(new URL('../../../node_modules/.bin/deno', import.meta.url));
const SECRET = { namespace: WEBHOOK_NAMESPACE, name: 'rss-webhook-certs' };

const env = new WebhookEnv();
afterEach(() => env.uninstall());

const encode = (text: string) => Buffer.from(text).toString('base64');
const decode = (text = '') => Buffer.from(text, 'base64').toString();
const fingerprint = (cert: string) => new X509Certificate(cert).fingerprint256;
const issue = (host: string, fromDay: number, toDay: number) =>
  issueCertificate({
    hosts: [host],
    notBefore: Date.now() + fromDay * DAY_MS,
    notAfter: Date.now() + toDay * DAY_MS,
  });

async function storedCertificate() {
  const { data = {} } = (await env.client.get(Secrets, SECRET)) ?? {};
  return { cert: decode(data['server.crt']), ca: decode(data['ca.crt']) };
}

async function store({ cert, key, ca }: Awaited<ReturnType<typeof issue>>) {
  const data = { 'server.crt': encode(cert), 'server.key': encode(key), 'ca.crt': encode(ca) };
  await env.client.create(Secrets, { metadata: SECRET, data });
}

/** Passes through the mutating and the validating hook. */
async function admit(): Promise<void> {
  const { metadata } = await env.client.create(Services, service('default'), { dryRun: true });
  expect(metadata.finalizers).toEqual(['WaitingShuffleServer']);
}

const registration = async () => [
  ...(await env.client.list(Validating)),
  ...(await env.client.list(Mutating)),
];

test('two replicas, on Node and Deno, start together and change their CA with no request failing', async () => {
  const balancer = new Balancer();
  const url = await balancer.listen();
  // One checks far less often, so that it still serves the old certificate when the other has moved on.
  const replicas = await Promise.all([
    env.startWebhook({ url, args: ['--check-period=2s'] }),
    env.startWebhook({ url, runtime: [DENO, 'run', '-A'] }),
  ]);
  balancer.ports = replicas.map(({ port }) => port);
  const allServe = async () => {
    const { cert, ca } = await storedCertificate();
    for (const { port } of replicas) expect(await servedOn(port, ca)).toBe(fingerprint(cert));
    return cert;
  };
  const first = await allServe();
  const logs = () => replicas.map((replica) => replica.logs()).join('');
  expect(logs().match(/Issued a certificate/g)).toHaveLength(1);

  const failures: unknown[] = [];
  let [requests, going] = [0, true];
  const traffic = (async () => {
    for (; going; requests++) {
      await admit().catch((error: unknown) => failures.push(error));
      balancer.closeConnections();
      await sleep(40);
    }
  })();
  try {
    await env.client.delete(Secrets, SECRET);
    await eventually(async () => expect(await allServe()).not.toBe(first));
    const seen = requests;
    await eventually(() => expect(requests).toBeGreaterThan(seen + 5));
  } finally {
    going = false;
    await traffic;
    balancer.close();
  }
  expect(failures).toEqual([]);
  // Three configurations, each written once at the start and once for the new CA.
  expect(logs().match(/Registered with the API server/g)).toHaveLength(6);
  expect(await Promise.all(replicas.map((replica) => replica.stop()))).toMatchObject([
    { code: 0 },
    { code: 0 },
  ]);
});

test("the Go webhook's Secret and registration are taken over", async () => {
  const theirs = await issue('127.0.0.1', -1, 3650);
  await store(theirs);
  const entry = { name: 'webhook.for.rss', admissionReviewVersions: ['v1'], sideEffects: 'None' };
  const metadata = { name: 'rss-webhook', labels: { team: 'spark' } };
  const clientConfig = { service: { namespace: WEBHOOK_NAMESPACE, name: 'rss-webhook' } };
  await env.client.create(Validating, { metadata, webhooks: [{ ...entry, clientConfig }] });

  const { port } = await env.startWebhook();
  expect(await servedOn(port, theirs.ca)).toBe(fingerprint(theirs.cert));
  await admit();
  expect(await env.client.get(Validating, metadata)).toMatchObject({
    metadata,
    webhooks: [{ sideEffects: 'NoneOnDryRun' }, { sideEffects: 'NoneOnDryRun' }, entry].map(
      ({ sideEffects }) => ({
        sideEffects,
        failurePolicy: 'Fail',
        admissionReviewVersions: ['v1', 'v1beta1'],
      }),
    ),
  });
});

test('an expired certificate in the Secret is replaced', async () => {
  const expired = await issue('127.0.0.1', -30, -1);
  await store(expired);
  await env.startWebhook();
  await admit();
  expect((await storedCertificate()).ca).not.toContain(expired.ca);
});

test('files are reloaded, and an injected caBundle is left alone', async () => {
  const [first, second] = [await issue('127.0.0.1', -1, 30), await issue('127.0.0.1', -1, 60)];
  const file = (name: string) => join(env.cluster.directory, name);
  const write = (files: Record<string, string>) =>
    Object.entries(files).forEach(([name, text]) => writeFileSync(file(name), text));
  write(first);
  const args = [
    `--server-cert-file=${file('cert')}`,
    `--server-private-key-file=${file('key')}`,
    `--ca-cert-file=${file('ca')}`,
  ];
  const webhook = await env.startWebhook({ args, rbac: { secret: false } });
  await admit();

  const injected = encode(second.ca);
  const annotations = { 'cert-manager.io/inject-ca-from': `${WEBHOOK_NAMESPACE}/webhook` };
  const training = await env.client.get(Validating, { name: TRAINING });
  const webhooks = training?.webhooks?.map((each) => ({
    ...each,
    clientConfig: { ...each.clientConfig, caBundle: injected },
  }));
  const edited = await env.client.replace(Validating, {
    metadata: { ...training?.metadata, annotations: { ...training?.metadata.annotations, ...annotations } },
    webhooks,
  });

  write({ cert: second.cert });
  await eventually(() => expect(webhook.logs()).toContain('must be a certificate and its key'));
  expect(await servedOn(webhook.port, first.ca)).toBe(fingerprint(first.cert));
  write(second);
  await eventually(async () =>
    expect(await servedOn(webhook.port, second.ca)).toBe(fingerprint(second.cert)),
  );
  await admit();

  const bundles = (await registration()).map(({ webhooks }) => decode(webhooks?.[0]?.clientConfig.caBundle));
  expect(bundles).toEqual([second.ca + first.ca, second.ca, second.ca + first.ca]);
  expect((await env.client.get(Validating, { name: TRAINING }))?.metadata.generation).toBe(
    edited.metadata.generation,
  );
  expect(await env.client.list(Secrets)).toEqual([]);
});
