import type { Diagnosis } from '@muster/diagnosis';
import type { FleetReport } from '../fleet/fleet-report.ts';
import type { JobReport } from '../report/job.ts';
import type { ShuffleReport } from '../report/shuffle.ts';
import type { UsageReport } from '../report/usage.ts';

/** Every path that the page can read, with its reply. A refusal is one line of plain text. */
export interface Replies {
  readonly '/api/connection': ConnectionReply;
  /** What `why --all -o json` prints. */
  readonly '/api/fleet': FleetReport;
  /** What `usage -o json` prints. */
  readonly '/api/usage': UsageReport;
  readonly '/api/workload': WorkloadReply;
  readonly '/api/log': LogReply;
}

export interface ConnectionReply {
  /** The API server's URL. */
  readonly server: string;
  /** Absent for all namespaces. */
  readonly namespace: string | undefined;
  /** The value of `--as`. */
  readonly as: string | undefined;
  /** Set while the API server cannot be reached. */
  readonly problem: string | undefined;
}

export type WorkloadReply = {
  /** What `why NAME -o json` prints. */
  readonly why: Diagnosis;
  /** The replicas that `status` counts, one by one. It is empty if pods cannot be listed. */
  readonly replicas: readonly ReplicaReply[];
} & (
  | { readonly type: 'job'; readonly status: JobReport }
  | { readonly type: 'shuffle'; readonly status: ShuffleReport }
);

export interface ReplicaReply {
  /** The replica type, in lower case. */
  readonly type: string;
  readonly index: number;
  /** As in `logs --rank`. Launchers, parameter servers and the like have none. */
  readonly rank: number | undefined;
  readonly state: string;
  /** Absent if it has no pod. */
  readonly pod: string | undefined;
  readonly node: string | undefined;
  readonly restarts: number;
}

export interface LogReply {
  /** The last lines, oldest first. */
  readonly lines: readonly { readonly stamp: string; readonly text: string }[];
  /** Whose lines they are, such as `worker-3`. */
  readonly replica: string;
  /** Set if they are of this attempt alone: what the operator kept, or with `container` a part of the pod's log. */
  readonly attempt?: number;
  /** The replicas of which it kept a log in that attempt. */
  readonly kept?: readonly string[];
  /** Set if the lines are read from a pod: the container that wrote them, and all that the pod has. */
  readonly container?: string;
  readonly containers?: readonly string[];
  /** The log may have earlier lines. */
  readonly isCut?: boolean;
  /** Why there are no lines, as a clause. */
  readonly problem?: string;
}
