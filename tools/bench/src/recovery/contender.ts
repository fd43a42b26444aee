import type { Scope } from '../env/bench-env.ts';
import type { RecoveryEnv } from './recovery-env.ts';
import type { Workload } from './workloads.ts';

/** Something that runs a workload's ranks, and restarts them all when one fails. */
export interface RecoveryContender {
  readonly name: string;
  readonly isBaseline: boolean;
  /** The number of its first attempt, which the ranks find in `MUSTER_ATTEMPT`. */
  readonly firstAttempt: number;
  /** Starts the ranks, and removes them when the scope ends. `name` is that of the job and of its trial's folder. */
  start(env: RecoveryEnv, workload: Workload, name: string, scope: Scope): Promise<RunningRanks>;
}

export interface RunningRanks {
  /** Resolves once whatever watches the ranks has seen that all of them run. */
  untilSettled(): Promise<void>;
  /** What the cluster shows of them, to explain a trial that has failed. */
  describe?(): Promise<string>;
}

/** Without the first, three ranks would compete for every core. With the second, no contender leaves a cache for another. */
export const COMMON_VARIABLES = { OMP_NUM_THREADS: '1', PYTHONDONTWRITEBYTECODE: '1' };
export const MASTER_PORT = '23456';
