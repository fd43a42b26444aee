import { describe, expect, jest, test } from '@jest/globals';
import { uninstallChart } from '@muster/chart';
import { runsThatLostData, runLogDirectory, networkOf, standIn } from '@muster/uniffle-stand-in';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { type Checked, healthOf } from './argo.fixture.ts';
import { renderMonitoring, unknownIn } from './monitoring.fixture.ts';
import { example, HOME, Site, WORK } from './site.fixture.ts';

// The first run installs PyTorch.
jest.setTimeout(1_200_000);

function shell(name: string, script: string): object {
  const containers = [{ name, image: 'busybox', command: ['sh', '-c', script] }];
  return { replicas: 1, template: { spec: { terminationGracePeriodSeconds: 1, containers } } };
}

const job = (kind: string, name: string, spec: object, namespace = WORK) => ({
  apiVersion: 'kubeflow.org/v1',
  kind,
  metadata: { name, namespace },
  spec,
});

const AWAIT_END = 'until [ -e /tmp/end ]; do sleep 1; done';

function waitingJob(name: string, namespace?: string): object {
  const replica = shell('pytorch', AWAIT_END);
  return job('PyTorchJob', name, { pytorchReplicaSpecs: { Master: replica, Worker: replica } }, namespace);
}

const identities = (pods: readonly Pod[]) =>
  pods.map(({ metadata, status }) => ({
    name: metadata?.name,
    uid: metadata?.uid,
    containers: status?.containerStatuses?.map(({ containerID, state }) => ({ containerID, state })),
  }));

const BUSY = 'rss-shuffle-server-demo-0';
const ONE = { replicas: 1 };
const CONFINED = {
  watchNamespace: WORK,
  trainingOperator: { kinds: ['PyTorchJob', 'MPIJob'], deploymentPerKind: true, ...ONE },
  rssOperator: ONE,
  webhookServer: ONE,
};

describe.each([
  { scope: 'cluster-wide', runtime: 'node', values: {}, pods: 6, accounts: 3 },
  { scope: 'in one namespace', runtime: 'deno', values: CONFINED, pods: 4, accounts: 4 },
] as const)('$scope, on $runtime', ({ runtime, values, pods, accounts }) => {
  const site = new Site(runtime, values);
  const health = async (what: string) => (await healthOf(await site.get<Checked>(what))).status;
  const deleteServer = () => site.kubectl('delete', 'pod', BUSY, '--dry-run=server');
  let running: ReturnType<typeof identities>;

  async function expectNothingForbidden(): Promise<void> {
    const lines = (await site.fromEachPod('/log')).trim().split('\n');
    expect(lines.length).toBeGreaterThanOrEqual(pods);
    expect(lines.filter((line) => /forbidden|NotCapable/i.test(line))).toEqual([]);
    const { requests } = site;
    expect(new Set(requests.map(({ user }) => user.username)).size).toBe(accounts);
    const refused = requests.filter(
      ({ annotations }) => annotations?.['authorization.k8s.io/decision'] === 'forbid',
    );
    expect(refused.map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`)).toEqual([]);
  }

  test('helm install runs the three apps under the restricted profile', async () => {
    await site.install();
    const statuses = (await site.pods(HOME)).flatMap(({ status }) => status?.containerStatuses ?? []);
    expect(statuses).toEqual(Array(pods).fill(expect.objectContaining({ ready: true, restartCount: 0 })));
    expect(new Set(statuses.map(({ image }) => image))).toEqual(
      new Set(
        ['training-operator', 'rss-operator', 'webhook-server'].map(
          (app) => `${site.image.registry}/${app}:${site.image.tag}`,
        ),
      ),
    );
  });

  test('a real PyTorch job and an MPI job succeed', async () => {
    await site.kubectl('apply', example('pytorch-ddp.yaml'));
    // Its launcher gets a Role, which the operator can grant only with rights of its own.
    const mpiReplicaSpecs = {
      Launcher: shell('mpi', '/opt/kube/kubectl exec mpi-worker-0 -- true'),
      Worker: shell('mpi', 'sleep 3600'),
    };
    await site.create(job('MPIJob', 'mpi', { mpiReplicaSpecs }));
    for (const name of ['pytorchjob/ddp', 'mpijob/mpi']) {
      await site.wait(name, 'condition=Succeeded');
      expect(await health(name)).toBe('Healthy');
    }
    await site.wait('pod/ddp-worker-0', 'jsonpath={.status.phase}=Succeeded');
    const logs = await site.kubectl('logs', '--selector=training.kubeflow.org/job-name=ddp');
    const [first, ...others] = logs.match(/(?<=of 2 ends with weight sum )\S+/g) ?? [];
    expect(others).toEqual([first]);
    await site.kubectl('delete', 'pytorchjob/ddp', 'mpijob/mpi', '--wait=false');
  });

  test('a shuffle upgrade waits for a busy server and loses nothing', async () => {
    const uniffle = standIn();
    await uniffle.provideImages(site.node, ['uniffle:v1', 'uniffle:v2']);
    await site.kubectl('apply', example('shuffle.yaml'));
    await site.wait('rss/demo', 'condition=Ready');
    const find = async (start: string) =>
      (await site.pods(WORK)).filter(({ metadata }) => metadata?.name?.startsWith(start));
    const address = async (start: string) => (await find(start))[0]?.status?.podIP;
    const [on, coordinator] = [await address(BUSY), await address('rss-coordinator')];
    const network = networkOf(site.node);
    const listed = () => network.request('GET', `http://${coordinator}:19996/api/server/nodes`);
    await site.until(async () => expect((await listed()).body).toContain(`"ip":"${on}"`));
    const application = await uniffle.startApplication({
      id: 'job',
      network,
      coordinators: [`${coordinator}:19997`],
      on,
    });

    const patch = { spec: { shuffleServer: { image: 'uniffle:v2', sync: true } } };
    await site.kubectl('patch', 'rss/demo', '--type=merge', `--patch=${JSON.stringify(patch)}`);
    await site.wait('rss/demo', `jsonpath={.status.drains[?(@.pod=="${BUSY}")].step}=Emptying`);
    await expect(deleteServer()).rejects.toThrow('denied the request');
    expect(await health('rss/demo')).toBe('Progressing');
    expect((await application.finish()).lost).toEqual([]);

    await site.wait('rss/demo', 'condition=Ready');
    expect(await health('rss/demo')).toBe('Healthy');
    const images = (await find('rss-shuffle-server')).map(({ spec }) => spec?.containers[0]?.image);
    expect(images).toEqual(['uniffle:v2', 'uniffle:v2']);
    expect(runsThatLostData(runLogDirectory(site.node))).toEqual([]);
  });

  test('nothing was forbidden', expectNothingForbidden);

  test('the alerts and the dashboard name only what the pods export', async () => {
    // A histogram is served only once it has measured something, and no job has recovered yet.
    const Master = { ...shell('pytorch', `${AWAIT_END}; exit 137`), restartPolicy: 'ExitCode' };
    await site.create(job('PyTorchJob', 'flaky', { pytorchReplicaSpecs: { Master } }));
    await site.wait('pytorchjob/flaky', 'condition=Running');
    await site.kubectl('exec', 'flaky-master-0', '--', 'touch', '/tmp/end');
    const pages = await site.until(async () => {
      const text = await site.fromEachPod(':8080/proxy/metrics');
      expect(text).toContain('muster_training_time_to_recover_seconds');
      return text;
    });
    expect(unknownIn(await renderMonitoring(), pages)).toEqual([]);
    // Each standby says 0, without which a Deployment with no leader would raise no alert.
    const statuses = pages.match(/(?<=^leader_election_master_status\S* )\d/gm) ?? [];
    expect(statuses.sort().join('')).toBe(runtime === 'node' ? '0011' : '111');
  });

  test('helm upgrade replaces every pod of its own, and none of a running job or service', async () => {
    await site.create(waitingJob('long'));
    for (const pod of ['pod/long-master-0', 'pod/long-worker-0']) {
      await site.wait(pod, 'create');
      await site.wait(pod, 'condition=Ready');
    }
    running = await workloads();
    expect(running).toHaveLength(5);
    const before = (await site.pods(HOME)).map(({ metadata }) => `pod/${metadata?.name}`);

    await site.install({ logLevel: 'debug' });
    for (const pod of before) await site.wait(pod, 'delete', `--namespace=${HOME}`);
    // Only a new leader can make this pod.
    await site.create(waitingJob('later'));
    await site.wait('pod/later-master-0', 'create');
    expect(await workloads()).toEqual(running);
    await expectNothingForbidden();
  });

  test('helm uninstall leaves them running, and no webhook in the way', async () => {
    const hooks = 'validatingwebhookconfigurations,mutatingwebhookconfigurations';
    const registered = (await site.kubectl('get', hooks, '--output=name')).trim().split('\n');
    expect(registered).toHaveLength(3);
    await uninstallChart(site.node);
    await site.wait('pods', 'delete', '--all', `--namespace=${HOME}`);
    for (const name of registered) await site.wait(name, 'delete');

    expect(await workloads()).toEqual(running);
    expect(await site.create(waitingJob('unattended'), '--dry-run=server')).toContain('created');
    expect(await deleteServer()).toContain('deleted');
  });

  test('a second install takes them up again, and the job succeeds', async () => {
    await site.install();
    await site.wait('rss/demo', 'condition=Ready');
    expect(await workloads()).toEqual(running);
    await site.kubectl('exec', 'long-master-0', '--', 'touch', '/tmp/end');
    await site.wait('pytorchjob/long', 'condition=Succeeded');
    await expect(deleteServer()).rejects.toThrow('denied the request');
  });

  async function workloads(): Promise<typeof running> {
    return identities(await site.pods(WORK)).filter(({ name = '' }) => /^(long|rss)-/.test(name));
  }
});
