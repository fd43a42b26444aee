import { muster, musterOnDeno, upstream } from '../contenders/operators.ts';
import { RollCall } from '../measure/roll-call.ts';
import { stopwatch, type Timed } from '../measure/stopwatch.ts';
import { count, podsOf, wantedBy } from '../work/jobs.ts';
import { submit } from '../work/writes.ts';
import { bound, type Scenario, type Settings } from './scenario.ts';

/** The small job is sent once a tenth of the large one's pods exist. */
export function fairness({ replicas, upstream: binary }: Settings): Scenario {
  const large = { name: 'large', replicas: 5 * replicas };
  const small = { name: 'small', replicas: 2 };
  const cue = podsOf(large)
    .slice(large.replicas / 10)
    .slice(0, 1);
  return {
    title: `A job of 2 replicas, sent while one of ${count(large.replicas)} starts`,
    measures: ['smallShare', 'smallSeconds', 'seconds'],
    targets: [bound('smallShare', 5)],
    entries: [muster, musterOnDeno, ...upstream(binary, 'tuned')].map((contender) => ({
      ...contender,
      async play(stage, lifetime) {
        const ready = await contender.prepare(stage, [large], lifetime);
        let smallSeconds = NaN;
        const both: Timed = async ({ seen, complete }) => {
          const smallDone = seen(wantedBy([small]));
          await Promise.all([seen({ pods: cue, services: [] }), ready.go()]);
          const sentAt = performance.now();
          await submit(stage.client, [small], lifetime.signal);
          smallSeconds = ((await smallDone) - sentAt) / 1000;
          return complete;
        };
        const sample = await stopwatch(stage, ready, new RollCall(wantedBy([large, small])), both, lifetime);
        return {
          sample: { ...sample, smallSeconds, smallShare: (100 * smallSeconds) / (sample.seconds ?? NaN) },
        };
      },
    })),
  };
}
