import { setTimeout as sleep } from 'node:timers/promises';
import { Pods, Services } from '@muster/kube-client';
import { BenchError } from './bench-error.ts';
import type { Contender } from './contenders/contender.ts';
import { fingerprint } from './measure/fingerprint.ts';
import type { Sample } from './measure/measures.ts';
import { observe } from './measure/observer.ts';
import { usageOf } from './measure/usage.ts';
import type { Scenario } from './scenarios/scenario.ts';
import { type Lifetime, setStage } from './stage/stage.ts';

/** Before the clock, for start-up work to end. After it, so that trailing work and surplus objects count. */
const QUIET_MS = 1_000;

export interface Trial {
  readonly sample: Sample;
  readonly fingerprint: string;
  readonly kubernetes: string;
}

/** One contender does one scenario, on a control plane of its own. */
export async function runTrial(
  scenario: Scenario,
  contender: Contender,
  signal: AbortSignal,
): Promise<Trial> {
  const undos: (() => unknown)[] = [];
  try {
    return await measure(scenario, contender, { signal, defer: (undo) => undos.unshift(undo) });
  } finally {
    for (const undo of undos) await undo();
  }
}

async function measure(scenario: Scenario, contender: Contender, lifetime: Lifetime): Promise<Trial> {
  const { signal, defer } = lifetime;
  const stage = await setStage(scenario, lifetime);
  const { pid, died, go } = await contender.prepare(stage, scenario, lifetime);
  const observer = await observe(stage, scenario.wanted, lifetime);
  const trouble = new Promise<never>((_, reject) => {
    const interrupt = () => reject(signal.reason);
    signal.addEventListener('abort', interrupt);
    defer(() => signal.removeEventListener('abort', interrupt));
    observer.fault.catch(reject);
    died.then((cause) => reject(new BenchError(`${contender.name} ended early: ${cause}`)), reject);
  });
  const untroubled = <T>(work: Promise<T>) => Promise.race([trouble, work]);
  const pause = () => untroubled(sleep(QUIET_MS, undefined, { signal }));

  await pause();
  const before = usageOf(pid);
  const start = performance.now();
  const [end] = await untroubled(Promise.all([observer.complete, go()]));
  await pause();
  const after = usageOf(pid);

  const { client, cluster, namespace } = stage;
  const pods = await client.list(Pods, { namespace, signal });
  const services = await client.list(Services, { namespace, signal });
  const version = JSON.parse(await cluster.kubectl(['get', '--raw=/version'])) as { gitVersion: string };
  return {
    sample: {
      seconds: (end - start) / 1000,
      cpuSeconds: before && after && after.cpuSeconds - before.cpuSeconds,
      peakMiB: after?.peakMiB,
    },
    fingerprint: fingerprint([...pods, ...services]),
    kubernetes: version.gitVersion,
  };
}
