import type {
  RecordedError,
  RuntimeObject,
  ShuffleService,
  TrainingJob,
  TrainingKind,
  TrainJobObject,
} from '@muster/crd-schema';
import type { KubeObject, Stored } from '@muster/kube-client';
import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type { Event, Node, Pod, ResourceQuota } from '@muster/kubernetes-api/core/v1';
import type { Condition } from '@muster/kubernetes-api/meta/v1';

/** The fields that are read from a PodGroup (Volcano's or that of scheduler-plugins) or from a Kueue Workload. */
export interface PodGroupOrWorkload extends KubeObject {
  readonly spec?: {
    readonly minMember?: number;
    readonly queue?: string;
    readonly queueName?: string;
    readonly active?: boolean;
  };
  readonly status?: {
    readonly phase?: string;
    readonly conditions?: readonly Partial<Condition>[];
    readonly admissionChecks?: readonly {
      readonly name?: string;
      readonly state?: string;
      readonly message?: string;
    }[];
  };
}

/** Something that could not be read, such as `pods`, and why, such as `forbidden`. */
export interface Unreadable {
  readonly what: string;
  readonly why: string;
}

/** The objects around a workload. Each is absent if it was not needed or could not be read. */
export interface RelatedObjects {
  readonly pods?: readonly Stored<Pod>[] | undefined;
  /** Warnings about the workload and its pods. */
  readonly events?: readonly Event[] | undefined;
  /** The Nodes of up to ten pods that are not ready. */
  readonly nodes?: readonly Node[] | undefined;
  readonly leases?: readonly Lease[] | undefined;
  /** What could not be read. It is copied to `Diagnosis.unseen`. */
  readonly unseen?: readonly Unreadable[];
}

export interface LogLine {
  /** In RFC 3339, by the node's clock. */
  readonly at: string;
  /** What a terminal would show of it, shortened. */
  readonly text: string;
  /** It was drawn over with carriage returns, as a progress bar is. */
  readonly isRedrawn: boolean;
}

/** The last few lines of a replica's main container, oldest first. */
export interface LogTail {
  readonly pod: string;
  readonly lines: readonly LogLine[];
  /** The log has no earlier lines. */
  readonly isWhole: boolean;
  /** When a wrapper started the attempt that wrote them, if the lines that were read go back that far. */
  readonly startedAt?: string | undefined;
  /** An error of its own with which the log ends. It is looked for in detail only in the first such log. */
  readonly error?: RecordedError | undefined;
}

/** What a job's replicas wrote. */
export interface JobLogs {
  /** `read` has those of a sample of the `total` replicas that run, or that a stall has stopped. */
  readonly logTails?: { readonly total: number; readonly read: readonly LogTail[] } | undefined;
  /** The errors in the logs of a few failed containers, which are read if the record has no error. */
  readonly loggedErrors?: readonly RecordedError[] | undefined;
  /** The attempts of which the operator has kept a log. It is absent if that is not known. */
  readonly keptAttempts?: readonly number[] | undefined;
}

/** A TrainJob as it is stored, and its runtime as far as that could be read. */
export interface TrainJobWithRuntime {
  readonly object: Stored<TrainJobObject>;
  /** From the job's snapshot, or else the live one. */
  readonly runtime?: RuntimeObject | undefined;
  /** Both were looked for, and neither exists. */
  readonly isRuntimeMissing?: boolean;
  /** Which of the two could not be read. */
  readonly unseen?: readonly Unreadable[];
}

export interface JobEvidence extends RelatedObjects, JobLogs {
  readonly kind: TrainingKind;
  /** For a TrainJob it is what `asTrainingJob` gives for `trainJob`. */
  readonly job: Stored<TrainingJob>;
  readonly trainJob?: TrainJobWithRuntime | undefined;
  /** The JobSet with a TrainJob's name. It is read only for a job that the operator has not started. */
  readonly jobSet?: Stored<KubeObject> | undefined;
  /** The pods lack most of their spec, so they cannot be compared with the template. */
  readonly hasTrimmedPods?: boolean;
  /** Warnings about the launcher Job of an MPIJob `v2beta1`. They are read only while it has no live pod. */
  readonly launcherEvents?: readonly Event[] | undefined;
  readonly podGroup?: PodGroupOrWorkload | undefined;
  readonly workload?: PodGroupOrWorkload | undefined;
  readonly quotas?: readonly ResourceQuota[] | undefined;
  /** A Pod or Service that the job does not own, and that holds a name that the job needs. */
  readonly holder?: Stored<KubeObject> | undefined;
}

export interface ShuffleEvidence extends RelatedObjects {
  readonly service: Stored<ShuffleService>;
}

export type Evidence = JobEvidence | ShuffleEvidence;
