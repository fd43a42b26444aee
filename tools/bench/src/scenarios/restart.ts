import { Pods } from '@muster/kube-client';
import { bareName, CONCURRENCIES, creation, startBare } from '../contenders/bare.ts';
import type { Send } from '../contenders/bare-senders.ts';
import type { Ready } from '../contenders/contender.ts';
import { muster, musterOnDeno } from '../contenders/operators.ts';
import { TRIAL_MEASURES } from '../measure/measures.ts';
import { RollCall } from '../measure/roll-call.ts';
import { stopwatch, untilComplete } from '../measure/stopwatch.ts';
import type { Lifetime, Stage } from '../stage/stage.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, NAMESPACE, podsOf } from '../work/jobs.ts';
import { report } from '../work/kubelet.ts';
import { populate, type Write } from '../work/writes.ts';
import { type Entry, ratio, type Scenario, type Settings } from './scenario.ts';

type Prepare = (stage: Stage, pods: readonly Write[], lifetime: Lifetime) => Promise<Ready>;

/** From one running rank's death until every pod has been replaced. Muster's delay before an attempt is on its clock. */
export function restart({ replicas }: Settings): Scenario {
  const order = { name: 'large', replicas, annotations: { 'muster/restart-scope': 'job' } };
  const names = podsOf(order);

  const entry = (name: string, isLimit: boolean, prepare: Prepare): Entry => ({
    name,
    isLimit,
    async play(stage, lifetime) {
      const children = await populate(stage.client, order, lifetime.signal);
      await report(stage.client, names, 'Running', lifetime);
      const ready = await prepare(
        stage,
        children.filter(({ resource }) => resource === Pods),
        lifetime,
      );
      const roll = new RollCall({ pods: names, services: [] }, { areReplacements: true });
      const kill = () => report(stage.client, names.slice(-1), 'Killed', lifetime).then(ready.go);
      return { sample: await stopwatch(stage, ready, roll, untilComplete(kill), lifetime) };
    },
  });

  const operators = [muster, musterOnDeno].map(({ name, start }) =>
    entry(name, false, async (stage, _, lifetime) => {
      const operator = await start(stage, lifetime);
      await untilCounted(stage.client, order, 'active', lifetime.signal);
      return { ...operator, go: () => Promise.resolve() };
    }),
  );
  const limits = CONCURRENCIES.map((concurrency) =>
    entry(bareName(concurrency), true, async (stage, pods, lifetime) => {
      const running = await stage.client.list(Pods, { namespace: NAMESPACE, signal: lifetime.signal });
      const deletions = running.map(({ metadata: { name, uid } }): Send => ({
        method: 'DELETE',
        path: `/api/v1/namespaces/${NAMESPACE}/pods/${name}`,
        body: JSON.stringify({ preconditions: { uid }, propagationPolicy: 'Background' }),
      }));
      return startBare(stage, { concurrency }, [deletions, pods.map(creation)], lifetime);
    }),
  );
  return {
    title: `A whole-job restart of ${count(replicas)} replicas`,
    measures: TRIAL_MEASURES,
    entries: [...operators, ...limits],
    targets: [ratio('seconds', 1.5)],
  };
}
