import { setTimeout as sleep } from 'node:timers/promises';
import { Pods } from '@muster/kube-client';
import { BenchError } from '../bench-error.ts';
import { killWithScope, launchMuster, type RunningOperator } from '../contenders/operators.ts';
import { readMetric } from '../measure/metrics.ts';
import { observe } from '../measure/observer.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { resultsOf } from '../report/results.ts';
import { type BenchEnv, type Scope, startBenchEnv, withScope } from '../env/bench-env.ts';
import { count, NAMESPACE } from '../work/jobs.ts';
import { populate } from '../work/writes.ts';
import { ratio } from '../report/target.ts';
import { FULL_SIZE, type Part } from './scenario.ts';

const STANDBY = 'standby';
const COLD = 'cold start';
const DELETED_POD = 'large-worker-0';
const SETTLE_MS = 2000;

/** All rounds share one control plane, since they leave it as they found it. */
export const failover: Part = {
  name: 'failover',
  run: ({ rounds, replicas }, signal) =>
    withScope(signal, async (scope) => {
      const pods = 10 * replicas;
      const title = `The leader stops cleanly, with ${count(pods)} pods`;
      console.error(title);
      const env = await startBenchEnv(scope);
      await populate(env.client, { name: 'large', replicas: pods }, signal);
      const start = async () => {
        const options = { args: ['--leader-elect'], env: { MY_POD_NAMESPACE: NAMESPACE }, signal };
        return killWithScope(await launchMuster(env.cluster, options), scope);
      };

      let leader = await start();
      const series = [STANDBY, COLD].map((name) => ({
        name,
        isBaseline: false,
        samples: [] as { seconds: number }[],
      }));
      for (let round = 1; round <= rounds; round++) {
        for (const { name, samples } of series) {
          const standby = name === STANDBY ? await start() : undefined;
          const handover = await handOver(env, leader, async () => standby ?? start(), scope);
          leader = handover.successor;
          samples.push({ seconds: handover.seconds });
          console.error(`  round ${round} of ${rounds}, ${name}: ${handover.seconds.toFixed(2)} s`);
        }
      }
      const targets = replicas === FULL_SIZE ? [{ ...ratio('seconds', 0.5, COLD), contender: STANDBY }] : [];
      return [resultsOf({ name: 'failover', title, targets }, series, ['seconds'])];
    }),
};

/** From the leader's SIGTERM until the new leader has replaced a pod that was deleted at that moment. */
async function handOver(
  env: BenchEnv,
  leader: RunningOperator,
  getSuccessor: () => Promise<RunningOperator>,
  scope: Scope,
): Promise<{ seconds: number; successor: RunningOperator }> {
  const { signal } = scope;
  await sleep(SETTLE_MS, undefined, { signal });
  const expected = new ExpectedObjects({ pods: [DELETED_POD], services: [] }, { areReplacements: true });
  const { complete, failure, close } = await observe(env, expected, scope);

  const start = performance.now();
  const [end, successor] = await Promise.all([
    Promise.race([complete, failure]),
    getSuccessor(),
    leader.stop(),
    env.client.delete(Pods, { namespace: NAMESPACE, name: DELETED_POD }, { signal }),
  ]);
  close();
  await sleep(SETTLE_MS / 4, undefined, { signal });
  if ((await readMetric(successor.metricsUrl, 'created_pods_total')) !== 1)
    throw new BenchError('The pod was not replaced by the new leader');
  return { seconds: (end - start) / 1000, successor };
}
