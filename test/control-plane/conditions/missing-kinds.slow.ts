import { expect, test } from '@jest/globals';
import { defineResource, type KubeObject, Leases, Pods } from '@muster/kube-client';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import { eventually, installCrds, type Operator, startOperator } from '@muster/local-cluster';
import { frameworks, trainingRules } from '@muster/training-job-controller';
import { grant } from '../clusters/rbac.fixture.ts';
import { startWithCrds } from '../clusters/start.fixture.ts';
import { useCluster } from '../clusters/use-cluster.fixture.ts';
import { schemalessCrd, VolcanoPodGroups } from '../training/crds.fixture.ts';
import { job, jobsOf, type Kind } from '../training/jobs.fixture.ts';
import { scrape } from '../training/metrics.fixture.ts';
import { FaultyProxy, refusal } from '../training/proxy.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';

const [JAXJobs, MXJobs] = [jobsOf('JAXJob'), jobsOf('MXJob')];
const RBAC = 'rbac.authorization.k8s.io/v1';
const ClusterRoles = defineResource<KubeObject>(RBAC, 'ClusterRole', 'clusterroles', 'Cluster');
const RULES = trainingRules(frameworks);

const env = useCluster(() => startWithCrds([JAXJobs, MXJobs, VolcanoPodGroups].map(schemalessCrd).join('')));

/** An operator for two kinds in one namespace. Its user is named after the namespace, unless a kubeconfig is given. */
async function start(namespace: string, args: string[], kubeconfig?: string): Promise<Operator> {
  const operator = await startOperator(
    { kubeconfig: kubeconfig ?? (await env.cluster.kubeconfigFor(namespace)) },
    {
      args: [`--namespace=${namespace}`, '--enable-scheme=jaxjob', '--enable-scheme=mxjob', ...args],
      env: { MY_POD_NAMESPACE: namespace },
    },
  );
  env.onClose(() => operator.kill());
  return operator;
}

async function prepare(rules = RULES): Promise<string> {
  const namespace = await env.createNamespace();
  await grant(env.client, namespace, rules);
  return namespace;
}

async function submit(namespace: string, kind: Kind, name: string): Promise<Scenario> {
  const s = new Scenario(env.cluster, env.client, namespace, job(kind, { Worker: 1 }, {}, name));
  await s.submit();
  return s;
}

const hasPod = (s: Scenario) => s.find(Pods, `${s.name}-worker-0`);
const deleteCrd = (name: string) => env.cluster.kubectl(['delete', 'crd', name]);
const probe = async ({ probeUrl }: Operator, path: string) => (await fetch(probeUrl + path)).status;
const warnings = (operator: Operator) => operator.logs().match(/^.*"level":"warn".*$/gm) ?? [];

function shows(operator: Operator, metric: string, value: number, controller?: string): Promise<void> {
  return eventually(`${metric} to be ${value}`, async () => {
    expect((await scrape(operator))(metric, controller ? { controller } : {})).toBe(value);
  });
}
const leads = (operator: Operator) => shows(operator, 'leader_election_master_status', 1);

test('a removed CRD stops only its own kind, across a change of leader and a restart, until it is back', async () => {
  const namespace = await prepare();
  const leader = await start(namespace, ['--leader-elect']);
  await leads(leader);
  const standby = await start(namespace, ['--leader-elect']);
  await deleteCrd('mxjobs.kubeflow.org');
  await shows(leader, 'muster_controller_running', 0, 'mxjob-controller');
  await leader.kill();

  await hasPod(await submit(namespace, 'JAXJob', 'jax'));
  const restarted = await start(namespace, ['--leader-elect']);
  for (const operator of [standby, restarted]) {
    expect([await probe(operator, '/readyz'), await probe(operator, '/healthz')]).toEqual([200, 200]);
    expect(warnings(operator)).toEqual([expect.stringContaining('MXJob')]);
  }

  await installCrds(env.cluster, schemalessCrd(MXJobs));
  await hasPod(await submit(namespace, 'MXJob', 'mx'));
  await shows(restarted, 'muster_controller_failing_watches', 0);
  // The shipped role lets it watch the CRD, so it never had to poll. Creations are refused for another reason: the
  // admission plugin OwnerReferencesPermissionEnforcement takes up to 30 s to learn of a new kind.
  expect((await scrape(standby))('rest_client_requests_total', { code: '403', method: 'GET' })).toBe(0);
  await Promise.all([standby.kill(), restarted.kill()]);
});

test('a CRD is also picked up by an operator that may not watch CRDs', async () => {
  const namespace = await prepare(
    RULES.filter(({ resources }) => resources?.[0] !== 'customresourcedefinitions'),
  );
  await deleteCrd('mxjobs.kubeflow.org');
  const operator = await start(namespace, []);
  await installCrds(env.cluster, schemalessCrd(MXJobs));
  await hasPod(await submit(namespace, 'MXJob', 'mx'));
  expect((await scrape(operator))('rest_client_requests_total', { code: '403', method: 'GET' })).toBe(1);
  await operator.kill();
});

test("a job says that the PodGroups' CRD is missing, and gets its group once that is back", async () => {
  const namespace = await prepare();
  const operator = await start(namespace, ['--gang-scheduler-name=volcano']);
  await deleteCrd('podgroups.scheduling.volcano.sh');
  await shows(operator, 'muster_controller_failing_watches', 2);
  const waiting = await submit(namespace, 'JAXJob', 'waiting');
  await waiting.event('Warning', 'FailedCreatePodGroup');
  expect(await probe(operator, '/readyz')).toBe(200);

  await installCrds(env.cluster, schemalessCrd(VolcanoPodGroups));
  await waiting.find(VolcanoPodGroups, 'waiting');
  await shows(operator, 'muster_controller_failing_watches', 0);
  await operator.kill();
});

test('a permission that is removed stops only the kind that needs it, until it is granted again', async () => {
  const isForMx = ({ resources }: PolicyRule) => resources?.[0] === 'mxjobs';
  const namespace = await prepare(RULES.filter((rule) => !isForMx(rule)));
  const operator = await start(namespace, []);
  await hasPod(await submit(namespace, 'JAXJob', 'first'));
  await grant(env.client, namespace, RULES.filter(isForMx));
  await hasPod(await submit(namespace, 'MXJob', 'granted'));

  const roles = await env.client.list(ClusterRoles);
  const role = roles.find(
    (each) => each.metadata.name.startsWith(namespace) && !JSON.stringify(each).includes('pods'),
  );
  await env.client.delete(ClusterRoles, { name: role?.metadata.name ?? '' });
  // RBAC is checked only when a watch opens.
  await env.cluster.restartApiServer();
  const mx = await submit(namespace, 'MXJob', 'again');
  await hasPod(await submit(namespace, 'JAXJob', 'second'));
  await shows(operator, 'muster_controller_failing_watches', 1);
  expect(await probe(operator, '/readyz')).toBe(200);

  await grant(env.client, namespace, RULES.filter(isForMx));
  await hasPod(mx);
  await operator.kill();
});

test('a leader that cannot read pods gives the Lease to a standby that can', async () => {
  const namespace = await prepare();
  const proxy = await FaultyProxy.start(await env.cluster.kubeconfigFor(namespace));
  env.onClose(() => proxy.close());
  const leader = await start(namespace, ['--leader-elect'], proxy.kubeconfig);
  await leads(leader);
  const standby = await start(namespace, ['--leader-elect']);

  proxy.on('GET', '/pods', async () => refusal(403, 'Forbidden'), Infinity);
  proxy.rewriteWatch('pods', () => 'this ends the watch\n');
  const s = await submit(namespace, 'JAXJob', 'j');
  await hasPod(s);
  await s.exitPod('j-worker-0', 0);
  await s.reaches('Succeeded');
  await leads(standby);
  expect(leader.logs()).toContain('Giving up the Lease');
  expect([await probe(leader, '/readyz'), await probe(leader, '/healthz')]).toEqual([503, 200]);
  expect((await s.list(Leases))[0]?.spec?.leaseTransitions).toBe(1);
});
