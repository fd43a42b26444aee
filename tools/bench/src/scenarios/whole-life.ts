import {
  muster,
  musterOnDeno,
  type OperatorContender,
  requestsOf,
  UPSTREAM,
  upstream,
} from '../contenders/operators.ts';
import { RollCall } from '../measure/roll-call.ts';
import { stopwatch, type Timed } from '../measure/stopwatch.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, podsOf, wantedBy } from '../work/jobs.ts';
import { report } from '../work/kubelet.ts';
import { submit } from '../work/writes.ts';
import { type Entry, ratio, type Scenario, type Settings, type Target } from './scenario.ts';

const at = (name: string, replicas: number): string => `${name}, ${count(replicas)}`;

export function wholeLife({ replicas, upstream: binary }: Settings): Scenario {
  const sizes = [replicas, 10 * replicas];
  const contenders = [muster, musterOnDeno, ...upstream(binary, 'tuned')];
  const aheadAt = (size: number): Target[] =>
    (['cpuSeconds', 'requests'] as const).map((measure) => ({
      ...ratio(measure, 1, at(UPSTREAM.tuned, size)),
      contender: at(muster.name, size),
    }));
  return {
    title: `A job's whole life, at ${sizes.map(count).join(' and ')} replicas`,
    measures: ['cpuSeconds', 'requests', 'peakMiB', 'seconds'],
    entries: sizes.flatMap((size) => contenders.map((contender) => living(contender, size))),
    targets: [
      { ...ratio('cpuSeconds', 12, at(muster.name, replicas)), contender: at(muster.name, 10 * replicas) },
      ...sizes.flatMap(aheadAt),
    ],
  };
}

/** Every pod is made, runs and succeeds. The master is last, since its success ends the job. */
function living({ name, start }: OperatorContender, replicas: number): Entry {
  const order = { name: 'large', replicas };
  const pods = podsOf(order);
  return {
    name: at(name, replicas),
    isLimit: false,
    async play(stage, lifetime) {
      const { client } = stage;
      const { signal } = lifetime;
      const operator = await start(stage, lifetime);
      const before = await requestsOf(operator);
      const life: Timed = async ({ complete }) => {
        await Promise.all([complete, submit(client, [order], signal)]);
        await report(client, pods, 'Running', lifetime);
        await untilCounted(client, order, 'active', signal);
        await report(client, pods.slice(1), 'Succeeded', lifetime);
        await report(client, pods.slice(0, 1), 'Succeeded', lifetime);
        await untilCounted(client, order, 'succeeded', signal);
        return performance.now();
      };
      const sample = await stopwatch(stage, operator, new RollCall(wantedBy([order])), life, lifetime);
      return { sample: { ...sample, requests: (await requestsOf(operator)) - before } };
    },
  };
}
