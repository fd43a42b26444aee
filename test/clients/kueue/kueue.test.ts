import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { FakeKubelet, LogServer, runPods, TrainingRuntime } from '@muster/fake-kubelet';
import { connect, type Connection } from '@muster/kube-client';
import {
  appCommand,
  type Cluster,
  eventually,
  installCrds,
  kubeletCredentials,
  type Operator,
  run,
  type ProcessScope,
  startControlPlane,
  startOperator,
} from '@muster/local-cluster';
import { installSdk, scenario } from '../sdk/sdk.fixture.ts';
import { describeUnless } from '../skip.fixture.ts';
import { type Kind, QueuedJob } from './job.fixture.ts';
import { documentedIntegrations, startKueue, WITHOUT_KUEUE } from './kueue.fixture.ts';
import { AdmissionChecks, create, createShared, PLACEMENT, Queue, Workloads } from './queue.fixture.ts';

jest.setTimeout(600_000);

const QUEUED_KINDS: Kind[] = ['PyTorchJob', 'TFJob', 'XGBoostJob', 'PaddleJob', 'JAXJob'];
const URGENT = { labels: { 'kueue.x-k8s.io/priority-class': 'urgent' } };
const NO_QUOTA = `insufficient unused quota for nvidia.com/gpu in flavor gpu`;
const WAITING_FOR_QUOTA = {
  type: 'QuotaReserved',
  status: 'False',
  message: expect.stringContaining(NO_QUOTA),
};

describeUnless(WITHOUT_KUEUE, 'Kueue', () => {
  let cluster: Cluster;
  let client: Connection;
  let operator: Operator;
  let kueue: ProcessScope;

  beforeAll(async () => {
    cluster = await startControlPlane();
    client = connect({ kubeconfig: cluster.kubeconfig });
    await installCrds(cluster);
    kueue = await startKueue(cluster, documentedIntegrations());
    operator = await startOperator(cluster);
    await createShared(client);
  });

  afterAll(async () => {
    client?.close();
    await operator?.kill();
    await kueue?.close();
    await cluster?.stop();
  });

  async function why({ ref: { namespace, name } }: QueuedJob) {
    const args = ['why', name, `--namespace=${namespace}`, '--output=json'];
    return JSON.parse(
      await run([...appCommand('kubectl-muster'), ...args], { env: { KUBECONFIG: cluster.kubeconfig } }),
    );
  }

  async function expectAdmitted(job: QueuedJob) {
    const pods = await job.run();
    for (const { spec } of pods) {
      expect(spec?.nodeSelector).toEqual(PLACEMENT.nodeSelector);
      expect(spec?.tolerations).toContainEqual(PLACEMENT.toleration);
    }
    return pods.map(({ metadata }) => metadata.uid);
  }

  test.each(QUEUED_KINDS)('queues, admits, preempts, resumes and finishes a %s', async (kind) => {
    const queue = await Queue.open(client, kind.toLowerCase(), 2);
    const first = await QueuedJob.submit(queue, kind, 'first');
    await expectAdmitted(first);

    // With these policies, a preemption that counted as a failure would end the job.
    const job = await QueuedJob.submit(queue, kind, 'job', { runPolicy: { backoffLimit: 0 } });
    await job.waitForCondition('Suspended');
    const workload = await job.workload(WAITING_FOR_QUOTA);
    await queue.waitForUsage({ gpus: 2, pending: 1 });
    expect([...(await job.pods()), ...(await job.services())]).toEqual([]);
    expect(await why(job)).toMatchObject({
      cause: 'Queued',
      outlook: 'waiting',
      summary: expect.stringMatching(`^It waits in Kueue's queue team: .*${NO_QUOTA}`),
      evidence: [`Its Workload is ${workload.metadata.name}.`],
    });

    await first.exit(0);
    const before = await expectAdmitted(job);
    await queue.waitForUsage({ gpus: 2, pending: 0 });

    const urgent = await QueuedJob.submit(queue, kind, 'urgent', URGENT);
    await job.stop();
    await job.waitForCondition('Suspended');
    await expectAdmitted(urgent);
    await job.workload(WAITING_FOR_QUOTA);
    await queue.waitForUsage({ gpus: 2, pending: 1 });
    expect([...(await job.pods()), ...(await job.services())]).toEqual([]);
    expect((await job.templates()).flatMap(({ spec }) => Object.keys(spec?.nodeSelector ?? {}))).toEqual([]);
    expect(await why(job)).toMatchObject({
      cause: 'Queued',
      summary: expect.stringContaining(NO_QUOTA),
      evidence: [
        expect.stringContaining(workload.metadata.name),
        expect.stringMatching(/^Preempted to accommodate/),
      ],
    });

    await urgent.exit(1);
    const failure = await urgent.waitForCondition('Failed');
    await urgent.workload({ type: 'Finished', reason: 'Failed', message: failure?.message });
    const after = await expectAdmitted(job);
    expect(new Set([...before, ...after]).size).toBe(4);

    await job.exit(0);
    const success = await job.waitForCondition('Succeeded');
    const finished = await job.workload({ type: 'Finished', reason: 'Succeeded', message: success?.message });
    // Kueue would have replaced it if anything but Kueue had changed the templates.
    expect(finished.metadata.uid).toBe(workload.metadata.uid);
    await queue.waitForUsage({ gpus: 0, pending: 0 });
  });

  test('lets a job keep its admission through a whole-job restart, and frees the quota of a deleted one', async () => {
    const queue = await Queue.open(client, 'restart', 2);
    const options = { annotations: { 'muster/restart-scope': 'job' }, restartPolicy: 'ExitCode' };
    const job = await QueuedJob.submit(queue, 'PyTorchJob', 'job', options);
    const before = await expectAdmitted(job);
    const admitted = await job.workload({ type: 'PodsReady', status: 'True' });
    const next = await QueuedJob.submit(queue, 'PyTorchJob', 'next');
    await next.workload(WAITING_FOR_QUOTA);

    await job.exit(137);
    await job.waitForCondition('Restarting');
    await job.workload({ type: 'PodsReady', status: 'False' });
    const after = await expectAdmitted(job);
    expect(new Set([...before, ...after]).size).toBe(4);
    // Kueue has seen the pods go and come back. Nothing else in the Workload's status has changed.
    const recovered = await job.workload({ type: 'PodsReady', status: 'True', reason: 'Recovered' });
    const apartFromPodsReady = ({ metadata: { uid }, status }: typeof admitted) => ({
      uid,
      ...status,
      conditions: status?.conditions?.filter(({ type }) => type !== 'PodsReady'),
    });
    expect(apartFromPodsReady(recovered)).toEqual(apartFromPodsReady(admitted));
    expect(await next.pods()).toEqual([]);

    await job.delete();
    await expectAdmitted(next);
    await queue.waitForUsage({ gpus: 2, pending: 0 });
  });

  test('counts the same quota for a job that restarts in place, and holds it through a restart', async () => {
    const queue = await Queue.open(client, 'in-place', 4);
    const kubelet = new FakeKubelet(client, { nodeName: queue.namespace });
    const logs = await LogServer.start(kubelet, kubeletCredentials(cluster));
    const runtime = new TrainingRuntime(kubelet, logs);
    const watcher = runPods(kubelet, runtime, queue.namespace);
    const runsAttempt = (attempt: number) =>
      eventually(`both ranks to run attempt ${attempt}`, () =>
        expect(runtime.attempts()).toMatchObject({ 'job-master-0': attempt, 'job-worker-0': attempt }),
      );
    try {
      const annotations = { 'muster/restart-strategy': 'in-place' };
      const job = await QueuedJob.submit(queue, 'PyTorchJob', 'job', { annotations });
      const plain = await QueuedJob.submit(queue, 'PyTorchJob', 'plain');
      const admissionOf = async (each: QueuedJob) => {
        const { metadata, status } = await each.workload({ type: 'PodsReady', status: 'True' });
        return { uid: metadata.uid, admission: status?.admission };
      };
      const admitted = await admissionOf(job);
      expect(admitted.admission).toEqual({ ...(await admissionOf(plain)).admission });
      const next = await QueuedJob.submit(queue, 'PyTorchJob', 'next');
      await next.workload(WAITING_FOR_QUOTA);
      await runsAttempt(1);
      const uids = async () => (await job.pods()).map(({ metadata }) => metadata.uid);
      const before = await uids();

      const release = runtime.hang('job-master-0');
      await runtime.crash('job-worker-0', 137);
      await runtime.restartContainer('job-worker-0');
      await job.workload({ type: 'PodsReady', status: 'False' });
      await queue.waitForUsage({ gpus: 4, pending: 1 });
      release();
      await runsAttempt(2);

      expect([await admissionOf(job), await uids(), await next.pods()]).toEqual([admitted, before, []]);
      await queue.waitForUsage({ gpus: 4, pending: 1 });
    } finally {
      logs.close();
      watcher.close();
    }
  });

  test("admits a job that Kubeflow's SDK submits with queue_name", async () => {
    const queue = await Queue.open(client, 'sdk', 2);
    const seen = await scenario(await installSdk(), cluster, 'enqueue', { namespace: 'sdk', queue: 'team' });
    expect(seen).toEqual({ pods: ['sdk-master-0'] });
    await queue.waitForUsage({ gpus: 1, pending: 0 });
  });

  test.each<Kind>(['MPIJob', 'MXJob'])('does not hold an %s of v1, even with no quota', async (kind) => {
    const job = await QueuedJob.submit(await Queue.open(client, kind.toLowerCase(), 0), kind, 'job');
    await eventually('the job to get pods', async () => expect(await job.pods()).not.toEqual([]));
    expect(await job.workloads()).toEqual([]);
  });

  describe('holds a job, and `why` says what would start it,', () => {
    test('when its queue does not exist', async () => {
      const labels = { 'kueue.x-k8s.io/queue-name': 'typo' };
      const job = await QueuedJob.submit(await Queue.open(client, 'typo', 2), 'TFJob', 'job', { labels });
      await job.workload({ type: 'QuotaReserved', reason: 'Inadmissible' });
      expect(await why(job)).toMatchObject({
        summary: "It waits in Kueue's queue typo: LocalQueue typo doesn't exist.",
        next: [expect.stringMatching(/^Kueue cannot admit it until/), expect.any(String)],
      });
    });

    test('when its Workload is deactivated', async () => {
      const queue = await Queue.open(client, 'deactivated', 2);
      const job = await QueuedJob.submit(queue, 'TFJob', 'job');
      await job.run();
      const { metadata } = await job.workload({ type: 'Admitted', status: 'True' });
      await client.patch(Workloads, metadata, { type: 'merge', body: { spec: { active: false } } });
      await job.stop();
      await queue.waitForUsage({ gpus: 0, pending: 0 });

      const { summary, next } = await why(job);
      expect(summary).toMatch(/deactivated/);
      const [, words = '', patch = ''] = /: kubectl (patch .*) '(.*)'$/.exec(next[0]) ?? [];
      await cluster.kubectl([...words.split(' '), patch]);
      await expectAdmitted(job);
    });

    test('when it has its quota and waits for an admission check', async () => {
      const metadata = { name: 'capacity' };
      await create(client, AdmissionChecks, { metadata, spec: { controllerName: 'example.com/capacity' } });
      const active = {
        type: 'Active',
        status: 'True',
        reason: 'Active',
        message: '',
        lastTransitionTime: new Date(),
      };
      const body = { status: { conditions: [active] } };
      await client.patch(AdmissionChecks, metadata, { type: 'merge', body }, { subresource: 'status' });
      const queue = await Queue.open(client, 'checked', 2, {
        admissionChecksStrategy: { admissionChecks: [metadata] },
      });
      const job = await QueuedJob.submit(queue, 'TFJob', 'job');
      await job.workload({ type: 'QuotaReserved', status: 'True' });
      await eventually('`why` to name the admission check', async () =>
        expect(await why(job)).toMatchObject({
          summary: "It waits in Kueue's queue team: the admission check capacity is Pending.",
          next: [expect.stringMatching(/^It has its quota/), expect.any(String)],
        }),
      );
    });
  });
});
