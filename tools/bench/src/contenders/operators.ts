import { setTimeout as sleep } from 'node:timers/promises';
import { type Operator, startOperator, startUpstreamOperator } from '@muster/local-cluster';
import { readMetric } from '../measure/metrics.ts';
import { DENO } from '../programs.ts';
import type { Lifetime, Stage } from '../stage/stage.ts';
import { submit } from '../work/writes.ts';
import type { Contender, Runner } from './contender.ts';

export type RunningOperator = Operator & Runner;

export interface OperatorContender extends Contender {
  start(stage: Stage, lifetime: Lifetime): Promise<RunningOperator>;
}

/** No effective rate limit, and no debug log. */
const TUNED = [
  '--kube-api-qps=1000000',
  '--kube-api-burst=1000000',
  '--controller-threads=16',
  '--zap-devel=false',
];

export const muster = operator({ name: 'muster', output: 'muster' }, ({ cluster }, signal) =>
  startOperator(cluster, { signal }),
);

export const musterOnDeno = operator({ name: 'muster on Deno', output: 'muster' }, ({ cluster }, signal) =>
  startOperator(cluster, { signal, runtime: [DENO, 'run', '-A'], env: { DENO_NO_UPDATE_CHECK: '1' } }),
);

export const UPSTREAM = { defaults: 'upstream, defaults', tuned: 'upstream, tuned' } as const;

/** None without a binary. */
export function upstream(binary: string | undefined, setting: keyof typeof UPSTREAM): OperatorContender[] {
  if (binary === undefined) return [];
  const traits = {
    name: UPSTREAM[setting],
    output: 'upstream',
    ...(setting === 'defaults' && { mostRounds: 1 }),
  };
  return [
    operator(traits, async ({ cluster }, signal) => {
      const started = await startUpstreamOperator(cluster, {
        binary,
        args: setting === 'tuned' ? TUNED : [],
        signal,
      });
      // Its readiness does not wait for its caches.
      while (!/Starting workers.*pytorchjob/.test(started.logs())) await sleep(100, undefined, { signal });
      return started;
    }),
  ];
}

export function requestsOf({ metricsUrl }: Operator): Promise<number> {
  return readMetric(metricsUrl, 'rest_client_requests_total');
}

/** Ends the operator with the trial, and tells of an earlier end. */
export function minded(started: Operator, { defer }: Lifetime): RunningOperator {
  defer(() => started.kill());
  return {
    ...started,
    died: started.exited.then(() => started.logs().trimEnd().split('\n').slice(-8).join('\n')),
  };
}

/** Creating the jobs is on an operator's clock. */
function operator(
  traits: Pick<Contender, 'name' | 'output' | 'mostRounds'>,
  launch: (stage: Stage, signal: AbortSignal) => Promise<Operator>,
): OperatorContender {
  const start = async (stage: Stage, lifetime: Lifetime) =>
    minded(await launch(stage, lifetime.signal), lifetime);
  return {
    ...traits,
    isLimit: false,
    start,
    async prepare(stage, orders, lifetime) {
      return { ...(await start(stage, lifetime)), go: () => submit(stage.client, orders, lifetime.signal) };
    },
  };
}
