import { setTimeout as sleep } from 'node:timers/promises';
import { Pods } from '@muster/kube-client';
import { muster, musterOnDeno, type RunningOperator, UPSTREAM, upstream } from '../contenders/operators.ts';
import { RollCall } from '../measure/roll-call.ts';
import { stopwatch, untilComplete } from '../measure/stopwatch.ts';
import { usageOf } from '../measure/usage.ts';
import { inParallel } from '../work/in-parallel.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, NAMESPACE, podsOf, SMALL_TEMPLATE, wantedBy } from '../work/jobs.ts';
import { report } from '../work/kubelet.ts';
import { LARGE_TEMPLATE } from '../work/large-template.ts';
import { submit } from '../work/writes.ts';
import { bound, ratio, type Scenario, type Settings } from './scenario.ts';

const JOBS = 10;
/** For a new process's first passes. */
const SETTLE_MS = 5000;

/** The peak while the pods are made and start; a new process's peak; and another's, among as many unrelated pods. */
export function memory({ replicas, upstream: binary }: Settings): Scenario {
  const orders = Array.from({ length: JOBS }, (_, i) => ({
    name: `job-${i}`,
    replicas,
    template: LARGE_TEMPLATE,
  }));
  const unrelated = Array.from({ length: JOBS * replicas }, (_, i) => ({
    ...SMALL_TEMPLATE,
    metadata: { namespace: NAMESPACE, name: `unrelated-${i}` },
  }));
  return {
    title: `Memory with ${count(JOBS * replicas)} pods and their Services, from 5 kB templates`,
    measures: ['peakMiB', 'restartMiB', 'addedMiB'],
    targets: [
      bound('peakMiB', 200),
      bound('restartMiB', 200),
      ratio('peakMiB', 1, UPSTREAM.tuned),
      // Two starts differ by a few MiB, as collections fall.
      bound('addedMiB', 10),
    ],
    entries: [muster, musterOnDeno, ...upstream(binary, 'tuned')].map(({ name, start }) => ({
      name,
      isLimit: false,
      async play(stage, lifetime) {
        const { client } = stage;
        const { signal } = lifetime;
        const first = await start(stage, lifetime);
        const create = untilComplete(() => submit(client, orders, signal));
        await stopwatch(stage, first, new RollCall(wantedBy(orders)), create, lifetime);
        await report(client, orders.flatMap(podsOf), 'Running', lifetime);
        for (const order of orders) await untilCounted(client, order, 'active', signal);

        const peakOf = async (operator: RunningOperator) => {
          await sleep(SETTLE_MS, undefined, { signal });
          const peak = usageOf(operator.pid)?.peakMiB;
          await operator.kill();
          return peak;
        };
        const peakMiB = await peakOf(first);
        const restartMiB = await peakOf(await start(stage, lifetime));
        await inParallel(unrelated, (pod) => client.submit(Pods, pod, { signal }));
        const crowded = await peakOf(await start(stage, lifetime));
        return { sample: { peakMiB, restartMiB, addedMiB: crowded && restartMiB && crowded - restartMiB } };
      },
    })),
  };
}
