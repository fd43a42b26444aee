import { describe, expect, test } from '@jest/globals';
import { MPIJobV2beta1, validateJob } from '@muster/crd-schema';
import { Jobs, Pods, Secrets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { TrainingEnv } from './env.fixture.ts';
import { workers } from './jobs.fixture.ts';
import { forceReconcile, scrape } from './metrics.fixture.ts';
import { expectChildren, launcherPod, mpiJob } from './mpi-v2beta1.fixture.ts';
import { conditionsOf } from './scenario.fixture.ts';

const env = new TrainingEnv('mpi-v2beta1');
const SMALL = { Launcher: 1, Worker: 2 };
const NEVER = { Launcher: { restartPolicy: 'Never' }, Worker: 1 };

let shared;
/** Submits a job under its own name to the namespace that one operator serves for all these tests. */
async function submit(manifest) {
  shared ??= env.prepare(manifest).then(async (s) => ({ s, operator: await env.startOperatorFor(s) }));
  return (await shared).s.submitAnother(manifest);
}
const podNames = async (s) => Object.keys(await s.uids(Pods)).filter((name) => name.startsWith(`${s.name}-`));
const readyWorker = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };

test.concurrent('runs to its end, with its key in no log or event', async () => {
  const s = await env.submit(mpiJob(SMALL, { runPolicy: { cleanPodPolicy: 'All' } }));
  const operator = await env.startOperatorFor(s, { args: ['--zap-log-level=debug'] });
  await expectChildren(s);
  const launcher = await launcherPod(s);
  await s.runPods(launcher, ...workers(2));
  await s.reaches('Running');
  const { data, metadata } = await s.find(Secrets, 'j-ssh');
  await forceReconcile(operator, s);

  await s.exitPod(launcher, 0);

  expect(conditionsOf(await s.reaches('Succeeded'))).toEqual([
    'Created=True MPIJobCreated',
    'Running=False MPIJobRunning',
    'Succeeded=True MPIJobSucceeded',
  ]);
  await s.hasExactly(Pods, [launcher]);
  await s.counts('Worker', {});
  await eventually(async () => expect((await s.get(Jobs, 'j-launcher')).status.succeeded).toBe(1));
  expect((await s.event('Normal', 'MPIJobSucceeded')).source.component).toBe('mpi-job-controller');
  expect((await s.get(Secrets, 'j-ssh')).metadata.resourceVersion).toBe(metadata.resourceVersion);
  const published = operator.logs() + JSON.stringify([await s.events(), await s.job()]);
  for (const text of [data['ssh-privatekey'].slice(60, 100), atob(data['ssh-privatekey']).slice(50, 90)])
    expect(published).not.toContain(text);

  const metric = await scrape(operator);
  const names = ['jobs_created_total', 'jobs_successful_total', 'jobs_failed_total', 'is_leader'];
  expect(names.map((name) => metric(`mpi_operator_${name}`))).toEqual([1, 1, 0, 1]);
  expect(metric('mpi_operator_job_info', { launcher: 'j-launcher', namespace: s.namespace })).toBe(1);
  expect(metric('muster_controller_failing_watches')).toBe(0);
  await s.delete(s.jobs, 'j');
  await eventually(async () => expect((await scrape(operator))('mpi_operator_job_info')).toBe(0));
});

test.concurrent('leaves retries to the Job controller, and fails when that does', async () => {
  const s = await submit(mpiJob(NEVER, { runPolicy: { backoffLimit: 1 } }, 'retried'));
  await s.exitPod(await launcherPod(s), 3);
  await s.counts('Launcher', { failed: 1 });
  const second = await launcherPod(s);

  await s.setPodStatus(second, { phase: 'Failed', reason: 'Evicted' });

  const failed = await s.reaches('Failed');
  expect(conditionsOf(failed).at(-1)).toBe('Failed=True BackoffLimitExceeded/Evicted');
  expect(JSON.parse(failed.metadata.annotations['muster/record']).history).toMatchObject([
    { action: 'Restart', first: { exitCode: 3 } },
    { action: 'Fail', first: { pod: second } },
  ]);
  await eventually(async () =>
    expect((await s.get(Jobs, 'retried-launcher')).status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Failed', reason: 'BackoffLimitExceeded' }),
    ),
  );
});

test.concurrent("names the launcher's crash, although the Job controller deletes its pod", async () => {
  const s = await submit(mpiJob(SMALL, { runPolicy: { backoffLimit: 2 } }, 'crashing'));
  const launcher = await launcherPod(s);
  await s.setContainerState(launcher, 'Running', { terminated: { exitCode: 42 } }, 2);

  expect((await s.reaches('Failed')).status.conditions.at(-1).message).toContain('exit code 42');
  await eventually(async () => expect(await podNames(s)).not.toContain(launcher));
});

test.concurrent('stops the launcher of a job whose worker is evicted, and keeps its pod', async () => {
  const s = await submit(mpiJob(SMALL, {}, 'evicted'));
  const launcher = await launcherPod(s);
  await s.bindPod(launcher);
  await s.runPods(launcher);

  await s.setPodStatus('evicted-worker-1', { phase: 'Failed', reason: 'Evicted' });

  expect(conditionsOf(await s.reaches('Failed')).at(-1)).toBe('Failed=True MPIJobEvicted');
  await eventually(async () => expect((await s.get(Pods, launcher)).spec.activeDeadlineSeconds).toBe(1));
  await s.setPodStatus(launcher, { phase: 'Failed', reason: 'DeadlineExceeded' });
  await eventually(async () =>
    expect((await s.get(Jobs, 'evicted-launcher')).status.conditions).toMatchObject([{ type: 'Suspended' }]),
  );
  expect(await podNames(s)).toEqual([launcher, ...workers(2, 'evicted')]);
});

test.concurrent('is active until its pods have stopped, and resumes from the edited templates', async () => {
  const s = await submit(mpiJob(SMALL, {}, 'paused'));
  const launcher = await launcherPod(s);
  await s.bindPod(launcher);
  await s.runPods(launcher, ...workers(2, 'paused'));
  await s.reaches('Running');

  await s.edit({ runPolicy: { suspend: true } });
  await s.counts('Worker', {});
  await eventually(async () =>
    expect((await s.get(Pods, launcher)).metadata.deletionTimestamp).toBeDefined(),
  );
  await s.counts('Launcher', { active: 1 });
  await s.finishDeletion(launcher);
  await s.counts('Launcher', {});

  const template = { spec: { nodeSelector: { flavor: 'spot' } } };
  await s.edit({ runPolicy: { suspend: false }, mpiReplicaSpecs: { Launcher: { template } } });
  expect((await s.get(Pods, await launcherPod(s))).spec).toMatchObject(template.spec);
});

test.concurrent('restarts as a whole, with the same keys and a new Job', async () => {
  const manifest = mpiJob(NEVER, {}, 'whole');
  manifest.metadata.annotations = { 'muster/restart-scope': 'job' };
  const s = await submit(manifest);
  const worker = await s.setPodStatus('whole-worker-0', readyWorker);
  const launcher = await launcherPod(s);
  const { data } = await s.get(Secrets, 'whole-ssh');

  await s.exitPod(launcher, 1);

  await s.find(Pods, 'whole-worker-0', worker);
  expect([await podNames(s), await s.get(Jobs, 'whole-launcher')]).toEqual([['whole-worker-0'], undefined]);
  await s.setPodStatus('whole-worker-0', readyWorker);
  await s.exitPod(await launcherPod(s), 0);
  await s.reaches('Succeeded');
  expect((await s.get(Secrets, 'whole-ssh')).data).toEqual(data);
});

describe('validateJob and the API server', () => {
  const refusalOf = (manifest) =>
    env.client
      .create(
        MPIJobV2beta1,
        { ...manifest, metadata: { ...manifest.metadata, namespace: env.namespace } },
        { dryRun: true, fieldValidation: 'Strict' },
      )
      .then(
        () => '',
        ({ message }) => message.replaceAll(/\[(.*?)]/g, '.$1'),
      );

  test.each([
    ['no workers', mpiJob({ Launcher: 1 })],
    ['a key that makes no pods', mpiJob({ ...SMALL, Evaluator: 1 })],
    ['the longest name', mpiJob({ Launcher: 1, Worker: 10 }, {}, 'a'.repeat(54))],
    ['MultiKueue', mpiJob(SMALL, { runPolicy: { managedBy: 'kueue.x-k8s.io/multikueue' } })],
  ])('both accept %s', async (_, manifest) => {
    expect([validateJob(MPIJobV2beta1, manifest).errors, await refusalOf(manifest)]).toEqual([[], '']);
  });

  test.each([
    ['spec.mpiReplicaSpecs[Launcher]', mpiJob({ Worker: 1 })],
    ['spec.mpiReplicaSpecs[Launcher].replicas', mpiJob({ Launcher: 2 })],
    ['spec.mpiReplicaSpecs[Worker].replicas', mpiJob({ Launcher: 1, Worker: 0 })],
    ['spec.mpiReplicaSpecs[Worker].replicas', mpiJob({ Launcher: 1, Worker: { replicas: undefined } })],
    [
      'spec.mpiReplicaSpecs[Worker].restartPolicy',
      mpiJob({ Launcher: 1, Worker: { restartPolicy: 'ExitCode' } }),
    ],
    ['spec.launcherCreationPolicy', mpiJob(SMALL, { launcherCreationPolicy: 'WaitForWorkers' })],
    ['spec.mpiImplementation', mpiJob(SMALL, { mpiImplementation: 'openmpi' })],
    ['spec.slotsPerWorker', mpiJob(SMALL, { slotsPerWorker: -1 })],
    ['spec.mainContainer', mpiJob(SMALL, { mainContainer: 'mpi' })],
    [
      'spec.runPolicy.managedBy',
      mpiJob(SMALL, { runPolicy: { managedBy: 'kubeflow.org/training-operator' } }),
    ],
    ['metadata.name', mpiJob(SMALL, {}, '1st')],
    ['metadata.name', mpiJob({ Launcher: 1, Worker: 11 }, {}, 'a'.repeat(54))],
    ['metadata.name', mpiJob({ Launcher: 1 }, {}, 'a'.repeat(55))],
  ])('both refuse a bad %s (%#)', async (path, manifest) => {
    expect(validateJob(MPIJobV2beta1, manifest).errors.map((error) => error.path)).toEqual([path]);
    expect(await refusalOf(manifest)).toContain(path.replaceAll(/\[(.*?)]/g, '.$1'));
  });
});
