import { setTimeout as sleep } from 'node:timers/promises';
import { BenchError } from '../bench-error.ts';
import type { Runner } from '../contenders/contender.ts';
import type { Lifetime, Stage } from '../stage/stage.ts';
import type { Sample } from './measures.ts';
import { sumOf } from './metrics.ts';
import { observe, type Observer } from './observer.ts';
import type { RollCall } from './roll-call.ts';
import { usageOf } from './usage.ts';

/** Before the clock, for start-up work to end. After it, so that trailing work and surplus objects count. */
const QUIET_MS = 1_000;

/** Does the work, and resolves to `performance.now()` at its end. */
export type Timed = (observer: Observer) => Promise<number>;

/** The usual work: set it going, and wait for the roll call. */
export function untilComplete(go: () => Promise<unknown>): Timed {
  return async ({ complete }) => (await Promise.all([complete, go()]))[0];
}

/** Measures one piece of work under the observer's eye. It fails as soon as anything goes wrong. */
export async function stopwatch(
  stage: Stage,
  { pid, died }: Runner,
  roll: RollCall,
  work: Timed,
  lifetime: Lifetime,
): Promise<Sample> {
  const { signal, defer } = lifetime;
  const observer = await observe(stage, roll, lifetime);
  const trouble = new Promise<never>((_, reject) => {
    const interrupt = () => reject(signal.reason);
    signal.addEventListener('abort', interrupt);
    defer(() => signal.removeEventListener('abort', interrupt));
    observer.fault.catch(reject);
    died.then((cause) => reject(new BenchError(`The contender ended early: ${cause}`)), reject);
  });
  const untroubled = <T>(step: Promise<T>) => Promise.race([trouble, step]);
  const pause = () => untroubled(sleep(QUIET_MS, undefined, { signal }));
  const serverCpu = async () =>
    sumOf(await stage.cluster.kubectl(['get', '--raw=/metrics']), 'process_cpu_seconds_total');

  const serverBefore = await untroubled(serverCpu());
  await pause();
  const before = usageOf(pid);
  const start = performance.now();
  const end = await untroubled(work(observer));
  await pause();
  const after = usageOf(pid);
  observer.close();
  return {
    seconds: (end - start) / 1000,
    cpuSeconds: before && after && after.cpuSeconds - before.cpuSeconds,
    peakMiB: after?.peakMiB,
    serverCpuSeconds: (await serverCpu()) - serverBefore,
  };
}
