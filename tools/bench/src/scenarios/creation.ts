import { Pods, Services } from '@muster/kube-client';
import { bareClients, bareSockets } from '../contenders/bare.ts';
import type { Contender } from '../contenders/contender.ts';
import { jobController } from '../contenders/job-controller.ts';
import { muster, musterOnDeno, UPSTREAM, upstream } from '../contenders/operators.ts';
import { fingerprint } from '../measure/fingerprint.ts';
import { TRIAL_MEASURES } from '../measure/measures.ts';
import { RollCall } from '../measure/roll-call.ts';
import { stopwatch, untilComplete } from '../measure/stopwatch.ts';
import { count, NAMESPACE, type Order, wantedBy } from '../work/jobs.ts';
import { bound, type Entry, ratio, type Scenario, type Settings } from './scenario.ts';

export function largeJob({ replicas, upstream: binary }: Settings): Scenario {
  const rivals = [...bareClients, bareSockets, ...upstream(binary, 'tuned'), ...upstream(binary, 'defaults')];
  return {
    title: `One job of ${count(replicas)} replicas, until all pods and Services exist`,
    measures: TRIAL_MEASURES,
    entries: creating([{ name: 'large', replicas }], rivals),
    targets: [
      ratio('seconds', 1.25),
      bound('peakMiB', 150),
      ratio('seconds', 1 / 30, UPSTREAM.defaults),
      ratio('seconds', 1 / 2, UPSTREAM.tuned),
    ],
  };
}

export function oneService({ replicas }: Settings): Scenario {
  const order = { name: 'large', replicas, annotations: { 'muster/services': 'per-job' } };
  return {
    title: `One job of ${count(replicas)} replicas with one Service`,
    measures: TRIAL_MEASURES,
    entries: creating([order], [...bareClients, jobController]),
    targets: [ratio('seconds', 1, jobController.name)],
  };
}

export function manyJobs({ replicas, upstream: binary }: Settings): Scenario {
  const orders = Array.from({ length: Math.ceil(replicas / 2) }, (_, i) => ({
    name: `job-${i}`,
    replicas: 4,
  }));
  return {
    title: `${count(orders.length)} jobs of 4 replicas at once`,
    measures: TRIAL_MEASURES,
    entries: creating(orders, [...bareClients, ...upstream(binary, 'tuned')]),
    targets: [ratio('seconds', 1.5), ratio('seconds', 1, UPSTREAM.tuned)],
  };
}

/** From sending the jobs until all their pods and Services exist. */
function creating(orders: readonly Order[], rivals: readonly Contender[]): Entry[] {
  return [muster, musterOnDeno, ...rivals].map((contender) => ({
    ...contender,
    async play(stage, lifetime) {
      const ready = await contender.prepare(stage, orders, lifetime);
      const roll = new RollCall((contender.wanted ?? wantedBy)(orders));
      const sample = await stopwatch(stage, ready, roll, untilComplete(ready.go), lifetime);
      const { output } = contender;
      if (output === undefined) return { sample };
      const selection = { namespace: NAMESPACE, signal: lifetime.signal };
      const objects = [
        ...(await stage.client.list(Pods, selection)),
        ...(await stage.client.list(Services, selection)),
      ];
      return { sample, stored: { output, fingerprint: fingerprint(objects) } };
    },
  }));
}
