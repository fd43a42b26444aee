import { setTimeout as sleep } from 'node:timers/promises';
import { BenchError } from '../bench-error.ts';
import type { MeasuredProcess } from '../contenders/contender.ts';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import type { Sample } from './measures.ts';
import { sumOf } from './metrics.ts';
import { observe, type Observer } from './observer.ts';
import type { ExpectedObjects } from './expected-objects.ts';
import { usageOfAll } from './usage.ts';

/**
 * A pause before the clock starts lets start-up work end. One after it stops lets trailing work and surplus objects
 * count.
 */
const QUIET_MS = 1_000;

/** Does the work, and resolves to `performance.now()` at its end. */
export type TimedWork = (observer: Observer) => Promise<number>;

/** The usual work: start it, and wait until every expected object exists. */
export function untilComplete(begin: () => Promise<unknown>): TimedWork {
  return async ({ complete }) => (await Promise.all([complete, begin()]))[0];
}

/** Measures one piece of work. It fails as soon as the observer sees a wrong object or the contender exits. */
export async function measureTrial(
  env: BenchEnv,
  { pid, secondPid, exitCause }: MeasuredProcess,
  expected: ExpectedObjects,
  work: TimedWork,
  scope: Scope,
): Promise<Sample> {
  const { signal, defer } = scope;
  const observer = await observe(env, expected, scope);
  const failure = new Promise<never>((_, reject) => {
    const interrupt = () => reject(signal.reason);
    signal.addEventListener('abort', interrupt);
    defer(() => signal.removeEventListener('abort', interrupt));
    observer.failure.catch(reject);
    exitCause.then((cause) => reject(new BenchError(`The contender ended early: ${cause}`)), reject);
  });
  const unlessFailed = <T>(step: Promise<T>) => Promise.race([failure, step]);
  const pause = () => unlessFailed(sleep(QUIET_MS, undefined, { signal }));
  const serverCpu = async () =>
    sumOf(await env.cluster.kubectl(['get', '--raw=/metrics']), 'process_cpu_seconds_total');

  const pids = secondPid === undefined ? [pid] : [pid, secondPid];
  const serverBefore = await unlessFailed(serverCpu());
  await pause();
  const before = usageOfAll(pids);
  const start = performance.now();
  const end = await unlessFailed(work(observer));
  await pause();
  const after = usageOfAll(pids);
  observer.close();
  return {
    seconds: (end - start) / 1000,
    cpuSeconds: before && after && after.cpuSeconds - before.cpuSeconds,
    peakMiB: after?.peakMiB,
    serverCpuSeconds: (await serverCpu()) - serverBefore,
  };
}
