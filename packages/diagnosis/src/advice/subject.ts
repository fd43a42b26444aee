import type { Incident, RecordedError, RunPolicy, TrainingPolicy } from '@muster/crd-schema';
import type { Container, PodSpec } from '@muster/kubernetes-api/core/v1';

export interface AdvisedTrainJob {
  /** Such as `ClusterTrainingRuntime torch-distributed`. */
  readonly runtime: string;
  /** The step label of the replica's replicated job. */
  readonly step?: string | undefined;
  /** Whether `spec.trainer.resourcesPerNode` reaches the replica. */
  readonly takesResourcesPerNode: boolean;
}

/** What advice needs to know of the training job that a replica belongs to. */
export interface AdvisedJob {
  /** The arguments that name it in a command. */
  readonly kubectlArgs: string;
  readonly hasFailed: boolean;
  readonly replicas: number;
  readonly runPolicy: RunPolicy;
  /** Like `runPolicy`, it includes the defaults that the job started with. */
  readonly policy: TrainingPolicy;
  /** Its restart scope is a default, and not its own annotation. */
  readonly hasDefaultScope?: boolean;
  /** The restart policy of the replica's type. */
  readonly restartPolicy?: string | undefined;
  /** Set for an MPIJob `v2beta1` or an MPI TrainJob, whose launcher reaches the workers over SSH. */
  readonly ssh?:
    { readonly name: string; readonly keyPath: string; readonly keyPathField: string } | undefined;
  readonly trainJob?: AdvisedTrainJob | undefined;
}

/** The replica that advice is about, with the settings and the evidence that decide which advice fits. */
export interface AdviceSubject {
  readonly namespace?: string | undefined;
  /** Set only if the pod still exists. */
  readonly pod?: string | undefined;
  readonly container?: string | undefined;
  readonly node?: string | undefined;
  /** The container has been started again since it failed. */
  readonly hasRestarted?: boolean | undefined;
  /** The pod's log has several attempts, and `incident` says which of them failed. */
  readonly hasWrapper?: boolean | undefined;
  /** Kubernetes' reason, such as `InvalidImageName` or `EvictionByEvictionAPI`. */
  readonly reason?: string | undefined;
  /** The message of the scheduler or the kubelet. */
  readonly detail?: string | undefined;
  /** The pod's spec, or its template's if the pod is gone. */
  readonly spec?: PodSpec | undefined;
  /** The scheduler sets `nodeName` in every pod, so only the template shows whether the user did. */
  readonly template?: PodSpec | undefined;
  /** The fields of the template that were edited after the pod was created. */
  readonly editedFields?: readonly string[] | undefined;
  readonly error?: RecordedError | undefined;
  /** Absent for the pods of a shuffle service. */
  readonly job?: AdvisedJob | undefined;
  /** Set if the failure is in the job's record. */
  readonly incident?: Incident | undefined;
  /** Whether the operator kept that incident's log. */
  readonly keptLog?: 'kept' | 'absent' | 'unknown' | undefined;
}

export function containerOf({ spec, container }: AdviceSubject): Container | undefined {
  const all = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])];
  return all.find(({ name }) => name === container) ?? all[0];
}

export const nodeOf = ({ node }: AdviceSubject): string => (node ? `node ${node}` : 'the node');
