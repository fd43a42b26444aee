import type { WorkloadName } from '../report/workload-name.ts';

/**
 * - `Fail`: the job fails.
 * - `RestartJob`: every replica is restarted.
 * - `ReplacePods`: only the evicted pods are replaced.
 * - `GoOn`: the job is elastic, and keeps enough workers to go on.
 * - `WaitForEmpty`: the eviction is refused until the shuffle server holds no data.
 * - `LoseData`: a shuffle server is evicted although it may hold data.
 * - `None`: the pods have ended or are being deleted, or the job has.
 * - `Unknown`: `detail` says why.
 */
export type DrainOutcome =
  'Fail' | 'RestartJob' | 'ReplacePods' | 'GoOn' | 'WaitForEmpty' | 'LoseData' | 'None' | 'Unknown';

/** What draining a node would do to one workload. */
export interface DrainEffect extends WorkloadName {
  /** Its pods on the node. */
  readonly pods: readonly string[];
  readonly outcome: DrainOutcome;
  /** A sentence for people. */
  readonly detail: string;
  /** How many of the job's retries would be used, which count against `backoffLimit`. */
  readonly retriesUsed: number;
  /** Those whose work would be interrupted, on this node and on others. */
  readonly accelerators: number;
  /** If the job would fail: the annotations under which it would not, and what would happen then. */
  readonly savedBy?: {
    readonly annotations: Readonly<Record<string, string>>;
    readonly outcome: DrainOutcome;
  };
}
