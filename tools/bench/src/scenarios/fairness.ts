import { muster, musterOnDeno, upstream } from '../contenders/operators.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { measureTrial, type TimedWork } from '../measure/measure-trial.ts';
import { count, expectedNamesOf, podsOf } from '../work/jobs.ts';
import { submit } from '../work/writes.ts';
import { bound } from '../report/target.ts';
import type { Scenario, Settings } from './scenario.ts';

/** The small job is sent once a tenth of the large one's pods exist. */
export function fairness({ replicas, upstream: binary }: Settings): Scenario {
  const large = { name: 'large', replicas: 5 * replicas };
  const small = { name: 'small', replicas: 2 };
  const trigger = podsOf(large)
    .slice(large.replicas / 10)
    .slice(0, 1);
  return {
    title: `A job of 2 replicas, sent while one of ${count(large.replicas)} starts`,
    measures: ['smallShare', 'smallSeconds', 'seconds'],
    targets: [bound('smallShare', 5)],
    entries: [muster, musterOnDeno, ...upstream(binary, 'tuned')].map((contender) => ({
      ...contender,
      async run(env, scope) {
        const ready = await contender.prepare(env, [large], scope);
        let smallSeconds = NaN;
        const both: TimedWork = async ({ seen, complete }) => {
          const smallDone = seen(expectedNamesOf([small]));
          await Promise.all([seen({ pods: trigger, services: [] }), ready.begin()]);
          const sentAt = performance.now();
          await submit(env.client, [small], scope.signal);
          smallSeconds = ((await smallDone) - sentAt) / 1000;
          return complete;
        };
        const sample = await measureTrial(
          env,
          ready,
          new ExpectedObjects(expectedNamesOf([large, small])),
          both,
          scope,
        );
        return {
          sample: { ...sample, smallSeconds, smallShare: (100 * smallSeconds) / (sample.seconds ?? NaN) },
        };
      },
    })),
  };
}
