import { expect, test } from '@jest/globals';
import { PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import { ConfigMaps, Pods } from '@muster/kube-client';
import { eventually, runPlugin } from '@muster/local-cluster';
import { describeOnNode } from './describe-on-node.ts';
import { busyboxJob, recordOf, shell } from './recovery.fixture.ts';
import { useSharedNode } from './shared-node/client.ts';

const IMPORT_ERROR = "ModuleNotFoundError: No module named 'transformers'";
const FAIL = `echo "attempt $MUSTER_ATTEMPT"; echo 'Traceback (most recent call last):'; echo "${IMPORT_ERROR}"; exit 1`;

describeOnNode('what a researcher is told under a real kubelet', () => {
  const env = useSharedNode('failures');
  const { namespace } = env;

  const muster = (...args: string[]) => runPlugin(env.node.kubeconfig, [...args, `--namespace=${namespace}`]);
  const why = async (name: string) => JSON.parse(await muster('why', name, '--output=json'));
  const annotate = (name: string, annotations: Record<string, string>) =>
    env.client.patch(PyTorchJob, { namespace, name }, { type: 'merge', body: { metadata: { annotations } } });
  const podsOf = (name: string) =>
    env.client.list(Pods, { namespace, labelSelector: `training.kubeflow.org/job-name=${name}` });

  function create(job: ReturnType<typeof busyboxJob>, restartPolicy = 'Never') {
    for (const replica of Object.values(job.spec?.pytorchReplicaSpecs ?? {}))
      Object.assign(replica, { restartPolicy });
    return env.client.create<TrainingJob>(PyTorchJob, { ...job, metadata: { ...job.metadata, namespace } });
  }
  const until = (name: string, wanted: object) =>
    eventually(
      `the job ${name} to have ${JSON.stringify(wanted)}`,
      async () => {
        const job = await env.client.get<TrainingJob>(PyTorchJob, { namespace, name });
        if (!job) throw new Error(`There is no job ${name}`);
        const { type: state, message } = job.status?.conditions?.at(-1) ?? {};
        const record = recordOf(job);
        const facts = { state, message, ...record, last: record.history?.at(-1) };
        expect(facts).toMatchObject(wanted);
        return facts;
      },
      240_000,
    );
  const untilStopped = (name: string, count: number) =>
    eventually(`the pods of ${name} to be stopped`, async () =>
      expect((await podsOf(name)).map(({ status }) => status?.containerStatuses?.[0]?.state)).toMatchObject(
        Array.from({ length: count }, () => ({ terminated: {} })),
      ),
    );

  test.concurrent(
    'the same error in every attempt is called a bug, and its log outlives the pods',
    async () => {
      await create(busyboxJob('bug', { 'muster/restart-scope': 'job' }, [shell(FAIL)]), 'OnFailure');
      await until('bug', { last: { repeats: 3 } });
      expect(await why('bug')).toMatchObject({
        outlook: 'stuck',
        summary: expect.stringContaining(IMPORT_ERROR),
      });
      expect(await muster('logs', 'bug', '--attempt=2', '--no-prefix')).toBe(
        `attempt 2\nTraceback (most recent call last):\n${IMPORT_ERROR}\n`,
      );

      await annotate('bug', { 'muster/identical-failure-limit': '3' });
      await until('bug', {
        state: 'Failed',
        message: expect.stringMatching(/in a row ended with the same error: .*transformers/),
      });
      await env.kubectl('delete', 'pytorchjob/bug');
      await eventually('the kept logs to go with the job', async () =>
        expect(
          await env.client.list(ConfigMaps, {
            namespace,
            labelSelector: 'training.kubeflow.org/job-name=bug',
          }),
        ).toEqual([]),
      );
    },
  );

  test.concurrent('the error is found behind megabytes of binary output and one endless line', async () => {
    const noise =
      "head -c 300000 /dev/urandom; head -c 3000000 /dev/zero | tr '\\0' x; printf '\\033]0;title\\007\\n'";
    await create(busyboxJob('noisy', {}, [shell(`${noise}; ${FAIL}`)]));
    await until('noisy', { state: 'Failed', last: { error: { text: IMPORT_ERROR } } });
    await env.kubectl('delete', 'pod/noisy-master-0');
    const log = await muster('logs', 'noisy', '--attempt=1');
    expect(log).toContain(IMPORT_ERROR);
    expect(log).not.toMatch(/[^\P{Cc}\t\n]/u);
  });

  test.concurrent(
    'a stalled job has its pods stopped and their logs kept, and a progress bar is named',
    async () => {
      const bar = 'echo start; while true; do printf "\\r 3/70 |#   | 1.0it/s" >&2; sleep 1; done';
      await create(busyboxJob('bar', { 'muster/stall-timeout': '6s' }, [shell(bar)]));
      await until('bar', { state: 'Failed', last: { reason: 'Stalled' } });
      await untilStopped('bar', 1);
      expect(await muster('logs', 'bar')).toContain('master-0 | start\n');
      const { cause, evidence, next } = await why('bar');
      expect([cause, [...evidence, ...next].join(' ')]).toEqual([
        'Stalled',
        expect.stringMatching(/progress bar[^]*muster\/stall-/),
      ]);
    },
  );

  test.concurrent(
    'a hang behind a heartbeat names the silent rank, and a progress text catches it',
    async () => {
      const steps = 'for n in 1 2 3; do echo step $n; sleep 0.5; done';
      const master = shell(`${steps}; while true; do echo heartbeat; sleep 1; done`);
      await create(
        busyboxJob('hang', { 'muster/stall-timeout': '6s' }, [master], [shell(`${steps}; sleep 3600`)]),
      );
      await eventually(
        '`why` to name the silent rank',
        async () =>
          expect(await muster('why', 'hang')).toMatch(/NoProgress\n.*hang-worker-0[^]*progress-text='step'/),
        240_000,
      );
      await until('hang', { state: 'Running' });

      await annotate('hang', { 'muster/progress-text': 'step', 'muster/stall-action': 'report' });
      await until('hang', { state: 'Running', message: expect.stringContaining('It seems to be stalled') });
      expect(await why('hang')).toMatchObject({ cause: 'Stalled' });

      await annotate('hang', { 'muster/stall-action': 'fail' });
      await until('hang', {
        state: 'Failed',
        message: expect.stringContaining('a line that contains "step"'),
      });
      await untilStopped('hang', 2);
    },
  );
});
