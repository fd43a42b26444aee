import { describe, expect, jest, test } from '@jest/globals';
import { uninstallChart } from '@muster/chart';
import { eventually } from '@muster/local-cluster';
import { runsThatLostData, runLogDirectory, networkOf, standIn } from '@muster/uniffle-stand-in';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { type Checked, healthOf } from './argo.fixture.ts';
import { renderMonitoring, unknownIn } from './monitoring.fixture.ts';
import { example, MUSTER_NAMESPACE, TestEnv, WORK_NAMESPACE } from './env.fixture.ts';

// The first run installs PyTorch.
jest.setTimeout(1_200_000);

function shell(name: string, script: string): object {
  const containers = [{ name, image: 'busybox', command: ['sh', '-c', script] }];
  return { replicas: 1, template: { spec: { terminationGracePeriodSeconds: 1, containers } } };
}

const job = (kind: string, name: string, spec: object, namespace = WORK_NAMESPACE) => ({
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
  watchNamespace: WORK_NAMESPACE,
  trainingOperator: { kinds: ['PyTorchJob', 'MPIJob'], deploymentPerKind: true, ...ONE },
  rssOperator: ONE,
  webhookServer: ONE,
};

describe.each([
  { scope: 'cluster-wide', runtime: 'node', values: {}, pods: 6, accounts: 3 },
  { scope: 'in one namespace', runtime: 'deno', values: CONFINED, pods: 4, accounts: 4 },
] as const)('$scope, on $runtime', ({ runtime, values, pods, accounts }) => {
  const env = new TestEnv(runtime, values);
  const health = async (what: string) => (await healthOf(await env.get<Checked>(what))).status;
  const deleteServer = () => env.kubectl('delete', 'pod', BUSY, '--dry-run=server');
  let running: ReturnType<typeof identities>;

  async function expectNothingForbidden(): Promise<void> {
    const lines = (await env.fromEachPod('/log')).trim().split('\n');
    expect(lines.length).toBeGreaterThanOrEqual(pods);
    expect(lines.filter((line) => /forbidden|NotCapable/i.test(line))).toEqual([]);
    const { requests } = env;
    expect(new Set(requests.map(({ user }) => user.username)).size).toBe(accounts);
    const refused = requests.filter(
      ({ annotations }) => annotations?.['authorization.k8s.io/decision'] === 'forbid',
    );
    expect(refused.map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`)).toEqual([]);
  }

  test('helm install runs the three apps under the restricted profile', async () => {
    await env.install();
    const statuses = (await env.pods(MUSTER_NAMESPACE)).flatMap(
      ({ status }) => status?.containerStatuses ?? [],
    );
    expect(statuses).toEqual(Array(pods).fill(expect.objectContaining({ ready: true, restartCount: 0 })));
    expect(new Set(statuses.map(({ image }) => image))).toEqual(
      new Set(
        ['training-operator', 'rss-operator', 'webhook-server'].map(
          (app) => `${env.image.registry}/${app}:${env.image.tag}`,
        ),
      ),
    );
  });

  test('a real PyTorch job and an MPI job succeed', async () => {
    await env.kubectl('apply', example('pytorch-ddp.yaml'));
    // Its launcher gets a Role, which the operator can grant only if it has those permissions itself.
    const mpiReplicaSpecs = {
      Launcher: shell('mpi', '/opt/kube/kubectl exec mpi-worker-0 -- true'),
      Worker: shell('mpi', 'sleep 3600'),
    };
    await env.create(job('MPIJob', 'mpi', { mpiReplicaSpecs }));
    for (const name of ['pytorchjob/ddp', 'mpijob/mpi']) {
      await env.wait(name, 'condition=Succeeded');
      expect(await health(name)).toBe('Healthy');
    }
    await env.wait('pod/ddp-worker-0', 'jsonpath={.status.phase}=Succeeded');
    const logs = await env.kubectl('logs', '--selector=training.kubeflow.org/job-name=ddp');
    const [first, ...others] = logs.match(/(?<=of 2 ends with weight sum )\S+/g) ?? [];
    expect(others).toEqual([first]);
    await env.kubectl('delete', 'pytorchjob/ddp', 'mpijob/mpi', '--wait=false');
  });

  test('a job that keeps failing has the log of each attempt kept', async () => {
    const failing = job('PyTorchJob', 'bug', {
      pytorchReplicaSpecs: { Master: shell('pytorch', 'echo "KeyError: lr"; exit 1') },
    });
    const annotations = { 'muster/restart-scope': 'job', 'muster/identical-failure-limit': '2' };
    await env.create({ ...failing, metadata: { ...failing.metadata, annotations } });
    await env.wait('pytorchjob/bug', 'condition=Failed');
    const kept = await env.kubectl(
      'get',
      'configmaps',
      '--selector=training.kubeflow.org/job-name=bug',
      '--output=jsonpath={.items[0].data}',
    );
    const log = expect.stringContaining('KeyError: lr');
    expect(JSON.parse(kept)).toEqual({ 'attempt-1.master-0.log': log, 'attempt-2.master-0.log': log });
    await env.kubectl('delete', 'pytorchjob/bug', '--wait=false');
  });

  test("a job restarts in place under the restricted profile, with the Dockerfile's wrapper", async () => {
    const script =
      'echo "attempt $MUSTER_ATTEMPT, rank $RANK"; [ $MUSTER_ATTEMPT = 2 ] && exit; until [ -e /dev/shm/crash ]; do sleep 0.2; done; exit 3';
    const securityContext = {
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
    };
    const spec = {
      securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [{ name: 'pytorch', image: 'busybox', command: ['sh', '-c', script], securityContext }],
    };
    const replica = { replicas: 1, template: { spec } };
    const kept = job('PyTorchJob', 'kept', { pytorchReplicaSpecs: { Master: replica, Worker: replica } });
    const annotations = { 'muster/restart-strategy': 'in-place', 'muster/success-policy': 'all-replicas' };
    const PROFILE = 'pod-security.kubernetes.io/enforce';
    await env.kubectl('label', 'namespace', WORK_NAMESPACE, `${PROFILE}=restricted`);
    try {
      await env.create({ ...kept, metadata: { ...kept.metadata, annotations } });
      for (const pod of ['pod/kept-master-0', 'pod/kept-worker-0']) await env.wait(pod, 'create');
    } finally {
      await env.kubectl('label', 'namespace', WORK_NAMESPACE, `${PROFILE}-`);
    }
    for (const pod of ['pod/kept-master-0', 'pod/kept-worker-0']) await env.wait(pod, 'condition=Ready');
    const uids = async () =>
      identities(await env.pods(WORK_NAMESPACE)).flatMap(({ name, uid }) =>
        name?.startsWith('kept-') ? [uid] : [],
      );
    const before = await uids();
    // The wrapper kills this process too, perhaps before it has exited.
    await env.kubectl('exec', 'kept-worker-0', '--', 'touch', '/dev/shm/crash').catch(String);
    await env.wait('pytorchjob/kept', 'condition=Succeeded');

    expect(await uids()).toEqual(before);
    expect(await env.kubectl('logs', 'kept-master-0')).toMatch(
      /attempt 1, rank 0\n[^]*has stopped[^]*attempt 2, rank 0\n/,
    );
    // The node would have had to pull its stand-in for the wrapper.
    expect(
      await env.kubectl('get', 'events', '--field-selector=involvedObject.name=kept-master-0'),
    ).toContain(`"${env.image.registry}/restart-wrapper:${env.image.tag}" already present`);
    await env.kubectl('delete', 'pytorchjob/kept', '--wait=false');
  });

  test('a shuffle upgrade waits for a busy server and loses nothing', async () => {
    const uniffle = standIn();
    await uniffle.provideImages(env.node, ['uniffle:v1', 'uniffle:v2']);
    await env.kubectl('apply', example('shuffle.yaml'));
    await env.wait('rss/demo', 'condition=Ready');
    const find = async (start: string) =>
      (await env.pods(WORK_NAMESPACE)).filter(({ metadata }) => metadata?.name?.startsWith(start));
    const address = async (start: string) => (await find(start))[0]?.status?.podIP;
    const [on, coordinator] = [await address(BUSY), await address('rss-coordinator')];
    const network = networkOf(env.node);
    const listed = () => network.request('GET', `http://${coordinator}:19996/api/server/nodes`);
    await eventually('the busy server to register', async () =>
      expect((await listed()).body).toContain(`"ip":"${on}"`),
    );
    const application = await uniffle.startApplication({
      id: 'job',
      network,
      coordinators: [`${coordinator}:19997`],
      on,
    });

    const patch = { spec: { shuffleServer: { image: 'uniffle:v2', sync: true } } };
    await env.kubectl('patch', 'rss/demo', '--type=merge', `--patch=${JSON.stringify(patch)}`);
    await env.wait('rss/demo', `jsonpath={.status.drains[?(@.pod=="${BUSY}")].step}=Emptying`);
    await expect(deleteServer()).rejects.toThrow('denied the request');
    expect(await health('rss/demo')).toBe('Progressing');
    expect((await application.finish()).lost).toEqual([]);

    await env.wait('rss/demo', 'condition=Ready');
    expect(await health('rss/demo')).toBe('Healthy');
    const images = (await find('rss-shuffle-server')).map(({ spec }) => spec?.containers[0]?.image);
    expect(images).toEqual(['uniffle:v2', 'uniffle:v2']);
    expect(runsThatLostData(runLogDirectory(env.node))).toEqual([]);
  });

  test('nothing was forbidden', expectNothingForbidden);

  test('the alerts and the dashboard name only what the pods export', async () => {
    // A histogram is served only once it has measured something, and no job has recovered yet.
    const Master = { ...shell('pytorch', `${AWAIT_END}; exit 137`), restartPolicy: 'ExitCode' };
    await env.create(job('PyTorchJob', 'flaky', { pytorchReplicaSpecs: { Master } }));
    await env.wait('pytorchjob/flaky', 'condition=Running');
    await env.kubectl('exec', 'flaky-master-0', '--', 'touch', '/tmp/end');
    const pages = await eventually('a recovery to be measured', async () => {
      const text = await env.fromEachPod(':8080/proxy/metrics');
      expect(text).toContain('muster_training_time_to_recover_seconds');
      return text;
    });
    expect(unknownIn(await renderMonitoring(), pages)).toEqual([]);
    // A standby must report 0. If it reported nothing, a Deployment with no leader would raise no alert.
    const statuses = pages.match(/(?<=^leader_election_master_status\S* )\d/gm) ?? [];
    expect(statuses.sort().join('')).toBe(runtime === 'node' ? '0011' : '111');
  });

  test('helm upgrade replaces every pod of its own, and none of a running job or service', async () => {
    await env.create(waitingJob('long'));
    for (const pod of ['pod/long-master-0', 'pod/long-worker-0']) {
      await env.wait(pod, 'create');
      await env.wait(pod, 'condition=Ready');
    }
    running = await workloads();
    expect(running).toHaveLength(5);
    const before = (await env.pods(MUSTER_NAMESPACE)).map(({ metadata }) => `pod/${metadata?.name}`);

    await env.install({ logLevel: 'debug' });
    for (const pod of before) await env.wait(pod, 'delete', `--namespace=${MUSTER_NAMESPACE}`);
    // Only a new leader can make this pod.
    await env.create(waitingJob('later'));
    await env.wait('pod/later-master-0', 'create');
    expect(await workloads()).toEqual(running);
    await expectNothingForbidden();
  });

  test('helm uninstall leaves them running, and no webhook in the way', async () => {
    const hooks = 'validatingwebhookconfigurations,mutatingwebhookconfigurations';
    const registered = (await env.kubectl('get', hooks, '--output=name')).trim().split('\n');
    expect(registered).toHaveLength(3);
    await uninstallChart(env.node);
    await env.wait('pods', 'delete', '--all', `--namespace=${MUSTER_NAMESPACE}`);
    for (const name of registered) await env.wait(name, 'delete');

    expect(await workloads()).toEqual(running);
    expect(await env.create(waitingJob('unattended'), '--dry-run=server')).toContain('created');
    expect(await deleteServer()).toContain('deleted');
  });

  test('a second install adopts them again, and the job succeeds', async () => {
    await env.install();
    await env.wait('rss/demo', 'condition=Ready');
    expect(await workloads()).toEqual(running);
    await env.kubectl('exec', 'long-master-0', '--', 'touch', '/tmp/end');
    await env.wait('pytorchjob/long', 'condition=Succeeded');
    await expect(deleteServer()).rejects.toThrow('denied the request');
  });

  async function workloads(): Promise<typeof running> {
    return identities(await env.pods(WORK_NAMESPACE)).filter(({ name = '' }) => /^(long|rss)-/.test(name));
  }
});
