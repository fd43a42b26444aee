import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import { connect, type KubeClient, Pods, Services } from '@muster/kube-client';
import { eventually, runPlugin } from '@muster/local-cluster';
import { type Demo, startDemo } from './demo-process.ts';
import { describeOnNode } from './describe-on-node.ts';
import { trackLeftovers } from './leftovers.ts';
import { busyboxJob, recordOf, shell } from './recovery.fixture.ts';

const STEADY = 'while true; do echo step; sleep 0.5; done';
const SILENT = 'echo started; sleep 3600';

describeOnNode('recovery under a real kubelet', () => {
  let demo: Demo;
  let kubeconfig: string;
  let client: KubeClient;

  // `npm start -- recovery` has to start a node of its own, so the other tests of this file use that one too.
  beforeAll(async () => {
    demo = startDemo(['recovery', '--keep']);
    kubeconfig = await demo.shows(/export KUBECONFIG=(\S+)/);
    client = connect({ kubeconfig });
  });
  afterAll(async () => {
    client?.close();
    demo.signal('SIGKILL');
    await demo.ended;
  });

  const ref = (name: string) => ({ namespace: 'default', name });
  const muster = (...args: string[]) => runPlugin(kubeconfig, args);
  const json = async (...args: string[]): Promise<unknown> => JSON.parse(await muster(...args, '-o', 'json'));
  const create = (job: TrainingJob) => client.create<TrainingJob>(PyTorchJob, job);
  const annotate = (name: string, annotations: Record<string, string>) =>
    client.patch(PyTorchJob, ref(name), { type: 'merge', body: { metadata: { annotations } } });
  const readJob = async (name: string) => {
    const job = await client.get<TrainingJob>(PyTorchJob, ref(name));
    if (!job) throw new Error(`There is no job ${name}`);
    const condition = job.status?.conditions?.findLast(({ status }) => status === 'True');
    return { state: condition?.type, message: condition?.message, ...recordOf(job) };
  };
  const waitForEnd = (name: string) =>
    eventually(
      `the job ${name} to end`,
      async () => {
        const job = await readJob(name);
        expect(job.state).toMatch(/Succeeded|Failed/);
        return job;
      },
      240_000,
    );
  const statusOfPod = async (name: string) => (await client.get(Pods, ref(name)))?.status;

  test.concurrent('a PyTorch job that loses a rank restarts once, in place, and resumes', async () => {
    expect(await demo.shows(/^PyTorchJob recovery ([a-z].*)\.$/m)).toBe(
      'lost a rank, restarted in place and succeeded',
    );

    // The demo prints each condition from a watch, so it misses none.
    const conditions = [...demo.output().matchAll(/PyTorchJob recovery {2}(\w+):/g)].map(([, type]) => type);
    const changes = conditions.filter((type, at) => type !== conditions[at - 1]);
    expect(changes).toEqual(['Created', 'Running', 'Restarting', 'Running', 'Succeeded']);
    const incident = {
      action: 'Restart',
      scope: 'job',
      keepsPods: true,
      first: { pod: 'recovery-worker-1', exitCode: 137 },
      recoveredAt: expect.any(String),
    };
    expect(await readJob('recovery')).toMatchObject({
      state: 'Succeeded',
      replacements: 1,
      history: [incident],
    });

    // The demo prints the uids from before the kill, and each pod must still have that one.
    for (const name of ['recovery-master-0', 'recovery-worker-0', 'recovery-worker-1'])
      expect(demo.output()).toContain(
        `${name}  ${(await client.get(Pods, ref(name)))?.metadata.uid}  unchanged`,
      );
    const [running = NaN, training = NaN] = [...demo.output().matchAll(/(\S+) s {2}until every rank/g)].map(
      ([, seconds]) => Number(seconds),
    );
    expect([running > 0, training > running]).toEqual([true, true]);

    // Every rank of the second attempt begins with the weights that the first attempt saved last.
    const [, step, weights] =
      [...demo.output().matchAll(/attempt 1 rank 0 saves step (\d+), (.*)/g)].at(-1) ?? [];
    expect(Number(step)).toBe(100);
    const log = await muster('logs', 'recovery');
    const [, lastWeights] = /saves step 300, (.*)/.exec(log) ?? [];
    ['master-0', 'worker-0', 'worker-1'].forEach((replica, rank) => {
      expect(log).toContain(`${replica} | attempt 2 rank ${rank} resumes at step ${step}, ${weights}\n`);
      expect(log).toContain(`${replica} | attempt 2 rank ${rank} ends at step 300, ${lastWeights}\n`);
    });
    expect(/attempt 2 rank 0 saves step (\d+)/.exec(log)?.[1]).toBe(`${Number(step) + 50}`);

    expect(await json('why', 'recovery')).toMatchObject({ cause: 'Succeeded', lastIncident: incident });
    expect(await json('status', 'recovery')).toMatchObject({ restarts: 1, attempt: 2, history: [incident] });
    const shown = demo.output().split('$ kubectl muster ').slice(1);
    expect(shown).toEqual([
      expect.stringMatching(/^why[^]*First to fail: recovery-worker-1/),
      expect.stringMatching(/^status[^]*First:? +recovery-worker-1/),
      expect.stringMatching(/^why[^]*First to fail: recovery-worker-1/),
    ]);
  });

  test.concurrent('PyTorch ranks find each other through one Service for the job', async () => {
    await demo.shows(/rank 2 starts at step 0/);
    expect(await client.get(Services, ref('recovery'))).toMatchObject({ spec: { clusterIP: 'None' } });
    for (const name of ['recovery-master-0', 'recovery-worker-0', 'recovery-worker-1'])
      expect(await client.get(Services, ref(name))).toBeUndefined();
  });

  test.concurrent('a replica that the kernel kills for its memory fails the job, and is named', async () => {
    // tail keeps its one endless line in memory.
    const greedy = shell('exec tail /dev/zero', { resources: { limits: { memory: '32Mi' } } });
    await create(busyboxJob('greedy', {}, [shell(SILENT)], [greedy]));

    expect(await waitForEnd('greedy')).toMatchObject({
      state: 'Failed',
      message: expect.stringMatching(/greedy-worker-0.*OOMKilled/),
    });
    await client.delete(Pods, ref('greedy-worker-0'));
    await eventually('the deleted pod to be gone', async () =>
      expect(await statusOfPod('greedy-worker-0')).toBeUndefined(),
    );
    expect(await json('why', 'greedy')).toMatchObject({
      cause: 'OutOfMemory',
      lastIncident: { first: { pod: 'greedy-worker-0', exitCode: 137 } },
    });
  });

  test.concurrent(
    'a silent job fails as stalled, while one with a single replica that logs goes on',
    async () => {
      const annotations = { 'muster/stall-timeout': '10s' };
      await create(busyboxJob('steady', annotations, [shell(SILENT)], [shell(STEADY)]));
      // The silent job starts second. When it has failed, the steady one has also run for a whole stall timeout.
      await eventually(
        'the steady worker to run',
        async () => expect(await statusOfPod('steady-worker-0')).toMatchObject({ phase: 'Running' }),
        240_000,
      );
      await create(busyboxJob('hung', annotations, [shell(SILENT)], [shell(SILENT)]));

      expect(await waitForEnd('hung')).toMatchObject({ state: 'Failed', history: [{ reason: 'Stalled' }] });
      expect(await json('why', 'hung')).toMatchObject({ cause: 'Stalled' });
      expect(await json('why', 'steady')).toMatchObject({ cause: 'Healthy' });
      const { state, history = [] } = await readJob('steady');
      expect({ state, history }).toEqual({ state: 'Running', history: [] });
    },
  );

  test.concurrent(
    'a sidecar holds a job up, unless the main container decides; its log is kept',
    async () => {
      const containers = [shell('echo trained'), shell('echo proxying; sleep 3600', { name: 'proxy' })];
      await create(busyboxJob('held', {}, containers));
      await create(busyboxJob('freed', { 'muster/finish-on': 'main-container' }, containers));

      expect(await waitForEnd('freed')).toMatchObject({ state: 'Succeeded' });
      const stopped = { state: { terminated: {} } };
      await eventually('the sidecar to be stopped', async () =>
        expect(await statusOfPod('freed-master-0')).toMatchObject({ containerStatuses: [stopped, stopped] }),
      );
      expect(await muster('logs', 'freed')).toBe('master-0 | trained\n');
      expect(await muster('logs', 'freed', '-c', 'proxy')).toBe('master-0 | proxying\n');
      expect(await json('why', 'freed')).toMatchObject({ cause: 'Succeeded' });
      expect(await json('status', 'freed')).toMatchObject({ state: 'Succeeded', history: [] });

      await eventually('`why` to name the sidecar', async () =>
        expect(await json('why', 'held')).toMatchObject({ cause: 'SidecarRunning' }),
      );
      await annotate('held', { 'muster/finish-on': 'main-container' });
      expect(await waitForEnd('held')).toMatchObject({ state: 'Succeeded' });
    },
  );

  test.concurrent.each([
    {
      name: 'unpullable',
      cause: 'ImagePull',
      fault: { image: 'no-such-image:1' },
      detail: 'no-such-image:1',
    },
    {
      name: 'oversized',
      cause: 'Unschedulable',
      fault: { resources: { limits: { 'nvidia.com/gpu': '8' } } },
      detail: 'nvidia.com/gpu',
    },
  ])('$cause is explained, and is still named when the startup deadline fails the job', async (each) => {
    const { name, cause, fault, detail } = each;
    await create(busyboxJob(name, {}, [shell('true', fault)], [shell('true')]));
    await eventually(`the pod to report ${cause}`, async () =>
      expect(JSON.stringify(await statusOfPod(`${name}-master-0`))).toMatch(/ImagePull|Unschedulable/),
    );
    expect(await json('why', name)).toMatchObject({ cause });

    // With the deadline set from the start, it could expire before a slow kubelet had reported the cause.
    await annotate(name, { 'muster/startup-deadline': '10s' });
    expect(await waitForEnd(name)).toMatchObject({
      state: 'Failed',
      message: expect.stringContaining(detail),
    });
    expect(await json('why', name)).toMatchObject({
      cause: 'StartupDeadline',
      summary: expect.stringContaining(detail),
      lastIncident: { first: { pod: `${name}-master-0` } },
    });
  });

  test.concurrent('logs merges the replicas in the order in which they wrote', async () => {
    // Each waits for the other's signal, so the order is certain.
    const master = 'echo one; nc -l -p 23456 </dev/null; sleep 1; echo three; nc -l -p 23457 </dev/null';
    const signal = (port: number) =>
      `until nc $MASTER_ADDR ${port} </dev/null 2>/dev/null; do sleep 0.2; done`;
    const worker = `echo two; ${signal(23456)}; ${signal(23457)}; sleep 1; echo four`;
    await create(
      busyboxJob('dialogue', { 'muster/success-policy': 'all-replicas' }, [shell(master)], [shell(worker)]),
    );
    const followed = await muster('logs', 'dialogue', '--follow');

    const lines = ['master-0 | one', 'worker-0 | two', 'master-0 | three', 'worker-0 | four'];
    expect(await readJob('dialogue')).toMatchObject({ state: 'Succeeded' });
    expect((await muster('logs', 'dialogue')).trimEnd().split('\n')).toEqual(lines);
    expect(followed.trimEnd().split('\n').sort()).toEqual(lines.toSorted());
  });

  // This ends the node, so it comes last. jest starts it only after the concurrent tests have ended.
  test('npm start leaves nothing after SIGKILL, though a pod is running', async () => {
    await create(busyboxJob('sleeper', {}, [shell('exec sleep 3601')]));
    const leftovers = await eventually('the pod to run', () => {
      const list = trackLeftovers(dirname(kubeconfig));
      expect(list()).toContainEqual(expect.stringContaining('sleep 3601'));
      return list;
    });

    demo.signal('SIGKILL');
    await eventually('every process, cgroup and file of the node to be gone', () =>
      expect(leftovers()).toEqual([]),
    );
  });
});
