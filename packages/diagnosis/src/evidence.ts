import type { ShuffleService, TrainingJob, TrainingKind } from '@muster/crd-schema';
import type { KubeObject, Stored } from '@muster/kube-client';
import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type { Event, Node, Pod, ResourceQuota } from '@muster/kubernetes-api/core/v1';
import type { Condition } from '@muster/kubernetes-api/meta/v1';

/** A PodGroup of either scheduler, or a Kueue Workload. */
export interface Admission extends KubeObject {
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

export interface Unseen {
  readonly what: string;
  readonly why: string;
}

/** Each part is absent if it was not needed or could not be seen. */
export interface Surroundings {
  readonly pods?: readonly Stored<Pod>[] | undefined;
  /** Warnings about the workload and its pods. */
  readonly events?: readonly Event[] | undefined;
  /** Those of a few pods that are not ready. */
  readonly nodes?: readonly Node[] | undefined;
  readonly leases?: readonly Lease[] | undefined;
  readonly unseen?: readonly Unseen[];
}

export interface JobEvidence extends Surroundings {
  readonly kind: TrainingKind;
  readonly job: Stored<TrainingJob>;
  readonly podGroup?: Admission | undefined;
  readonly workload?: Admission | undefined;
  readonly quotas?: readonly ResourceQuota[] | undefined;
  /** Someone else's object, under a name that the job needs. */
  readonly holder?: Stored<KubeObject> | undefined;
}

export interface ShuffleEvidence extends Surroundings {
  readonly service: Stored<ShuffleService>;
}

export type Evidence = JobEvidence | ShuffleEvidence;
