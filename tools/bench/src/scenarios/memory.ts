import { setTimeout as sleep } from 'node:timers/promises';
import { Pods } from '@muster/kube-client';
import { muster, musterOnDeno, UPSTREAM, upstream } from '../contenders/operators.ts';
import { RollCall } from '../measure/roll-call.ts';
import { stopwatch, untilComplete } from '../measure/stopwatch.ts';
import { usageOf } from '../measure/usage.ts';
import { inParallel } from '../work/in-parallel.ts';
import { count, NAMESPACE, SMALL_TEMPLATE, wantedBy } from '../work/jobs.ts';
import { LARGE_TEMPLATE } from '../work/large-template.ts';
import { submit } from '../work/writes.ts';
import { bound, ratio, type Scenario, type Settings } from './scenario.ts';

const JOBS = 10;
/** For a new process's first passes. */
const SETTLE_MS = 5000;

/** The peak while it makes the pods; then the growth while others make as many; then a new process's peak. */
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
    measures: ['peakMiB', 'addedMiB', 'restartMiB'],
    targets: [
      bound('peakMiB', 200),
      bound('restartMiB', 200),
      ratio('peakMiB', 1, UPSTREAM.tuned),
      bound('addedMiB', 2),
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
        const alone = usageOf(first.pid);

        await inParallel(unrelated, (pod) => client.submit(Pods, pod, { signal }));
        const crowded = usageOf(first.pid);
        await first.kill();

        const second = await start(stage, lifetime);
        await sleep(SETTLE_MS, undefined, { signal });
        const addedMiB = alone && crowded && crowded.peakMiB - alone.peakMiB;
        return { sample: { peakMiB: alone?.peakMiB, addedMiB, restartMiB: usageOf(second.pid)?.peakMiB } };
      },
    })),
  };
}
