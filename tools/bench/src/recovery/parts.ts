import { nodeSupport } from '@muster/local-cluster';
import { withScope } from '../env/bench-env.ts';
import { describeSample, type MeasureName, type Sample } from '../measure/measures.ts';
import { resultsOf } from '../report/results.ts';
import type { PerformanceTarget } from '../report/target.ts';
import { inTurns } from '../rounds.ts';
import type { Part } from '../scenarios/scenario.ts';
import { IN_PLACE, RECREATING } from '../work/strategies.ts';
import { bareProcesses } from './bare-processes.ts';
import { jobSet, musterJob } from './in-pods.ts';
import { measureRecoveries } from './measure-recovery.ts';
import { startRecoveryEnv } from './recovery-env.ts';
import { NO_HANDLER, PYTORCH, SMALL, type Workload } from './workloads.ts';

const FAILURES = ['first', 'second', 'third', 'fourth', 'fifth'] as const;

interface RecoveryScenario {
  readonly workload: Workload;
  readonly onlyFirstFailure?: true;
  readonly maxRounds?: number;
  readonly targets?: Partial<Record<(typeof FAILURES)[number], readonly PerformanceTarget[]>>;
}

const timesAsFast = (times: number, against: string): PerformanceTarget => ({
  contender: IN_PLACE.name,
  measure: 'seconds',
  of: 'ratio',
  against,
  atMost: 1 / times,
});

export const recoveryParts: readonly Part[] = [
  recovery('recovery', {
    workload: SMALL,
    targets: {
      first: [timesAsFast(3, RECREATING.name), timesAsFast(3, jobSet.name)],
      fifth: [timesAsFast(1, RECREATING.name)],
    },
  }),
  // The grace period sets this time, so one round is enough.
  recovery('recovery-no-handler', { workload: NO_HANDLER, onlyFirstFailure: true, maxRounds: 1 }),
  recovery('recovery-pytorch', { workload: PYTORCH, maxRounds: 3 }),
];

/** Kills a rank on the full node, and times each contender's restart of the job. There is a table for each failure. */
function recovery(
  name: string,
  { workload, targets, onlyFirstFailure, maxRounds = Infinity }: RecoveryScenario,
): Part {
  const measures: MeasureName[] = ['seconds', 'podsKept'];
  if (workload.lastEvent === 'steps') measures.splice(1, 0, 'stepSeconds');
  return {
    name,
    async run({ jobset: binary, jobsetSource: source, ...settings }, signal) {
      const support = nodeSupport();
      if (!support.supported) {
        console.error(
          `Skipping ${name}, which needs the full node: ${support.reason}. To get one, ${support.remedy}.`,
        );
        return [];
      }
      console.error(`Recovery of ${workload.title}`);
      const rounds = Math.min(settings.rounds, maxRounds);
      const longRounds = onlyFirstFailure ? 0 : settings.longRounds;
      const peer = binary !== undefined && source !== undefined ? { binary, source } : undefined;
      const rows = [musterJob(IN_PLACE), musterJob(RECREATING), ...(peer ? [jobSet] : []), bareProcesses].map(
        (contender) => ({ contender, trials: [] as Sample[][] }),
      );

      await withScope(signal, async (scope) => {
        const env = await startRecoveryEnv(workload, peer, scope);
        for (const [{ contender, trials }, round] of inTurns(rows, rounds)) {
          const samples: Sample[] = [];
          const failures = round <= longRounds ? FAILURES.length : 1;
          await withScope(signal, async (trial) => {
            for await (const sample of measureRecoveries(env, contender, workload, failures, trial)) {
              const failure = `failure ${samples.push(sample)}: ${describeSample(sample, measures)}`;
              console.error(`  round ${round} of ${rounds}, ${contender.name}, ${failure}`);
            }
          });
          trials.push(samples);
        }
      });

      return FAILURES.slice(0, longRounds > 0 ? undefined : 1).map((ordinal, index) => {
        const series = rows.map(({ contender: { name, isBaseline }, trials }) => ({
          name,
          isBaseline,
          samples: trials.flatMap((samples) => samples[index] ?? []),
        }));
        const title = `Recovery of ${workload.title}: the ${ordinal} failure (rounds: ${series[0]?.samples.length})`;
        return resultsOf(
          { name: `${name}-${ordinal}`, title, targets: targets?.[ordinal] ?? [] },
          series,
          measures,
        );
      });
    },
  };
}
