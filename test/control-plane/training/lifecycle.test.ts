import { expect, test } from '@jest/globals';
import { HorizontalPodAutoscalers, Pods, Services } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { AUTOSCALED, type Job, job, replicaSpecs, workers } from './jobs.fixture.ts';
import { conditionsOf, type Scenario } from './scenario.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';

const env = new TrainingEnv('with-operators');

const secondsRun = ({ status }: Job) =>
  (Date.parse(status?.completionTime ?? '') - Date.parse(status?.startTime ?? '')) / 1000;

const terminating = (s: Scenario, name: string) =>
  eventually(async () => expect((await s.get(Pods, name))?.metadata.deletionTimestamp).toBeDefined());

/** Both workers run, and the second is on a node, so that it stays terminating when deleted. */
async function startTwo(restartPolicy: string, runPolicy = {}): Promise<Scenario> {
  const s = await env.submit(job('JAXJob', { Worker: { replicas: 2, restartPolicy } }, { runPolicy }));
  await s.bindPod('j-worker-1');
  await s.runPods(...workers(2));
  await s.counts('Worker', { active: 2 });
  return s;
}

test.concurrent('fails a job at its deadline although nothing else changes', async () => {
  const s = await env.submit(job('JAXJob', { Worker: 1 }, { runPolicy: { activeDeadlineSeconds: 3 } }));
  const failed = await s.reaches('Failed');
  expect(failed.status?.conditions?.at(-1)).toMatchObject({
    reason: 'JAXJobFailed',
    message: expect.stringMatching(/deadline/i),
  });
  expect(secondsRun(failed)).toBeGreaterThanOrEqual(3);
});

test.concurrent('follows a deadline that is shortened', async () => {
  const s = await startTwo('Never', { activeDeadlineSeconds: 3600 });
  await s.edit({ runPolicy: { activeDeadlineSeconds: 4 } });
  expect(secondsRun(await s.reaches('Failed'))).toBeGreaterThanOrEqual(4);
});

test.concurrent('counts the deadline from a resume', async () => {
  const s = await startTwo('Never');
  const { status } = await s.edit({ runPolicy: { suspend: true, activeDeadlineSeconds: 2 } });
  await s.reaches('Suspended');
  const firstDeadline = Date.parse(status?.startTime ?? '') + 2000;
  await eventually(() => expect(Date.now()).toBeGreaterThan(firstDeadline));

  await s.edit({ runPolicy: { suspend: false } });

  const failed = await s.reaches('Failed');
  expect(Date.parse(failed.status?.startTime ?? '')).toBeGreaterThanOrEqual(firstDeadline);
  expect(secondsRun(failed)).toBeGreaterThanOrEqual(2);
});

test.concurrent(
  'ends a job on a permanent exit code, and deletes it when its time to live is over',
  async () => {
    const s = await env.submit(job('PyTorchJob', { Master: { restartPolicy: 'ExitCode' } }));
    const uid = await s.exitPod('j-master-0', 1);
    expect((await s.reaches('Failed')).status?.completionTime).toBeDefined();
    await s.event('Warning', 'PyTorchJobFailed');
    expect(await s.uids(Pods)).toEqual({ 'j-master-0': uid });

    await s.edit({ runPolicy: { ttlSecondsAfterFinished: 3 } });

    await s.hasExactly(s.jobs, []);
    await s.event('Normal', 'SuccessfulDeleteJob');
  },
);

test.concurrent('gives a pod that is always killed three attempts under a backoff limit of two', async () => {
  const s = await env.submit(
    job('TFJob', { Worker: { restartPolicy: 'ExitCode' } }, { runPolicy: { backoffLimit: 2 } }),
  );
  for (let retry = 0; retry < 2; retry++) {
    await s.runPods('j-worker-0');
    expect(conditionsOf(await s.reaches('Running'))).toEqual([
      'Created=True TFJobCreated',
      'Running=True TFJobRunning',
    ]);
    await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
    expect(conditionsOf(await s.reaches('Restarting'))).toEqual([
      'Created=True TFJobCreated',
      'Restarting=True TFJobRestarting',
    ]);
  }
  const last = await s.exitPod('j-worker-0', 137);

  await s.reaches('Failed');
  expect(await s.uids(Pods)).toEqual({ 'j-worker-0': last });
  await s.event('Warning', 'TFJobRestarting');
});

test.concurrent(
  "counts a container's restarts against the backoff limit, and reports why it waits",
  async () => {
    const s = await env.submit(job('PyTorchJob', { Master: 1 }, { runPolicy: { backoffLimit: 2 } }));
    const waiting = { reason: 'CrashLoopBackOff', message: 'back-off 10s' };
    await s.setContainerState('j-master-0', 'Running', { waiting }, 1);
    expect((await s.event('Warning', 'CrashLoopBackOff')).message).toContain('back-off 10s');
    await s.reaches('Running');

    await s.setContainerState('j-master-0', 'Running', { waiting }, 2);
    await s.reaches('Failed');
  },
);

test.concurrent.each([0, 143])(
  'replaces a drained pod that exits with %d, without counting against the backoff limit',
  async (code) => {
    const s = await startTwo('OnFailure', { backoffLimit: 0 });
    await s.delete(Pods, 'j-worker-1');
    const drained = await s.exitPod('j-worker-1', code);
    await s.finishDeletion('j-worker-1');

    await s.find(Pods, 'j-worker-1', drained);
    await s.runPods('j-worker-1');
    await s.counts('Worker', { active: 2 });
    await s.reaches('Running');
  },
);

test.concurrent('fails a job whose drained pod may never restart, though it exits with 0', async () => {
  const s = await startTwo('Never');
  await s.delete(Pods, 'j-worker-1');
  await s.exitPod('j-worker-1', 0);
  expect((await s.reaches('Failed')).status?.replicaStatuses?.Worker?.succeeded).toBeUndefined();
});

test.concurrent(
  'after scaling in, neither counts a terminating pod nor recreates the indexes below it',
  async () => {
    const s = await env.submit(job('JAXJob', { Worker: 4 }));
    await s.bindPod('j-worker-3');
    await s.runPods(...workers(4));
    await s.counts('Worker', { active: 4 });

    await s.scale(1);
    await terminating(s, 'j-worker-3');
    await s.exitPod('j-worker-3', 143);
    const left = await s.hasExactly(Pods, ['j-worker-0', 'j-worker-3']);
    await s.waitForReconcile();
    expect(await s.uids(Pods)).toEqual(left);

    await s.exitPod('j-worker-0', 0);
    await s.reaches('Succeeded');
    await s.counts('Worker', { succeeded: 1 });
  },
);

test.concurrent('suspends and resumes as Kueue does, building pods from the edited templates', async () => {
  const s = await env.submit(job('PyTorchJob', { Master: 1, Worker: 1 }, { runPolicy: { suspend: true } }));
  const names = ['j-master-0', 'j-worker-0'];
  const switchTo = (suspend: boolean, nodeSelector: object | null) => {
    const role = { template: { spec: { nodeSelector } } };
    return s.edit({ runPolicy: { suspend }, pytorchReplicaSpecs: { Master: role, Worker: role } });
  };
  const selectors = async () => (await s.list(Pods)).map(({ spec }) => spec?.nodeSelector);

  const queued = await s.reaches('Suspended');
  expect(conditionsOf(queued)).toEqual([
    'Created=True PyTorchJobCreated',
    'Suspended=True PyTorchJobSuspended',
  ]);
  expect(queued.status?.startTime).toBeUndefined();
  expect(await s.uids(Pods)).toEqual({});

  await switchTo(false, { pool: 'spot' });
  await s.hasReplicas(names);
  expect(await selectors()).toEqual([{ pool: 'spot' }, { pool: 'spot' }]);
  expect(conditionsOf(await s.reaches('Created'))).toContain('Suspended=False PyTorchJobResumed');
  await s.runPods('j-master-0');
  await s.exitPod('j-worker-0', 0);
  await s.counts('Worker', { succeeded: 1 });
  const running = await s.reaches('Running');

  await s.edit({ runPolicy: { suspend: true } });
  await switchTo(true, null);
  await s.hasReplicas([]);
  await s.counts('Master', {});
  const preempted = await s.reaches('Suspended');
  expect(conditionsOf(preempted)).toContain('Running=False PyTorchJobSuspended');
  expect(preempted.status?.startTime).toBe(running.status?.startTime);

  await switchTo(false, { pool: 'reserved' });
  await s.hasReplicas(names);
  expect(await selectors()).toEqual([{ pool: 'reserved' }, { pool: 'reserved' }]);
  await s.counts('Worker', {});
  await s.exitPod('j-master-0', 0);
  await s.reaches('Succeeded');
  expect(await s.kubectl(['get', 'pytorchjob/j'])).toMatch(/^NAME +STATE +AGE\nj +Succeeded /);
  await s.event('Normal', 'PyTorchJobSuspended');
  await s.event('Normal', 'PyTorchJobResumed');
});

test.concurrent('does not count a pod that is still ending from before a resume', async () => {
  const s = await startTwo('Never');
  await s.edit({ runPolicy: { suspend: true } });
  await terminating(s, 'j-worker-1');
  await s.hasExactly(Pods, ['j-worker-1']);
  await s.edit({ runPolicy: { suspend: false } });
  await s.find(Pods, 'j-worker-0');

  const old = await s.exitPod('j-worker-1', 143);
  await s.runPods('j-worker-0');
  await s.counts('Worker', { active: 1 });
  await s.finishDeletion('j-worker-1');

  await s.find(Pods, 'j-worker-1', old);
  await s.reaches('Running');
});

test.concurrent.each([
  ['Running', ['j-master-0']],
  ['All', []],
])('deletes every Service under the clean-up policy %s', async (cleanPodPolicy, kept) => {
  const s = await env.submit(job('XGBoostJob', { Master: 1, Worker: 3 }, { runPolicy: { cleanPodPolicy } }));
  await s.hasReplicas(['j-master-0', ...workers(3)]);
  await s.runPods('j-worker-0');
  await s.exitPod('j-worker-1', 0);
  await s.counts('Worker', { active: 1, succeeded: 1 });
  await s.delete(Pods, 'j-worker-1');

  await s.exitPod('j-master-0', 0);

  await s.hasExactly(Services, []);
  await s.hasExactly(Pods, kept);
  await s.reaches('Succeeded');
});

test.concurrent('keeps an autoscaler only while an elastic job with metrics runs', async () => {
  const s = await env.submit(job('PyTorchJob', { Worker: 2 }, AUTOSCALED));
  const autoscaler = () => s.find(HorizontalPodAutoscalers, 'j');
  expect(await autoscaler()).toMatchObject({
    metadata: { ownerReferences: await s.owners() },
    spec: {
      scaleTargetRef: { apiVersion: 'kubeflow.org/v1', kind: 'PyTorchJob', name: 'j' },
      ...AUTOSCALED.elasticPolicy,
    },
  });
  await s.edit({ elasticPolicy: { maxReplicas: 8 } });
  await eventually(async () => expect((await autoscaler()).spec?.maxReplicas).toBe(8));

  for (const [off, on] of [
    [{ elasticPolicy: { metrics: null } }, AUTOSCALED],
    [{ runPolicy: { suspend: true } }, { runPolicy: { suspend: false } }],
  ] as const) {
    await s.edit(off);
    await s.hasExactly(HorizontalPodAutoscalers, []);
    if ('runPolicy' in off) await s.hasReplicas([]);
    await s.edit(on);
    await autoscaler();
  }

  await s.exitPod('j-worker-1', 0);
  await s.reaches('Succeeded');
  await s.hasExactly(HorizontalPodAutoscalers, []);
});

test.concurrent(
  'restores the record that kubectl replace erases, so that the job gains no extra retry',
  async () => {
    const s = await env.submit(
      job('JAXJob', { Worker: { restartPolicy: 'ExitCode' } }, { runPolicy: { backoffLimit: 1 } }),
    );
    const second = await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
    expect(second.metadata.annotations).toBeUndefined();

    // kubectl reads the version and then writes, so a status write in between is a conflict.
    await eventually(() => s.kubectl(['replace', '--filename=-'], s.manifest));

    await s.event('Warning', 'RecordRestored');
    expect((await s.job()).metadata.annotations).toHaveProperty(['muster/record']);
    await s.exitPod('j-worker-0', 137);
    await s.reaches('Failed');
    expect(await s.uids(Pods)).toEqual({ 'j-worker-0': second.metadata.uid });
  },
);

test.concurrent("records a job's progress in events that name it and its controller", async () => {
  const manifest = job(
    'TFJob',
    { Worker: { pod: { restartPolicy: 'Always' } } },
    { runPolicy: { cleanPodPolicy: 'All' } },
  );
  const s = await env.submit(manifest);
  expect((await s.find(Pods, 'j-worker-0')).spec?.restartPolicy).toBe('Never');
  expect(replicaSpecs(await s.job()).Worker?.restartPolicy).toBeUndefined();
  await s.setPodStatus('j-worker-0', {
    conditions: [
      { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no GPU is free' },
    ],
  });
  expect((await s.event('Warning', 'Unschedulable')).message).toContain('no GPU is free');
  await s.find(Services, 'j-worker-0');
  await s.exitPod('j-worker-0', 0);

  const { uid } = (await s.job()).metadata;
  await s.event('Warning', 'SetPodTemplateRestartPolicy');
  for (const reason of [
    'SuccessfulCreatePod',
    'SuccessfulCreateService',
    'ExitedWithCode',
    'TFJobSucceeded',
    'SuccessfulDeletePod',
    'SuccessfulDeleteService',
  ])
    expect(await s.event('Normal', reason)).toMatchObject({
      involvedObject: { apiVersion: 'kubeflow.org/v1', uid },
      source: { component: 'tfjob-controller' },
    });
});
