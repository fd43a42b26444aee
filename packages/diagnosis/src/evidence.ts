import type { ShuffleService, TrainingJob, TrainingKind } from '@muster/crd-schema';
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

export interface JobEvidence extends RelatedObjects {
  readonly kind: TrainingKind;
  readonly job: Stored<TrainingJob>;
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
