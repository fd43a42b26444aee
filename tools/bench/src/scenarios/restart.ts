import { Pods } from '@muster/kube-client';
import { bareName, CONCURRENCIES, createRequest, startBare } from '../contenders/bare.ts';
import type { BareRequest } from '../contenders/bare-process.ts';
import type { ReadyContender } from '../contenders/contender.ts';
import { muster, musterOnDeno } from '../contenders/operators.ts';
import { TRIAL_MEASURES } from '../measure/measures.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { measureTrial, untilComplete } from '../measure/measure-trial.ts';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, NAMESPACE, podsOf } from '../work/jobs.ts';
import { setPodStatuses } from '../work/pod-status.ts';
import { populate, type Write } from '../work/writes.ts';
import { ratio } from '../report/target.ts';
import type { Entry, Scenario, Settings } from './scenario.ts';

type Prepare = (env: BenchEnv, pods: readonly Write[], scope: Scope) => Promise<ReadyContender>;

/**
 * From the failure of one running pod until every pod has been replaced. Muster's time includes its delay before an
 * attempt.
 */
export function restart({ replicas }: Settings): Scenario {
  const params = { name: 'large', replicas, annotations: { 'muster/restart-scope': 'job' } };
  const names = podsOf(params);

  const entry = (name: string, isBaseline: boolean, prepare: Prepare): Entry => ({
    name,
    isBaseline,
    async run(env, scope) {
      const children = await populate(env.client, params, scope.signal);
      await setPodStatuses(env.client, names, 'Running', scope);
      const ready = await prepare(
        env,
        children.filter(({ resource }) => resource === Pods),
        scope,
      );
      const expected = new ExpectedObjects({ pods: names, services: [] }, { areReplacements: true });
      const kill = () => setPodStatuses(env.client, names.slice(-1), 'Killed', scope).then(ready.begin);
      return { sample: await measureTrial(env, ready, expected, untilComplete(kill), scope) };
    },
  });

  const operators = [muster, musterOnDeno].map(({ name, start }) =>
    entry(name, false, async (env, _, scope) => {
      const operator = await start(env, scope);
      await untilCounted(env.client, params, 'active', scope.signal);
      return { ...operator, begin: () => Promise.resolve() };
    }),
  );
  const bareClients = CONCURRENCIES.map((concurrency) =>
    entry(bareName(concurrency), true, async (env, pods, scope) => {
      const running = await env.client.list(Pods, { namespace: NAMESPACE, signal: scope.signal });
      const deletions = running.map(({ metadata: { name, uid } }): BareRequest => ({
        method: 'DELETE',
        path: `/api/v1/namespaces/${NAMESPACE}/pods/${name}`,
        body: JSON.stringify({ preconditions: { uid }, propagationPolicy: 'Background' }),
      }));
      return startBare(env, concurrency, [deletions, pods.map(createRequest)], scope);
    }),
  );
  return {
    title: `A whole-job restart of ${count(replicas)} replicas`,
    measures: TRIAL_MEASURES,
    entries: [...operators, ...bareClients],
    targets: [ratio('seconds', 1.5)],
  };
}
