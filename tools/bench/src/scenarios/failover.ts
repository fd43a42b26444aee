import { setTimeout as sleep } from 'node:timers/promises';
import { Pods } from '@muster/kube-client';
import { startOperator } from '@muster/local-cluster';
import { BenchError } from '../bench-error.ts';
import { minded, type RunningOperator } from '../contenders/operators.ts';
import { readMetric } from '../measure/metrics.ts';
import { observe } from '../measure/observer.ts';
import { RollCall } from '../measure/roll-call.ts';
import { resultsOf } from '../report/results.ts';
import { type Lifetime, setStage, type Stage, within } from '../stage/stage.ts';
import { count, NAMESPACE } from '../work/jobs.ts';
import { populate } from '../work/writes.ts';
import { FULL_SIZE, type Part, ratio } from './scenario.ts';

const STANDBY = 'standby';
const COLD = 'cold start';
const VICTIM = 'large-worker-0';
const SETTLE_MS = 2000;

/** All rounds share one control plane, since they leave it as they found it. */
export const failover: Part = {
  name: 'failover',
  run: ({ rounds, replicas }, signal) =>
    within(signal, async (lifetime) => {
      const pods = 10 * replicas;
      const title = `The leader stops cleanly, with ${count(pods)} pods`;
      console.error(title);
      const stage = await setStage(lifetime);
      await populate(stage.client, { name: 'large', replicas: pods }, signal);
      const start = async () => {
        const options = { args: ['--leader-elect'], env: { MY_POD_NAMESPACE: NAMESPACE }, signal };
        return minded(await startOperator(stage.cluster, options), lifetime);
      };

      let leader = await start();
      const series = [STANDBY, COLD].map((name) => ({
        name,
        isLimit: false,
        samples: [] as { seconds: number }[],
      }));
      for (let round = 1; round <= rounds; round++) {
        for (const { name, samples } of series) {
          const standby = name === STANDBY ? await start() : undefined;
          const handover = await handOver(stage, leader, async () => standby ?? start(), lifetime);
          leader = handover.successor;
          samples.push({ seconds: handover.seconds });
          console.error(`  round ${round} of ${rounds}, ${name}: ${handover.seconds.toFixed(2)} s`);
        }
      }
      const targets = replicas === FULL_SIZE ? [{ ...ratio('seconds', 0.5, COLD), contender: STANDBY }] : [];
      return [resultsOf({ name: 'failover', title, targets }, series, ['seconds'])];
    }),
};

/** From the leader's SIGTERM until a pod that is deleted just after it has been made again. */
async function handOver(
  stage: Stage,
  leader: RunningOperator,
  succeed: () => Promise<RunningOperator>,
  lifetime: Lifetime,
): Promise<{ seconds: number; successor: RunningOperator }> {
  const { signal } = lifetime;
  await sleep(SETTLE_MS, undefined, { signal });
  const roll = new RollCall({ pods: [VICTIM], services: [] }, { areReplacements: true });
  const { complete, fault, close } = await observe(stage, roll, lifetime);

  const start = performance.now();
  const [end, successor] = await Promise.all([
    Promise.race([complete, fault]),
    succeed(),
    leader.stop(),
    stage.client.delete(Pods, { namespace: NAMESPACE, name: VICTIM }, { signal }),
  ]);
  close();
  await sleep(SETTLE_MS / 4, undefined, { signal });
  if ((await readMetric(successor.metricsUrl, 'created_pods_total')) !== 1)
    throw new BenchError('The pod was not replaced by the new leader');
  return { seconds: (end - start) / 1000, successor };
}
