import { ManualClock } from '@muster/controller-runtime';
import { describeChange } from '../env/describe-change.ts';
import type { TestEnv, Violation } from '../env/env.ts';
import { collectGarbage } from '../env/garbage-collector.ts';
import { History } from '../env/history.ts';
import { PodLogs } from '../env/pod-logs.ts';
import { Random } from '../env/random.ts';
import { RequestLog } from '../env/request-log.ts';
import { Webhooks } from '../env/webhooks.ts';
import { ApiServer } from './api-server.ts';
import { SimulatedControlPlane } from './control-plane.ts';
import { MemoryNetwork } from './network.ts';

export interface Observers {
  readonly trace?: ((line: string) => void) | undefined;
  readonly count: (what: string) => void;
}

export interface SimulatedEnv {
  readonly env: TestEnv;
  readonly api: ApiServer;
  readonly clock: ManualClock;
  readonly network: MemoryNetwork;
  /** The first rule that has been broken. */
  violation(): Violation | undefined;
}

/** An empty cluster in memory, on a virtual clock. It replaces `Math.random`, so use one at a time. */
export function simulatedEnv(seed: number, { trace, count }: Observers): SimulatedEnv {
  const random = new Random(seed);
  const clock = new ManualClock();
  const webhooks = new Webhooks();
  const api = new ApiServer(clock, webhooks);
  const history = new History(api.cluster);
  const network = new MemoryNetwork(clock, random);
  let violation: Violation | undefined;
  const env: TestEnv = {
    client: api.client('admin'),
    history,
    controlPlane: new SimulatedControlPlane(api, history, clock, random),
    webhooks,
    requests: new RequestLog(clock),
    logs: new PodLogs(history, clock),
    deletedByOthers: new Set(),
    network,
    clock,
    random,
    count,
    note: (text) =>
      violation ? undefined : trace?.(`${(clock.elapsed() / 1000).toFixed(3).padStart(8)} ${text}`),
    violated: (rule, detail) => void (violation ??= { rule, detail }),
  };
  if (trace)
    env.history.follow((change) => [describeChange(change)].forEach((line) => line && env.note(line)));
  // The runtime adds jitter to its waits with `Math.random`, and a replay needs the same jitter.
  Math.random = random.fraction;

  collectGarbage(env, api.client('system:kube-controller-manager'), () => random.duration(10, 5000));
  return { env, api, clock, network, violation: () => violation };
}
