import { setTimeout as sleep } from 'node:timers/promises';
import { Pods } from '@muster/kube-client';
import { muster, musterOnDeno, type RunningOperator, UPSTREAM, upstream } from '../contenders/operators.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { measureTrial, untilComplete } from '../measure/measure-trial.ts';
import { usageOf } from '../measure/usage.ts';
import { inParallel } from '../work/in-parallel.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, expectedNamesOf, NAMESPACE, podsOf, SMALL_TEMPLATE } from '../work/jobs.ts';
import { setPodStatuses } from '../work/pod-status.ts';
import { LARGE_TEMPLATE } from '../work/large-template.ts';
import { submit } from '../work/writes.ts';
import { bound, ratio } from '../report/target.ts';
import type { Scenario, Settings } from './scenario.ts';

const JOBS = 10;
/** Time for a new process to finish its first reconciles. */
const SETTLE_MS = 5000;

/**
 * Measures three peaks: while the pods are created and start, after a restart, and after a restart among as many
 * unrelated pods.
 */
export function memory({ replicas, upstream: binary }: Settings): Scenario {
  const allParams = Array.from({ length: JOBS }, (_, i) => ({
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
      // Two starts differ by a few MiB, depending on when garbage collection runs.
      bound('addedMiB', 10),
    ],
    entries: [muster, musterOnDeno, ...upstream(binary, 'tuned')].map(({ name, start }) => ({
      name,
      isBaseline: false,
      async run(env, scope) {
        const { client } = env;
        const { signal } = scope;
        const first = await start(env, scope);
        const create = untilComplete(() => submit(client, allParams, signal));
        await measureTrial(env, first, new ExpectedObjects(expectedNamesOf(allParams)), create, scope);
        await setPodStatuses(client, allParams.flatMap(podsOf), 'Running', scope);
        for (const params of allParams) await untilCounted(client, params, 'active', signal);

        const peakOf = async (operator: RunningOperator) => {
          await sleep(SETTLE_MS, undefined, { signal });
          const peak = usageOf(operator.pid)?.peakMiB;
          await operator.kill();
          return peak;
        };
        const peakMiB = await peakOf(first);
        const restartMiB = await peakOf(await start(env, scope));
        await inParallel(unrelated, (pod) => client.submit(Pods, pod, { signal }));
        const amongUnrelatedMiB = await peakOf(await start(env, scope));
        return {
          sample: {
            peakMiB,
            restartMiB,
            addedMiB: amongUnrelatedMiB && restartMiB && amongUnrelatedMiB - restartMiB,
          },
        };
      },
    })),
  };
}
