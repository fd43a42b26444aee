import { crdsYaml, trainerKinds } from '@muster/crd-schema';
import { nodeFlagsOf } from '@muster/image';
import { Pods } from '@muster/kube-client';
import {
  eventually,
  installCrds,
  type OperatorOptions,
  startOperator,
  startTrainer,
  type TrainerOptions,
} from '@muster/local-cluster';
import { BenchError } from '../bench-error.ts';
import type { MeasuredProcess } from '../contenders/contender.ts';
import { startJobController } from '../contenders/job-controller.ts';
import { killWithScope, ON_DENO } from '../contenders/operators.ts';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import { ExpectedObjects } from '../measure/expected-objects.ts';
import { measureTrial, untilComplete } from '../measure/measure-trial.ts';
import { TRIAL_MEASURES } from '../measure/measures.ts';
import { usageOf } from '../measure/usage.ts';
import { ratio } from '../report/target.ts';
import { count } from '../work/jobs.ts';
import { Runtimes, TORCH_RUNTIME, trainJobNamesOf, trainJobOf, TrainJobs } from '../work/trainjob.ts';
import type { Entry, Scenario, Settings } from './scenario.ts';

const UPSTREAM = 'Trainer and JobSet, tuned';

export function trainJob({
  replicas: nodes,
  trainer,
  trainerSource,
  jobset,
  jobsetSource,
}: Settings): Scenario {
  const measure = (
    env: BenchEnv,
    scope: Scope,
    contender: MeasuredProcess,
    ending: '' | '-',
    onBegin?: () => void,
  ) => {
    const begin = () => {
      onBegin?.();
      return env.client.submit(TrainJobs, trainJobOf(nodes), { signal: scope.signal });
    };
    const expected = new ExpectedObjects(trainJobNamesOf(nodes, ending));
    return measureTrial(env, contender, expected, untilComplete(begin), scope);
  };
  const muster = (name: string, options: OperatorOptions): Entry => ({
    name,
    isBaseline: false,
    run: async (env, scope) => ({
      sample: await measure(env, scope, await startMuster(env, scope, options), ''),
    }),
  });
  const upstream = (options: TrainerOptions): Entry => ({
    name: UPSTREAM,
    isBaseline: true,
    async run(env, scope) {
      const { pid } = await startJobController(env, scope);
      const started = await startTrainer(env.cluster, { ...options, signal: scope.signal });
      const both = { ...killWithScope(started, scope), secondPid: started.jobSetPid };
      await warmUp(env, scope);
      const before = usageOf(pid);
      const sample = await measure(env, scope, both, '-');
      const after = usageOf(pid);
      return {
        sample: { ...sample, managerCpuSeconds: before && after && after.cpuSeconds - before.cpuSeconds },
      };
    },
  });

  return {
    title: `One TrainJob of ${count(nodes)} nodes, until all its pods exist`,
    measures: [...TRIAL_MEASURES, 'managerCpuSeconds'],
    entries: [
      muster('muster', { runtime: [process.execPath, ...nodeFlagsOf('trainjob-operator')] }),
      muster('muster on Deno', ON_DENO),
      ...(trainer && trainerSource && jobset && jobsetSource
        ? [
            upstream({
              binary: trainer,
              source: trainerSource,
              jobSet: { binary: jobset, source: jobsetSource },
            }),
          ]
        : []),
    ],
    targets: [ratio('seconds', 1, UPSTREAM), ratio('peakMiB', 1, UPSTREAM)],
    profiled: (env, scope) => async (runtime, onBegin) => {
      const started = await startMuster(env, scope, { runtime });
      await measure(env, scope, started, '', onBegin);
      return started;
    },
  };
}

async function startMuster(env: BenchEnv, scope: Scope, options: OperatorOptions) {
  await installCrds(env.cluster, crdsYaml(trainerKinds), { serverSide: true });
  const started = await startOperator(env.cluster, {
    ...options,
    app: 'trainjob-operator',
    signal: scope.signal,
  });
  const running = killWithScope(started, scope);
  await warmUp(env, scope);
  return running;
}

/** The API server prepares a CRD, and connects to a webhook, at its first use. So a job of one node goes first. */
async function warmUp({ client }: BenchEnv, { signal }: Scope): Promise<void> {
  const namespace = 'default';
  await client.create(Runtimes, TORCH_RUNTIME, { signal });
  // Trainer's webhook refuses the job until its cache has the runtime.
  await eventually('the first TrainJob to be accepted', () =>
    client.create(TrainJobs, trainJobOf(1, namespace), { signal }),
  );
  await eventually('the pod of the first TrainJob', async () => {
    if ((await client.list(Pods, { namespace, signal })).length === 0)
      throw new BenchError('There is no pod');
  });
}
