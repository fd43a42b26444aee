import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { Leases, Pods } from '@muster/kube-client';
import { eventually, type Operator, startOperator } from '@muster/local-cluster';
import { job, workers } from './jobs.fixture.ts';
import { forceReconcile, scrape } from './metrics.fixture.ts';
import { envLines } from './expected-children.fixture.ts';
import { type FaultyProxy, refusal } from './proxy.fixture.ts';
import type { Scenario } from './scenario.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';
import { expectWholeRun } from './whole-run.fixture.ts';

const LEASE = '1ca428e5.training-operator.kubeflow.org';

const env = new TrainingEnv();

const probe = async ({ probeUrl }: Operator, path: string) => (await fetch(probeUrl + path)).ok;

describe('configuration', () => {
  test.concurrent(
    "takes the Go operator's flags in every spelling, and exits with 0 on SIGTERM",
    async () => {
      const s = await env.submit(job('PyTorchJob', { Master: 1, Worker: 1 }));
      const mpi = await s.submitAnother(job('MPIJob', { Launcher: 1 }, {}, 'mpi'));
      const other = await s.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'other'));
      const args = `-enable-scheme pytorchjob --enable-scheme=MPIJOB -controller-threads=2 -leader-elect=false
      --webhook-server-port 9443 -webhook-service-name=hook --webhook-secret-name=cert -zap-log-level=debug
      -pytorch-init-container-image busybox:1 --pytorch-init-container-max-tries=73 -mpi-kubectl-delivery-image=kubectl:1`;
      const operator = await env.startOperatorFor(s, { args: args.split(/\s+/) });

      expect((await s.find(Pods, 'j-worker-0')).spec?.initContainers).toMatchObject([
        { image: 'busybox:1', command: ['sh', '-c', expect.stringContaining('73')] },
      ]);
      expect((await mpi.find(Pods, 'mpi-launcher')).spec?.initContainers).toMatchObject([
        { image: 'kubectl:1' },
      ]);
      await forceReconcile(operator, s);
      expect(await operator.stop()).toMatchObject({ code: 0 });
      expect(operator.logs()).not.toContain('outlived the server');
      expect((await other.job()).status).toBeUndefined();
    },
  );

  test.concurrent.each(['--namespace', 'KUBEFLOW_NAMESPACE'])(
    'keeps to the namespace in %s',
    async (source) => {
      const outside = await env.submit(job('JAXJob', { Worker: 1 }));
      const s = await env.submit(job('JAXJob', { Worker: 1 }));
      const proxy = await env.proxy();
      const options =
        source === '--namespace'
          ? { args: [`--namespace=${s.namespace}`], env: { KUBEFLOW_NAMESPACE: outside.namespace } }
          : { env: { KUBEFLOW_NAMESPACE: s.namespace } };
      await env.startOperator(options, proxy.kubeconfig);

      await expectWholeRun(s);
      expect((await outside.job()).status).toBeUndefined();
      // Only discovery leaves it, and two watches that it can do without: on its own Namespace, and on the CRD of MPIJob,
      // for the version that is not installed. So a Role is enough.
      const isForOwnNamespace = ({ path, fieldSelector }) =>
        path === '/api/v1/namespaces' && fieldSelector === `metadata.name=${s.namespace}`;
      const beyond = proxy.requests
        .filter((request) => !isForOwnNamespace(request))
        .filter(({ fieldSelector }) => fieldSelector !== 'metadata.name=mpijobs.kubeflow.org')
        .map(({ path }) => path)
        .filter((path) => !path.includes(`/namespaces/${s.namespace}/`));
      expect(beyond.filter((path) => !/\/v\d(beta\d)?$/.test(path))).toEqual([]);
    },
  );

  test.concurrent('uses the init container template and the custom cluster domain', async () => {
    const file = join(env.cluster.directory, 'initContainer.yaml');
    writeFileSync(
      file,
      `- name: wait\n  image: {{.InitContainerImage}}\n  command: ['wait', '{{.MasterAddr}}', '{{.MaxTries}}']\n`,
    );
    const s = await env.submit(job('PyTorchJob', { Master: 1, Worker: 1 }));
    await s.submitAnother(job('TFJob', { Worker: 2 }, {}, 'tf'));
    await env.startOperatorFor(s, {
      args: [`--pytorch-init-container-template-file=${file}`],
      env: { CUSTOM_CLUSTER_DOMAIN: 'cluster.test' },
    });

    expect((await s.find(Pods, 'j-worker-0')).spec?.initContainers).toMatchObject([
      { name: 'wait', image: 'alpine:3.10', command: ['wait', 'j-master-0', '100'] },
    ]);
    const domain = `${s.namespace}.svc.cluster.test:2222`;
    expect(envLines((await s.find(Pods, 'tf-worker-1')).spec?.containers[0]?.env)).toEqual([
      `TF_CONFIG={"cluster":{"worker":["tf-worker-0.${domain}","tf-worker-1.${domain}"]},"task":{"type":"worker","index":1},"environment":"cloud"}`,
    ]);
  });

  test.concurrent(
    'sends no more than its burst when the rate limit refills too slowly to matter',
    async () => {
      const manifest = job('JAXJob', { Worker: 30 });
      const [limited, unlimited, proxy] = [
        await env.submit(manifest),
        await env.submit(manifest),
        await env.proxy(),
      ];
      await env.startOperatorFor(limited, {
        proxy,
        args: ['--enable-scheme=jaxjob', '--kube-api-qps=0.001', '--kube-api-burst=25'],
      });
      await limited.find(Pods, 'j-worker-0');

      // An operator with no limit starts later and finishes the same job.
      await env.startOperatorFor(unlimited);
      await unlimited.hasReplicas(workers(30));

      await eventually(() => expect(proxy.requests.length).toBeGreaterThanOrEqual(25));
      expect(proxy.requests.filter(({ isWatch }) => !isWatch).length).toBeLessThanOrEqual(25);
    },
  );
});

describe('leader election', () => {
  const startCandidate = (s: Scenario, proxy?: FaultyProxy) =>
    env.startOperatorFor(s, {
      proxy,
      args: ['--leader-elect', '--enable-scheme=jaxjob'],
      env: { MY_POD_NAMESPACE: s.namespace },
    });
  const leads = async (operator: Operator) => (await scrape(operator))('leader_election_master_status') === 1;

  test.concurrent('keeps a standby ready but not writing, until the leader stops', async () => {
    const [s, proxy] = [await env.prepare(job('JAXJob', { Worker: 2 })), await env.proxy()];
    const leader = await startCandidate(s);
    const holder = (await s.find(Leases, LEASE)).spec?.holderIdentity;
    const standby = await startCandidate(s, proxy);

    await s.submit();
    const uids = await s.hasReplicas(workers(2));
    await s.runPods(...workers(2));
    await s.reaches('Running');
    await eventually(() => expect(proxy.received).toContain('JAXJobRunning'));
    expect(await probe(standby, '/readyz')).toBe(true);
    expect(proxy.writes).toEqual([]);

    expect(await leader.stop()).toMatchObject({ code: 0 });
    // The leader released the Lease, so the standby need not wait for it to expire.
    expect((await s.find(Leases, LEASE)).spec?.holderIdentity).not.toBe(holder);
    for (const name of workers(2)) await s.exitPod(name, 0);
    await s.reaches('Succeeded');
    expect(await leads(standby)).toBe(true);
    expect(await s.uids(Pods)).toEqual(uids);
  });

  test.concurrent('stops in mid-creation and exits with an error when its Lease is taken', async () => {
    const [s, proxy] = [await env.submit(job('JAXJob', { Worker: 20 })), await env.proxy()];
    let release: (() => void) | undefined;
    proxy.on('POST', '/pods', (forward) => new Promise<void>((resolve) => (release = resolve)).then(forward));
    const leader = await startCandidate(s, proxy);
    await eventually(() => expect(release).toBeDefined());

    await s.patch(Leases, LEASE, { spec: { holderIdentity: 'another-holder', leaseDurationSeconds: 3600 } });
    await eventually(async () => expect(await leads(leader).catch(() => false)).toBe(false));
    release?.();

    expect((await leader.exited).code).toBeGreaterThan(0);
    expect(proxy.sent('POST', '/pods')).toHaveLength(1);
    expect((await s.find(Leases, LEASE)).spec?.holderIdentity).toBe('another-holder');
  });
});

describe('an API server that is down', () => {
  test('is waited for while it still forbids discovery, as it does before its roles are loaded', async () => {
    const [s, proxy] = [await env.submit(job('JAXJob', { Worker: 1 })), await env.proxy()];
    proxy.on('GET', '/apis/kubeflow.org/v1', async () => refusal(403, 'Forbidden'), 2);
    await env.startOperatorFor(s, { proxy });
    expect(Object.keys(await s.hasReplicas(workers(1)))).toEqual(['j-worker-0']);
  });
});

describe('an API server that restarts', () => {
  const env = new TrainingEnv('exclusive');

  test('shows in readiness, whether it went before or after the start, and work goes on once it is back', async () => {
    // An API server that is starting denies every request for a moment. `env` would take that for a missing
    // permission, so these two operators are started without it.
    const operators: Operator[] = [];
    const start = async ({ namespace }: Scenario, waitForReady: boolean) =>
      operators.push(await startOperator(env, { args: [`--namespace=${namespace}`], waitForReady }));
    const early = await env.submit(job('JAXJob', { Worker: 1 }));
    const late = await env.submit(job('JAXJob', { Worker: 1 }));
    try {
      await start(early, true);
      await early.reaches('Created');

      await env.cluster.restartApiServer({
        async whileDown() {
          await start(late, false);
          for (const operator of operators) {
            await eventually(async () => expect(await probe(operator, '/readyz')).toBe(false));
            expect(await probe(operator, '/healthz')).toBe(true);
          }
        },
      });

      for (const operator of operators)
        await eventually(async () => expect(await probe(operator, '/readyz')).toBe(true));
      for (const s of [early, late]) {
        await s.exitPod('j-worker-0', 0);
        await s.reaches('Succeeded');
      }
    } finally {
      await Promise.all(operators.map((operator) => operator.kill()));
    }
  });
});
