import { Pods, Services } from '@muster/kube-client';
import { bareClients } from '../contenders/bare.ts';
import type { Contender } from '../contenders/contender.ts';
import { jobController } from '../contenders/job-controller.ts';
import { muster, musterOnDeno, UPSTREAM, upstream } from '../contenders/operators.ts';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import { fingerprint } from '../measure/fingerprint.ts';
import { TRIAL_MEASURES } from '../measure/measures.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { measureTrial, untilComplete } from '../measure/measure-trial.ts';
import { count, expectedNamesOf, type JobParams, NAMESPACE } from '../work/jobs.ts';
import { bound, ratio } from '../report/target.ts';
import type { Entry, Scenario, Settings, Trial } from './scenario.ts';

export function largeJob({ replicas, upstream: binary }: Settings): Scenario {
  const others = [...bareClients, ...upstream(binary, 'tuned'), ...upstream(binary, 'defaults')];
  return {
    title: `One job of ${count(replicas)} replicas, until all pods and Services exist`,
    measures: TRIAL_MEASURES,
    entries: creationEntries([{ name: 'large', replicas }], others),
    targets: [ratio('seconds', 1.5), bound('peakMiB', 150), ratio('seconds', 1 / 1.8, UPSTREAM.tuned)],
  };
}

export function oneService({ replicas }: Settings): Scenario {
  const params = { name: 'large', replicas, annotations: { 'muster/services': 'per-job' } };
  return {
    title: `One job of ${count(replicas)} replicas with one Service`,
    measures: TRIAL_MEASURES,
    entries: creationEntries([params], [...bareClients, jobController]),
    targets: [ratio('seconds', 1, jobController.name)],
  };
}

export function manyJobs({ replicas, upstream: binary }: Settings): Scenario {
  const allParams = smallJobs(replicas);
  return {
    title: `${count(allParams.length)} jobs of 4 replicas at once`,
    measures: TRIAL_MEASURES,
    entries: creationEntries(allParams, [...bareClients, ...upstream(binary, 'tuned')]),
    targets: [ratio('seconds', 1.5), ratio('seconds', 1, UPSTREAM.tuned)],
  };
}

/** Jobs of 4 replicas, with twice as many pods in all as the large job has. */
export function smallJobs(largeJobReplicas: number): JobParams[] {
  return Array.from({ length: Math.ceil(largeJobReplicas / 2) }, (_, i) => ({
    name: `job-${i}`,
    replicas: 4,
  }));
}

/** From sending the jobs until all their pods and Services exist. */
function creationEntries(allParams: readonly JobParams[], others: readonly Contender[]): Entry[] {
  return [muster, musterOnDeno, ...others].map((contender) => ({
    ...contender,
    async run(env, scope) {
      const ready = await contender.prepare(env, allParams, scope);
      const expected = new ExpectedObjects((contender.expectedNames ?? expectedNamesOf)(allParams));
      const sample = await measureTrial(env, ready, expected, untilComplete(ready.begin), scope);
      return { sample, stored: await storedBy(contender, env, scope) };
    },
  }));
}

/** The fingerprint of the pods and Services, if this contender's are compared with another's. */
export async function storedBy(
  { output }: Pick<Contender, 'output'>,
  { client }: BenchEnv,
  { signal }: Scope,
): Promise<Trial['stored']> {
  if (output === undefined) return undefined;
  const selection = { namespace: NAMESPACE, signal };
  const objects = [...(await client.list(Pods, selection)), ...(await client.list(Services, selection))];
  return { output, fingerprint: fingerprint(objects) };
}
