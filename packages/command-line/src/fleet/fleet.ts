import type { BriefDiagnosis, Unreadable } from '@muster/diagnosis';
import type { WorkloadRef } from '../cluster/refs.ts';
import type { Replica } from '../cluster/replica.ts';
import type { Workload } from '../cluster/workload.ts';
import type { DiagnosedSummary } from '../report/summary.ts';

export interface FleetSelection {
  /** All namespaces if it is `undefined`. A user who may not list across namespaces then gets their own. */
  readonly namespace: string | undefined;
  readonly labelSelector?: string | undefined;
  /** Only these kinds and names. */
  readonly refs?: readonly WorkloadRef[];
}

export interface FleetEntry {
  /** Its object is whole, but for the field names in `managedFields`. */
  readonly workload: Workload;
  readonly summary: DiagnosedSummary;
  readonly diagnosis: BriefDiagnosis;
  /** `undefined` if pods cannot be read. A shuffle service's coordinators are left out while they are all ready. */
  readonly replicas: readonly Replica[] | undefined;
  /** Those of its pods that are on a node and have not ended, also if the job has. */
  readonly heldAccelerators: number;
  /** Its object is such that `diagnose` threw. The cause is then `Unknown`. */
  readonly isUndiagnosed?: boolean;
  /** For a job that looks healthy: what would notice that it hangs. */
  readonly hangCheck?: 'logs' | 'stall-timeout' | 'none';
}

/** Jobs and shuffle services, each with its cause. */
export interface Fleet {
  /** The namespace that was read, or `undefined` for all. */
  readonly namespace: string | undefined;
  readonly entries: readonly FleetEntry[];
  /** What was needed and could not be read, each thing once. */
  readonly unseen: readonly Unreadable[];
  /** Set in a live fleet while the API server cannot be reached. The entries are then the last that were known. */
  readonly connectionProblem?: string;
}

/** The running jobs that look healthy, whose logs were not read, and that have no stall timeout. */
export const countUncheckedForHangs = ({ entries }: Fleet): number =>
  entries.filter(({ hangCheck }) => hangCheck === 'none').length;
