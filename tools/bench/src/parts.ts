import { join } from 'node:path';
import { describeSample } from './measure/measures.ts';
import { profileOperator } from './measure/profile-operator.ts';
import { productionLargeJob, productionManyJobs } from './production/parts.ts';
import { recoveryParts } from './recovery/parts.ts';
import { resultsOf } from './report/results.ts';
import { runRounds } from './rounds.ts';
import { churn } from './scenarios/churn.ts';
import { containment } from './scenarios/containment.ts';
import { largeJob, manyJobs, oneService } from './scenarios/creation.ts';
import { failover } from './scenarios/failover.ts';
import { fairness } from './scenarios/fairness.ts';
import { memory } from './scenarios/memory.ts';
import { mpiJob } from './scenarios/mpi-job.ts';
import { restart } from './scenarios/restart.ts';
import { restartInPlace } from './scenarios/restart-in-place.ts';
import { FULL_SIZE, type Part, type Scenario, type Settings } from './scenarios/scenario.ts';
import { startUp } from './scenarios/start-up.ts';
import { trainJob } from './scenarios/trainjob.ts';
import { wholeLife } from './scenarios/whole-life.ts';
import { startBenchEnv, withScope } from './env/bench-env.ts';
import { inOwnNetwork } from './env/own-network.ts';
import { fleet } from './fleet/bench-fleet.ts';
import { webhook } from './webhook/bench-webhook.ts';

export const PARTS: readonly Part[] = [
  inRounds('large-job', largeJob),
  inRounds('one-service', oneService),
  inRounds('many-jobs', manyJobs),
  inOwnNetwork(inRounds('mpi-job', mpiJob), ({ mpiOperator }) => mpiOperator !== undefined),
  inRounds('trainjob', trainJob),
  inRounds('fairness', fairness),
  inRounds('containment', containment),
  inRounds('start-up', startUp),
  inRounds('restart', restart),
  restartInPlace,
  inRounds('whole-life', wholeLife),
  inRounds('memory', memory),
  productionLargeJob,
  productionManyJobs,
  failover,
  webhook,
  fleet,
  ...recoveryParts,
  churn,
];

function inRounds(name: string, build: (settings: Settings) => Scenario): Part {
  return {
    name,
    async run(settings, signal) {
      const { rounds, replicas, profile: directory } = settings;
      const { title, entries, measures, targets, crds, profiled } = build(settings);
      console.error(title);
      const series = await runRounds(entries, rounds, async (entry, round) => {
        const trial = await withScope(signal, async (scope) =>
          entry.run(await startBenchEnv(scope, { crds }), scope),
        );
        console.error(
          `  round ${round} of ${rounds}, ${entry.name}: ${describeSample(trial.sample, measures)}`,
        );
        return trial;
      });
      const results = resultsOf(
        { name, title, targets: replicas === FULL_SIZE ? targets : [] },
        series,
        measures,
      );
      if (directory === undefined || !profiled) return [results];
      const profile = await withScope(signal, async (scope) =>
        profileOperator(
          join(directory, `${name}.cpuprofile`),
          profiled(await startBenchEnv(scope, { crds }), scope),
        ),
      );
      return [{ ...results, profile }];
    },
  };
}
