import { afterAll, describe, expect, test } from '@jest/globals';
import { crdsYaml } from '@muster/crd-schema';
import { Leases, Namespaces, Pods } from '@muster/kube-client';
import { eventually, freePort, run, startOperator, startWebhook } from '@muster/local-cluster';
import { Site } from '../shuffle/site.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import { scrape } from '../training/metrics.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';
import { expectWholeRun } from '../training/whole-run.fixture.ts';
import { Site as Servers } from '../webhook/site.fixture.ts';
import { ROOT, shell, startServer, variables } from './documented.fixture.ts';

const site = new Site({ crds: crdsYaml(), webhook: false, operator: false });

const FORMS = ['bundle', 'source'];

const started = [];
afterAll(() => Promise.all(started.map((server) => server.kill())));

const namespace = (name) => site.client.create(Namespaces, { metadata: { name } }).then(() => name);

const environment = (more = {}) => ({ ...variables(site.cluster, site.cluster.kubeconfig), ...more });

async function start(app, form, { env = {}, args = [] } = {}) {
  const ports = app === 'webhook-server' ? [await freePort()] : [];
  const launch = (options) =>
    app === 'webhook-server'
      ? startWebhook(site.cluster, { ...options, port: ports[0] })
      : startOperator(site.cluster, { ...options, app });
  const server = await startServer(launch, { app, form, args, ports, env: environment(env) });
  started.push(server);
  return server;
}

const muster = (form, args, env = {}) =>
  run([...shell('kubectl-muster', form), 'kubectl-muster', ...args], {
    env: environment({ KUBECONFIG: site.cluster.kubeconfig, ...env }),
  });

async function expectCleanStop(server) {
  expect(await server.stop()).toEqual({ code: 0, signal: null });
  expect(server.logs()).not.toMatch(/NotCapable|Requires \w+ access/);
  const lines = server.logs().trim().split('\n');
  expect(lines.filter((line) => !line.startsWith('{'))).toEqual([]);
}

describe('under Deno', () => {
  test.concurrent.each(FORMS)(
    'from the %s, the training operator runs a job and the plugin follows it',
    async (form) => {
      await namespace(form);
      const s = new Scenario(site.cluster, site.client, form, job('PyTorchJob', { Master: 1, Worker: 1 }));
      const operator = await start('training-operator', form, {
        args: ['--leader-elect', '--leader-election-id=lead'],
        env: { KUBEFLOW_NAMESPACE: form, MY_POD_NAMESPACE: form },
      });
      await operator.ready();
      await s.submit();

      await Promise.all([muster(form, ['wait', '-n', form, 'j']), expectWholeRun(s)]);
      expect(await muster(form, ['why', '-n', form, 'j'])).toContain('pytorchjob/j: Succeeded');
      expect((await s.find(Leases, 'lead')).spec.holderIdentity).toMatch(/^.+_[\da-f-]{36}$/);
      await eventually(async () =>
        expect((await scrape(operator))('training_operator_jobs_successful_total')).toBe(1),
      );
      await expectCleanStop(operator);
    },
  );

  test.concurrent.each(FORMS)('from the %s, the shuffle operator drains a server', async (form) => {
    const service = await site.namespace();
    const operator = await start('rss-operator', form, {
      args: [`--namespace=${service.namespace}`],
      env: { POD_NAMESPACE: service.namespace },
    });
    await operator.ready();
    await site.running({ replicas: 1 }, {}, service);

    const server = service.server(0);
    await server.startApplication('spark');
    await service.annotate(0, { 'muster/drain': 'true' });
    await service.says(/1 application to finish/);
    await server.endApplication('spark');
    await service.settled();

    expect([service.gone, service.casualties]).toEqual([[0], []]);
    await expectCleanStop(operator);
  });
});

// One at a time and last, since a cluster has one registration.
test.each(FORMS)('under Deno, from the %s, the webhook keeps a running shuffle server', async (form) => {
  const servers = await Servers.open(site, await namespace(`webhook-${form}`));
  const pod = await servers.server();
  const webhook = await start('webhook-server', form);
  await webhook.ready();

  // The API server learns of a registration a moment after it is written.
  await eventually(() => expect(servers.evict(pod, undefined, true)).rejects.toThrow('may hold data'));
  await expect(site.client.delete(Pods, pod.metadata)).rejects.toThrow('may hold data');
  expect(await servers.marks(pod)).toEqual(['muster/drain']);
  expect((await scrape(webhook))('muster_webhook_verdicts_total', { allowed: 'false' })).toBeGreaterThan(0);

  await expectCleanStop(webhook);
  await site.cluster.kubectl([
    'delete',
    'validatingwebhookconfigurations,mutatingwebhookconfigurations',
    '--all',
  ]);
});

test('under Deno, a client that is closed at any moment leaves nothing to keep the process alive', async () => {
  const program = `${ROOT}test/control-plane/deno/impatient-client.fixture.ts`;
  const answers = await run(
    ['deno', 'run', '-A', '--conditions=muster-source', program, site.cluster.kubeconfig],
    {
      env: environment(),
    },
  );
  expect(Number(answers)).toBeGreaterThan(0);
});

test('a permission that is missing is named', async () => {
  await expect(muster('bundle', ['get'], { CREDENTIALS: '/nowhere' })).rejects.toThrow('--allow-read');
  await expect(muster('bundle', ['get'], { API_SERVER: '127.0.0.1:1' })).rejects.toThrow('--allow-net');
});
