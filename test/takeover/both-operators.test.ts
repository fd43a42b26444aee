import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { TestEnv } from './env.ts';
import { childrenIn, mpiJobOf, untilCondition } from './mpi-jobs.ts';
import { findMpiOperator, findTrainingOperatorWithoutMpi } from './upstream.ts';
import { jobOf } from './workloads.ts';

jest.setTimeout(600_000);

// Any scheduler but Volcano is taken for scheduler-plugins. This one ignores the PodGroups, and so places the pods.
const MPI_VALUES = { mpiGangScheduler: 'default-scheduler', mpiClusterDomain: 'cluster.local' };
const MPI_FLAGS = [
  `--gang-scheduling=${MPI_VALUES.mpiGangScheduler}`,
  `--cluster-domain=${MPI_VALUES.mpiClusterDomain}`,
];
const upstreams = [findTrainingOperatorWithoutMpi(), findMpiOperator('kubeflow', MPI_FLAGS)].filter(
  (each) => each !== undefined,
);
const GO = { mpi: 'mpi-operator', others: 'training-operator' };
const MUSTER = { mpi: 'muster-training-operator-mpijob', others: 'muster-training-operator' };

// Each test continues from the state that the previous one left.
(upstreams.length === 2 ? describe : describe.skip)(
  'under the real training-operator and mpi-operator',
  () => {
    let env: TestEnv;
    let children: Record<string, object>;
    let round = 0;

    /** The uid of each operator's pod, by the name of its Deployment. */
    async function operatorPods(): Promise<Record<string, string>> {
      const pods = [...(await env.pods('kubeflow')), ...(await env.pods('muster-system'))];
      const named = pods.map(({ metadata: { name, uid } }) => [name.replace(/(-\w+){2}$/, ''), uid] as const);
      return Object.fromEntries(named.filter(([name]) => name.includes('operator')));
    }

    /** Shows that both kinds can be submitted, and have an operator. */
    async function expectNewJobsToSucceed(): Promise<void> {
      const name = `round-${++round}`;
      env.letSucceed(name);
      await env.submit(mpiJobOf(name, env.signalFolder), jobOf('JAXJob', `${name}-jax`, env.signalFolder));
      env.letSucceed(`${name}-jax`);
      await untilCondition(env, 'Succeeded', name);
      await env.kubectl('wait', '--for=condition=Succeeded', '--timeout=3m', `jaxjob/${name}-jax`);
    }

    beforeAll(async () => {
      env = new TestEnv(upstreams, MPI_VALUES);
      await env.start();
      await env.submit(mpiJobOf('mpi', env.signalFolder), jobOf('PyTorchJob', 'pytorch', env.signalFolder));
      await env.kubectl(
        'wait',
        '--for=condition=Running',
        '--timeout=3m',
        'mpijob/mpi',
        'pytorchjob/pytorch',
      );
      children = await childrenIn(env, 'podgroups');
      expect(Object.keys(children)).toContain('PodGroup/mpi');
    });
    afterAll(() => env?.stop());

    test('it asks which to take over', () =>
      expect(env.takeover('--apply')).rejects.toThrow('choose with --only mpi-operator or --only others'));

    test.each([
      { flag: '--apply', only: 'mpi-operator', stays: GO.others, starts: MUSTER.mpi },
      { flag: '--apply', only: 'others', stays: MUSTER.mpi, starts: MUSTER.others },
      { flag: '--rollback', only: 'mpi-operator', stays: MUSTER.others, starts: GO.mpi },
      { flag: '--apply', only: 'mpi-operator', stays: MUSTER.others, starts: MUSTER.mpi },
      { flag: '--rollback', only: 'others', stays: MUSTER.mpi, starts: GO.others },
    ])(
      '$flag --only $only starts $starts, and leaves $stays running',
      async ({ flag, only, stays, starts }) => {
        const before = await operatorPods();
        const { outcome, findings, helmValues = {} } = await env.takeover(flag, `--only=${only}`);
        expect({ findings, lost: outcome?.lost }).toEqual({ findings: [], lost: [] });
        await env.helm(helmValues);
        await expectNewJobsToSucceed();
        expect(await operatorPods()).toEqual({ [stays]: before[stays], [starts]: expect.any(String) });
        expect(await childrenIn(env, 'podgroups')).toMatchObject(children);
      },
    );

    test('it asks which to roll back', () =>
      expect(env.takeover('--rollback')).rejects.toThrow('choose with --only mpi-operator or --only others'));
  },
);
