import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeClient, Pods } from '@muster/kube-client';
import { BenchError } from '../bench-error.ts';
import { muster, musterOnDeno, type OperatorContender } from '../contenders/operators.ts';
import type { Sample } from '../measure/measures.ts';
import { readPage, seriesIn } from '../measure/metrics.ts';
import { socketsOf, usageOf } from '../measure/usage.ts';
import { type Results, resultsOf } from '../report/results.ts';
import { startBenchEnv, withScope } from '../env/bench-env.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, type JobParams, NAMESPACE, podsOf } from '../work/jobs.ts';
import { setPodStatuses } from '../work/pod-status.ts';
import { Jobs, submit } from '../work/writes.ts';
import { ratio } from '../report/target.ts';
import type { Part } from './scenario.ts';

export const CHURN_MINUTES = 30;
const JOB_EVERY_MS = 1500;
const SAMPLES = 180;
const TIMEOUT_MS = 120_000;
const THIRDS = ['first third', 'middle third', 'last third'] as const;

/**
 * The operator remembers events for ten minutes, so its memory grows at first. The last third is therefore compared
 * with the middle one.
 */
const TARGETS = (
  [
    ['residentMiB', 1.05],
    ['sockets', 1.25],
    ['series', 1.01],
  ] as const
).map(([measure, atMost]) => ({
  ...ratio(measure, atMost, THIRDS[1]),
  contender: THIRDS[2],
}));

/** Nothing here is timed, so both runtimes run at once, each on a control psubmitJobs of its own. */
export const churn: Part = {
  name: 'churn',
  async run({ minutes }, signal) {
    console.error(`${minutes} minutes of churn`);
    const stop = new AbortController();
    const both = [muster, musterOnDeno].map((each) =>
      runChurn(each, minutes, AbortSignal.any([signal, stop.signal])),
    );
    try {
      return await Promise.all(both);
    } finally {
      stop.abort();
      await Promise.allSettled(both);
    }
  },
};

function runChurn(
  { name, start }: OperatorContender,
  minutes: number,
  signal: AbortSignal,
): Promise<Results> {
  return withScope(signal, async (scope) => {
    const env = await startBenchEnv(scope);
    const { pid, metricsUrl } = await start(env, scope);
    const samples: Sample[] = [];
    const sampling = async () => {
      while (samples.length < SAMPLES) {
        await sleep((minutes * 60_000) / SAMPLES, undefined, { signal });
        const series = seriesIn(await readPage(metricsUrl)).length;
        samples.push({ residentMiB: usageOf(pid)?.residentMiB, sockets: socketsOf(pid), series });
      }
    };
    let jobs = 0;
    const submitJobs = async (_: unknown, index: number, { length }: readonly unknown[]) => {
      await sleep(index * JOB_EVERY_MS, undefined, { signal });
      while (samples.length < SAMPLES) {
        await Promise.all([
          runJob(env.client, jobs++, signal),
          sleep(length * JOB_EVERY_MS, undefined, { signal }),
        ]);
      }
    };
    await Promise.all([sampling(), ...Array.from({ length: 4 }).map(submitJobs)]);

    const size = SAMPLES / THIRDS.length;
    const series = THIRDS.map((third, i) => ({
      name: third,
      isBaseline: false,
      samples: samples.slice(i * size, (i + 1) * size),
    }));
    const title = `${minutes} minutes of churn, ${count(jobs)} jobs: ${name}`;
    const targets = minutes === CHURN_MINUTES ? TARGETS : [];
    return resultsOf({ name: 'churn', title, targets }, series, ['residentMiB', 'sockets', 'series']);
  });
}

/**
 * Runs one job, under a new name, to its end. Every fifth job loses a pod. The operator removes it, with its
 * children, once it ends.
 */
async function runJob(client: KubeClient, serial: number, signal: AbortSignal): Promise<void> {
  const runPolicy = { cleanPodPolicy: 'All', ttlSecondsAfterFinished: 1 } as const;
  const params: JobParams = { name: `job-${serial}`, replicas: 4, runPolicy };
  const pods = podsOf(params);
  const ref = (name: string) => ({ namespace: NAMESPACE, name });
  const until = async (what: string, condition: () => Promise<unknown>) => {
    for (
      const deadline = Date.now() + TIMEOUT_MS;
      !(await condition());
      await sleep(100, undefined, { signal })
    )
      if (Date.now() > deadline) throw new BenchError(`Gave up waiting for ${what}`);
  };
  const exists = (name: string) => until(name, () => client.get(Pods, ref(name), { signal }));

  await submit(client, [params], signal);
  for (const name of pods) await exists(name);
  for (const name of serial % 5 === 0 ? pods.slice(-1) : []) {
    await client.delete(Pods, ref(name), { signal });
    await exists(name);
  }
  await setPodStatuses(client, pods, 'Running', { signal });
  await untilCounted(client, params, 'active', signal);
  await setPodStatuses(client, pods.slice(0, 1), 'Succeeded', { signal });
  await until(
    `the end of ${params.name}`,
    async () => !(await client.get(Jobs, ref(params.name), { signal })),
  );
}
