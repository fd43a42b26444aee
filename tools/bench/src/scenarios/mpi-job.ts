import { allKinds, crdsYaml, MPIJobV2beta1 } from '@muster/crd-schema';
import { startMpiOperator, startOperator } from '@muster/local-cluster';
import { bareName, CONCURRENCIES, createRequest, startBare } from '../contenders/bare.ts';
import type { BareRequest } from '../contenders/bare-process.ts';
import type { Contender, ReadyContender } from '../contenders/contender.ts';
import {
  killWithScope,
  muster,
  musterOnDeno,
  operator,
  type OperatorContender,
} from '../contenders/operators.ts';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { measureTrial, untilComplete } from '../measure/measure-trial.ts';
import { TRIAL_MEASURES } from '../measure/measures.ts';
import { ratio } from '../report/target.ts';
import { count } from '../work/jobs.ts';
import { mpiJobOf, MpiJobs, mpiNamesOf, plannedMpiWrites } from '../work/mpi-job.ts';
import { collectionPath } from '../work/writes.ts';
import { storedBy } from './creation.ts';
import type { Entry, Scenario, Settings } from './scenario.ts';

const TUNED_NAME = 'mpi-operator, tuned';

/** No effective limit on its requests or on its queue. */
const TUNED = [
  '--kube-api-qps=1000000',
  '--kube-api-burst=1000000',
  '--controller-queue-rate-limit=1000000',
  '--controller-queue-burst=1000000',
  '--threadiness=16',
];

export function mpiJob({ replicas: workers, mpiOperator: binary }: Settings): Scenario {
  const entry = (
    traits: Pick<Contender, 'name' | 'isBaseline' | 'output' | 'maxRounds'>,
    prepare: (env: BenchEnv, scope: Scope) => Promise<ReadyContender>,
  ): Entry => ({
    ...traits,
    async run(env, scope) {
      await warmUp(env, scope);
      const ready = await prepare(env, scope);
      const expected = new ExpectedObjects(mpiNamesOf(workers));
      const sample = await measureTrial(env, ready, expected, untilComplete(ready.begin), scope);
      return { sample, stored: await storedBy(traits, env, scope) };
    },
  });
  const ofOperator = (contender: OperatorContender) =>
    entry(contender, async (env, scope) => ({
      ...(await contender.start(env, scope)),
      begin: () => env.client.submit(MpiJobs, mpiJobOf(workers), { signal: scope.signal }),
    }));
  const ofBareClient = (concurrency: number) =>
    entry({ name: bareName(concurrency), isBaseline: true, output: 'muster' }, (env, scope) =>
      startBare(env, concurrency, bareBatches(workers), scope),
    );

  return {
    title: `One MPIJob of ${count(workers)} workers, until all its children exist`,
    measures: TRIAL_MEASURES,
    crds: crdsYaml(allKinds.map((kind) => (kind.kind === MPIJobV2beta1.kind ? MPIJobV2beta1 : kind))),
    entries: [
      ...[muster, musterOnDeno].map(ofOperator),
      ...CONCURRENCIES.map(ofBareClient),
      ...(binary === undefined ? [] : mpiOperators(binary)).map(ofOperator),
    ],
    targets: [ratio('seconds', 1 / 1.5, TUNED_NAME)],
    profiled: (env, scope) => async (runtime, onBegin) => {
      const { signal } = scope;
      await warmUp(env, scope);
      const started = killWithScope(await startOperator(env.cluster, { runtime, signal }), scope);
      const begin = () => {
        onBegin();
        return env.client.submit(MpiJobs, mpiJobOf(workers), { signal });
      };
      await measureTrial(env, started, new ExpectedObjects(mpiNamesOf(workers)), untilComplete(begin), scope);
      return started;
    },
  };
}

function mpiOperators(binary: string): OperatorContender[] {
  const settings = [
    { name: TUNED_NAME, args: TUNED },
    { name: 'mpi-operator, defaults', args: [], maxRounds: 1 },
  ];
  return settings.map(({ args, ...traits }) =>
    operator({ ...traits, output: 'mpi-operator' }, ({ cluster }, signal) =>
      startMpiOperator(cluster, { binary, args, sharesNetwork: true, signal }),
    ),
  );
}

/** The job, and then its first status and its children. */
function bareBatches(workers: number): BareRequest[][] {
  const { uid, status, children } = plannedMpiWrites(workers);
  const job = mpiJobOf(workers);
  const path = collectionPath(MpiJobs);
  return [
    [{ method: 'POST', path, body: JSON.stringify(job), placeholder: { uid, role: 'assigns' } }],
    [
      { method: 'PATCH', path: `${path}/${job.metadata.name}/status`, body: JSON.stringify({ status }) },
      ...children.map((child): BareRequest => ({
        ...createRequest(child),
        placeholder: { uid, role: 'uses' },
      })),
    ],
  ];
}

/** The API server prepares a CRD's storage and validation at its first use. */
async function warmUp({ client }: BenchEnv, { signal }: Scope): Promise<void> {
  const { metadata } = await client.create(MpiJobs, mpiJobOf(1, 'default'), { signal });
  await client.delete(MpiJobs, metadata, { signal });
}
