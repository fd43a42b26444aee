import {
  muster,
  musterOnDeno,
  type OperatorContender,
  requestsOf,
  UPSTREAM,
  upstream,
} from '../contenders/operators.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { measureTrial, type TimedWork } from '../measure/measure-trial.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, expectedNamesOf, podsOf } from '../work/jobs.ts';
import { setPodStatuses } from '../work/pod-status.ts';
import { submit } from '../work/writes.ts';
import { ratio, type PerformanceTarget } from '../report/target.ts';
import type { Entry, Scenario, Settings } from './scenario.ts';

const at = (name: string, replicas: number): string => `${name}, ${count(replicas)}`;

export function wholeLife({ replicas, upstream: binary }: Settings): Scenario {
  const sizes = [replicas, 10 * replicas];
  const contenders = [muster, musterOnDeno, ...upstream(binary, 'tuned')];
  const targetsAt = (size: number): PerformanceTarget[] =>
    (['cpuSeconds', 'requests'] as const).map((measure) => ({
      ...ratio(measure, 1, at(UPSTREAM.tuned, size)),
      contender: at(muster.name, size),
    }));
  return {
    title: `A job's whole life, at ${sizes.map(count).join(' and ')} replicas`,
    measures: ['cpuSeconds', 'requests', 'peakMiB', 'seconds'],
    entries: sizes.flatMap((size) => contenders.map((contender) => wholeLifeEntry(contender, size))),
    targets: [
      { ...ratio('cpuSeconds', 12, at(muster.name, replicas)), contender: at(muster.name, 10 * replicas) },
      ...sizes.flatMap(targetsAt),
    ],
  };
}

/** Every pod is created, runs and succeeds. The master is last, since its success ends the job. */
function wholeLifeEntry({ name, start }: OperatorContender, replicas: number): Entry {
  const params = { name: 'large', replicas };
  const pods = podsOf(params);
  return {
    name: at(name, replicas),
    isBaseline: false,
    async run(env, scope) {
      const { client } = env;
      const { signal } = scope;
      const operator = await start(env, scope);
      const before = await requestsOf(operator);
      const life: TimedWork = async ({ complete }) => {
        await Promise.all([complete, submit(client, [params], signal)]);
        await setPodStatuses(client, pods, 'Running', scope);
        await untilCounted(client, params, 'active', signal);
        await setPodStatuses(client, pods.slice(1), 'Succeeded', scope);
        await setPodStatuses(client, pods.slice(0, 1), 'Succeeded', scope);
        await untilCounted(client, params, 'succeeded', signal);
        return performance.now();
      };
      const sample = await measureTrial(
        env,
        operator,
        new ExpectedObjects(expectedNamesOf([params])),
        life,
        scope,
      );
      return { sample: { ...sample, requests: (await requestsOf(operator)) - before } };
    },
  };
}
