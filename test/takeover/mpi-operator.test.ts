import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import type { SwitchReport } from '@muster/takeover';
import { TestEnv, USER } from './env.ts';
import { childrenIn, type MpiJobOptions, mpiJobOf, untilCondition } from './mpi-jobs.ts';
import { findMpiOperator } from './upstream.ts';
import { jobOf, NAMESPACE } from './workloads.ts';

jest.setTimeout(600_000);

const mpiOperator = findMpiOperator('standalone');
if (!mpiOperator)
  process.stderr.write(
    '\n*** SKIPPED, mpi-operator WAS NOT RUN: set MPI_OPERATOR_BINARY and MPI_OPERATOR_SOURCE\n\n',
  );

const suspended = { spec: { runPolicy: { suspend: true } } };
/** Those whose name ends in -a go on under Muster, and the others only after the rollback. */
const JOBS: Readonly<Record<string, MpiJobOptions>> = {
  'running-a': {},
  running: {
    spec: { mpiImplementation: 'Intel', slotsPerWorker: 2, runPolicy: { activeDeadlineSeconds: 3600 } },
  },
  elastic: { workers: 2 },
  'as-worker': { spec: { runLauncherAsWorker: true, mpiImplementation: 'MPICH' } },
  'waiting-a': { waits: true },
  waiting: { waits: true },
  'suspended-a': {},
  suspended,
  succeeded: {},
  failed: { exitCode: 1, spec: { runPolicy: { backoffLimit: 0 } } },
};

const waitingFor = (name: string) => ({
  severity: 'warning',
  subject: `MPIJob ${NAMESPACE}/${name}`,
  message: expect.stringContaining('WaitingToStart'),
});

// Each test continues from the state that the previous one left.
(mpiOperator ? describe : describe.skip)(
  'where Muster runs the other kinds beside the real mpi-operator',
  () => {
    let env: TestEnv;
    let dryRun: SwitchReport;
    let children: Record<string, object>;
    let otherPods: string[];

    const patch = (name: string, body: object) =>
      env.kubectl('patch', `mpijob/${name}`, '--type=merge', `--patch=${JSON.stringify(body)}`);
    const scale = (replicas: number) =>
      patch('elastic', { spec: { mpiReplicaSpecs: { Worker: { replicas } } } });
    const resume = (name: string) => patch(name, { spec: { runPolicy: { suspend: false } } });

    const untilDiscovered = (count: number) =>
      env.eventually(`${count} workers in discover_hosts.sh`, async () => {
        const script = await env.field('configmap/elastic-config', String.raw`.data.discover_hosts\.sh`);
        expect(script.match(/^echo /gm)).toHaveLength(count);
      });

    async function expectToSucceed(...names: string[]): Promise<void> {
      for (const name of names) env.letSucceed(name);
      await untilCondition(env, 'Succeeded', ...names);
    }

    /** The uids of the pods of Muster's operator for the other kinds. */
    async function readOtherPods(): Promise<string[]> {
      const pods = await env.pods('muster-system');
      return pods
        .filter(({ metadata }) => metadata.labels?.['muster/deployment'] === 'muster-training-operator')
        .map(({ metadata }) => metadata.uid);
    }

    /** Notes the children once no pod is starting or stopping, and each host file lists the workers that run. */
    async function recordChildren(): Promise<void> {
      await env.eventually('the pods and host files to settle', async () => {
        const pods = await env.pods();
        expect(
          pods.filter(({ metadata, status }) => metadata.deletionTimestamp || status?.phase === 'Pending'),
        ).toEqual([]);
        children = await childrenIn(env);
        for (const name of ['waiting', 'elastic']) {
          const workers = pods.filter(({ metadata }) => metadata.name.startsWith(`${name}-worker-`));
          expect(JSON.stringify(children[`ConfigMap/${name}-config`]).match(/echo /g)).toHaveLength(
            workers.length,
          );
        }
      });
    }

    beforeAll(async () => {
      env = new TestEnv(mpiOperator ? [mpiOperator] : []);
      await env.start({ paused: false, 'trainingOperator.mpiPaused': true });
      await env.submit(
        ...Object.entries(JOBS).map(([name, options]) => mpiJobOf(name, env.signalFolder, options)),
        jobOf('PyTorchJob', 'pytorch', env.signalFolder, { runPolicy: { cleanPodPolicy: 'None' } }),
      );
      await untilCondition(env, 'Running', 'running-a', 'running', 'elastic', 'as-worker', 'suspended-a');
      await patch('suspended-a', suspended);
      env.letSucceed('failed');
      await expectToSucceed('succeeded');
      await untilCondition(env, 'Failed', 'failed');
      await untilCondition(env, 'Suspended', 'suspended-a', 'suspended');
      await env.kubectl('wait', '--for=condition=Running', '--timeout=3m', 'pytorchjob/pytorch');
      await env.eventually('the suspended job to have no pods', async () => {
        expect((await env.pods()).filter(({ metadata }) => metadata.name.startsWith('suspended'))).toEqual(
          [],
        );
      });
      // Before 0.7, mpi-operator gave a launcher no index.
      await env.kubectl(
        ...['label', 'pods', 'training.kubeflow.org/replica-index-'],
        '--selector=batch.kubernetes.io/job-name=as-worker-launcher',
      );
      await recordChildren();
      otherPods = await readOtherPods();
      expect(otherPods).toHaveLength(1);
    });
    afterAll(() => env?.stop());

    test('the chart refuses to run MPIJob beside it', async () => {
      await expect(env.helm({ 'trainingOperator.mpiPaused': false })).rejects.toThrow(
        'mpi-operator runs as the Deployment mpi-operator/mpi-operator',
      );
    });

    test('a dry run finds it, predicts no harm, and writes nothing', async () => {
      const written = env.audit.mark();
      dryRun = await env.takeover();
      expect(written().filter(({ user }) => user === USER)).toEqual([]);
      expect(dryRun).toMatchObject({
        old: [{ program: 'mpi-operator', namespace: 'mpi-operator', name: 'mpi-operator' }],
        muster: [{ name: 'muster-training-operator-mpijob' }],
        findings: [waitingFor('waiting'), waitingFor('waiting-a')],
      });
      expect(dryRun.workloads).toHaveLength(Object.keys(JOBS).length);
    });

    test('a takeover makes the writes that were predicted, and changes no pod, Job, key or host file', async () => {
      const written = env.audit.mark();
      const { outcome, helmValues = {} } = await env.takeover('--apply');
      // Four jobs run, with five workers, and four that wait or have ended have a worker each.
      expect(outcome).toEqual({ kept: 13, lost: [] });

      await env.expectPredictedWrites(dryRun, written, (user) => user.endsWith('-mpijob'), 60_000);
      await env.helm(helmValues);
      expect(await childrenIn(env)).toEqual(children);
      expect(await env.pods('mpi-operator')).toEqual([]);
    });

    test('Muster ends, resumes and scales the jobs that mpi-operator began, with their keys', async () => {
      env.letSucceed('waiting-a-ready');
      await env.eventually("Muster's webhook to answer", () => resume('suspended-a'));
      await scale(3);
      await expectToSucceed('running-a', 'waiting-a', 'suspended-a');
      await untilDiscovered(3);

      // A resumed job gets a new Job, so that it has the template as it is now.
      const changed = /^(Job\/suspended-a|ConfigMap\/(elastic|suspended-a|running-a))-/;
      const kept = Object.entries(children).filter(([key]) => !changed.test(key));
      expect(await childrenIn(env)).toMatchObject(Object.fromEntries(kept));
    });

    test('a rollback refuses while Muster restarts a whole job', async () => {
      const annotations = { 'muster/restart-scope': 'job' };
      await env.submit(mpiJobOf('restarted', env.signalFolder, { annotations }));
      await untilCondition(env, 'Running', 'restarted');
      // The finalizer keeps the old worker, and with it the restart, until it is removed.
      const hold = (finalizers: string[]) =>
        env.kubectl(
          'patch',
          'pod/restarted-worker-0',
          '--type=merge',
          `--patch=${JSON.stringify({ metadata: { finalizers } })}`,
        );
      await hold(['example.com/hold']);
      await env.kubectl('annotate', 'mpijob/restarted', 'muster/restart-requested=1');
      await untilCondition(env, 'Restarting', 'restarted');
      await expect(env.takeover('--rollback')).rejects.toThrow('accept them with --force');
      await hold([]);
      await untilCondition(env, 'Running', 'restarted');
    });

    test('a rollback changes no pod, Job, key or host file, also of the jobs that Muster began', async () => {
      await env.submit(
        mpiJobOf('later', env.signalFolder, { spec: { runLauncherAsWorker: true } }),
        mpiJobOf('later-suspended', env.signalFolder, suspended),
      );
      await untilCondition(env, 'Running', 'later');
      await untilCondition(env, 'Suspended', 'later-suspended');
      await recordChildren();

      const written = env.audit.mark();
      const { outcome, findings, helmValues = {} } = await env.takeover('--rollback');
      expect(outcome?.lost).toEqual([]);
      expect(findings).toMatchObject([{ severity: 'warning', subject: 'MPIJob team/restarted' }]);
      await env.helm(helmValues);
      await env.eventually('mpi-operator to have reconciled every job', async () => {
        const log = await env.node.kubectl(['logs', '--namespace=mpi-operator', 'deployment/mpi-operator']);
        for (const name of [...Object.keys(JOBS), 'restarted', 'later', 'later-suspended'])
          expect(log).toContain(`Successfully synced '${NAMESPACE}/${name}'`);
      });
      // mpi-operator gives a suspended job a suspended Job, where Muster makes none.
      expect(await childrenIn(env)).toEqual({
        ...children,
        'Job/later-suspended-launcher': expect.anything(),
      });
      const byMpiOperator = written().filter(
        ({ user, resource }) => user.endsWith(':mpi-operator') && resource !== 'leases',
      );
      expect(byMpiOperator.filter(({ resource }) => !['events', 'mpijobs'].includes(resource))).toMatchObject(
        [{ verb: 'create', name: 'later-suspended-launcher' }],
      );
    });

    test('a second takeover would keep what was done meanwhile', async () => {
      await env.eventually('the API server to accept a change', () => scale(1));
      await untilDiscovered(1);
      expect((await env.takeover()).findings).toEqual([waitingFor('waiting')]);
    });

    test('mpi-operator ends all the other jobs, on the pods that they had', async () => {
      env.letSucceed('waiting-ready');
      await Promise.all(['suspended', 'later-suspended'].map(resume));
      await expectToSucceed(
        ...['running', 'elastic', 'as-worker', 'waiting', 'suspended'],
        ...['restarted', 'later', 'later-suspended'],
      );
      const kept = Object.entries(children).filter(
        ([key]) => /^(Pod|Secret)\//.test(key) && !/^Pod\/elastic-worker-[12]$/.test(key),
      );
      expect(await childrenIn(env)).toMatchObject(Object.fromEntries(kept));
    });

    test('the operator of the other kinds has run throughout', async () => {
      expect(await readOtherPods()).toEqual(otherPods);
      env.letSucceed('pytorch');
      await env.kubectl('wait', '--for=condition=Succeeded', '--timeout=3m', 'pytorchjob/pytorch');
    });
  },
);
