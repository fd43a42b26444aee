import { afterAll, describe, expect, test } from '@jest/globals';
import { Leases, Pods } from '@muster/kube-client';
import { eventually, freePort, run, startOperator, startWebhook } from '@muster/local-cluster';
import { ShuffleEnv } from '../shuffle/env.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import { scrape } from '../training/metrics.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';
import { expectWholeRun } from '../training/whole-run.fixture.ts';
import { TrainJobEnv } from '../trainjob/env.fixture.ts';
import { WebhookEnv } from '../webhook/env.fixture.ts';
import { ServerPods } from '../webhook/server-pods.fixture.ts';
import { ROOT, shell, startServer, variables } from './documented.fixture.ts';

const env = new ShuffleEnv('shared');

const FORMS = ['bundle', 'source'];

const started = [];
afterAll(() => Promise.all(started.map((server) => server.kill())));

// DENO_DIR is the same on both control planes, so that Deno compiles each source file once.
const environment = (more = {}, cluster = env.cluster) => ({
  ...variables({ ...cluster, directory: env.cluster.directory }, cluster.kubeconfig),
  ...more,
});

async function start(app, form, { env: more = {}, args = [], cluster = env.cluster } = {}) {
  const ports = app === 'webhook-server' ? [await freePort()] : [];
  const launch = (options) =>
    app === 'webhook-server'
      ? startWebhook(cluster, { ...options, port: ports[0] })
      : startOperator(cluster, { ...options, app });
  const server = await startServer(launch, { app, form, args, ports, env: environment(more, cluster) });
  started.push(server);
  return server;
}

const muster = (form, args, more = {}) =>
  run([...shell('kubectl-muster', form), 'kubectl-muster', ...args], {
    env: environment({ KUBECONFIG: env.cluster.kubeconfig, ...more }),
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
      const namespace = await env.createNamespace();
      const s = new Scenario(env.cluster, env.client, namespace, job('PyTorchJob', { Master: 1, Worker: 1 }));
      const operator = await start('training-operator', form, {
        args: ['--leader-elect', '--leader-election-id=lead'],
        env: { KUBEFLOW_NAMESPACE: namespace, MY_POD_NAMESPACE: namespace },
      });
      await operator.ready();
      await s.submit();

      await Promise.all([muster(form, ['wait', '-n', namespace, 'j']), expectWholeRun(s)]);
      expect(await muster(form, ['why', '-n', namespace, 'j'])).toContain('pytorchjob/j: Succeeded');
      expect((await s.find(Leases, 'lead')).spec.holderIdentity).toMatch(/^.+_[\da-f-]{36}$/);
      await eventually(async () =>
        expect((await scrape(operator))('training_operator_jobs_successful_total')).toBe(1),
      );
      await expectCleanStop(operator);
    },
  );

  test.concurrent.each(FORMS)('from the %s, the shuffle operator drains a shuffle server', async (form) => {
    const service = await env.prepare();
    const operator = await start('rss-operator', form, {
      args: [`--namespace=${service.namespace}`],
      env: { POD_NAMESPACE: service.namespace },
    });
    await operator.ready();
    await env.running({ replicas: 1 }, {}, service);

    const server = service.server(0);
    await server.startApplication('spark');
    await service.annotate(0, { 'muster/drain': 'true' });
    await service.waitForReason(/1 application to finish/);
    await server.endApplication('spark');
    await service.waitUntilSettled();

    expect([service.deletedOrdinals, service.deletedWithData]).toEqual([[0], []]);
    await expectCleanStop(operator);
  });
});

describe('on a control plane that serves TrainJobs', () => {
  const env = new TrainJobEnv('with-operators');

  test('under Deno, the TrainJob operator runs a job', async () => {
    const args = [`--namespace=${env.namespace}`];
    const operator = await start('trainjob-operator', 'bundle', { args, cluster: env.cluster });
    await operator.ready();
    const job = await env.submit('j');
    for (const pod of await job.run('node-0-0', 'node-0-1')) await job.kubelet.exit(pod, 0);
    await job.until({ conditions: ['Complete=True AllJobsCompleted'] });
    await expectCleanStop(operator);
  });
});

// A webhook's registration affects every namespace.
describe('on a control plane that no other file is using', () => {
  const env = new WebhookEnv();

  test.each(FORMS)('under Deno, from the %s, the webhook keeps a running shuffle server', async (form) => {
    const servers = await ServerPods.open(env, await env.createNamespace());
    const pod = await servers.create();
    const webhook = await start('webhook-server', form, { cluster: env.cluster });
    await webhook.ready();

    // The API server learns of a registration a moment after it is written.
    await eventually(() => expect(servers.evict(pod, undefined, true)).rejects.toThrow('may hold data'));
    await expect(env.client.delete(Pods, pod.metadata)).rejects.toThrow('may hold data');
    expect(await servers.musterAnnotations(pod)).toEqual(['muster/drain']);
    expect((await scrape(webhook))('muster_webhook_verdicts_total', { allowed: 'false' })).toBeGreaterThan(0);

    await expectCleanStop(webhook);
    await env.uninstall();
  });
});

test('under Deno, a client that is closed at any moment leaves nothing to keep the process alive', async () => {
  const program = `${ROOT}test/control-plane/deno/closing-client.fixture.ts`;
  const responses = await run(
    ['deno', 'run', '-A', '--conditions=muster-source', program, env.cluster.kubeconfig],
    {
      env: environment(),
    },
  );
  expect(Number(responses)).toBeGreaterThan(0);
});

test('a permission that is missing is named', async () => {
  await expect(muster('bundle', ['get'], { CREDENTIALS: '/nowhere' })).rejects.toThrow('--allow-read');
  await expect(muster('bundle', ['get'], { API_SERVER: '127.0.0.1:1' })).rejects.toThrow('--allow-net');
});
