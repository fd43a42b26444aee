import type { JobSetFailurePolicy, PodFailureRule } from '@muster/crd-schema';
import type { PersistentVolumeClaimSpec, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { Labels } from '@muster/labels';

/** A TrainJob and its runtime as one value, with every patch, policy and default applied. */
export interface ResolvedJob {
  /** In the runtime's order. */
  readonly replicatedJobs: readonly ReplicatedJob[];
  /** Absent with `enableDNSHostnames: false`. */
  readonly service?: { readonly name: string; readonly publishNotReadyAddresses: boolean } | undefined;
  /** The address of the JobSet's `coordinator`, if it has one. */
  readonly coordinator?: string | undefined;
  /** `targets` are names of replicated jobs. */
  readonly successPolicy: { readonly operator: 'All' | 'Any'; readonly targets: readonly string[] };
  readonly failurePolicy?: JobSetFailurePolicy | undefined;
  /** The JobSet's. It ends the life of the children, and not that of the TrainJob. */
  readonly ttlSecondsAfterFinished?: number | undefined;
  readonly claims: readonly Claim[];
  readonly mpi?: MpiFiles | undefined;
  readonly podGroup?: PodGroupSettings | undefined;
}

/** One entry of `replicatedJobs`. Trainer would run it as `jobs` Indexed Jobs of `podsPerJob` pods each. */
export interface ReplicatedJob {
  readonly name: string;
  /** Its label `trainer.kubeflow.org/trainjob-ancestor-step`. */
  readonly step?: string | undefined;
  /** JobSet's `groupName`. */
  readonly groupName: string;
  readonly jobs: number;
  readonly podsPerJob: number;
  /** Complete, `restartPolicy` included, except for what `withJobSetIdentity` and the pod group add to each pod. */
  readonly template: PodTemplateSpec;
  /** The container whose exit code and log explain the pod: its step's own, or else `node`, or else the first. */
  readonly mainContainer: string;
  /** It includes what `startupPolicy: InOrder` implies. */
  readonly dependsOn: readonly { readonly name: string; readonly status: 'Ready' | 'Complete' }[];
  /** These three hold for each Job by itself. */
  readonly backoffLimit: number;
  readonly activeDeadlineSeconds?: number | undefined;
  readonly podFailurePolicy?: { readonly rules: readonly PodFailureRule[] } | undefined;
}

/** A PersistentVolumeClaim from `volumeClaimPolicies`. */
export interface Claim {
  readonly name: string;
  /** The name of its template, under which pods mount it. */
  readonly volumeName: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly spec: PersistentVolumeClaimSpec;
  /** It has no owner, and so outlasts the job. */
  readonly isRetained: boolean;
}

/** What the volumes of an MPI job's pods refer to. */
export interface MpiFiles {
  readonly secretName: string;
  readonly configMapName: string;
  /** The launcher's hostname, if there is exactly one. */
  readonly launcher?: string | undefined;
  /** It is made each time that it is read, and has a line for each pod. */
  readonly hostfile: string;
}

export type PodGroupSettings =
  | { readonly scheduler: 'coscheduling'; readonly scheduleTimeoutSeconds: number }
  | {
      readonly scheduler: 'volcano';
      readonly queue?: string | undefined;
      readonly priorityClassName?: string | undefined;
      readonly networkTopology?: object | undefined;
    };
