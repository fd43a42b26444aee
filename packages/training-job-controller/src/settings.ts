import type { Container } from '@muster/kubernetes-api/core/v1';

/** What an administrator decides for all jobs. */
export interface Settings {
  /** The cluster's DNS domain. Unless it is empty, it is appended to the addresses in `TF_CONFIG` and in MPI's hostfile. */
  readonly clusterDomain: string;
  /** `volcano` (in upper or lower case), the name of a scheduler-plugins scheduler, or empty for no gang scheduling. */
  readonly gangScheduler: string;
  readonly pytorchInitImage: string;
  readonly pytorchInitMaxTries: number;
  /** Replaces the init container that waits for PyTorch's master. */
  readonly pytorchInitContainers?: ((masterAddress: string) => readonly Container[]) | undefined;
  readonly kubectlDeliveryImage: string;
  /** The image that gives pods the wrapper for `muster/restart-strategy: in-place`. If it is empty, pods are re-created. */
  readonly restartWrapperImage?: string | undefined;
  /**
   * The user of the init containers that Muster adds, in a pod that must not run as root and names no user. With 0
   * none is set, which suits a cluster that assigns users itself, as OpenShift does.
   */
  readonly initContainerUser?: number | undefined;
  /** Whether those containers have the main container's CPU, memory and storage, which any LimitRange then accepts. */
  readonly initContainerInheritsResources?: boolean | undefined;
  /**
   * Whether a failed pod's log is read to find its error, and its end is kept in a ConfigMap. The operator's flag is on
   * by default. This is not, because a program that was written without it may lack the RBAC permissions.
   */
  readonly keepsFailureLogs?: boolean | undefined;
  /** The installation's defaults for jobs, by the keys in `JOB_DEFAULT_KEYS`. A job keeps those that it started with. */
  readonly jobDefaults?: Readonly<Record<string, string>> | undefined;
  /**
   * Whether a Namespace's annotations are defaults for its jobs, which come before `jobDefaults`. As with
   * `keepsFailureLogs`, only the operator's flag is on by default. `namespaceDefaultsController` reports the bad ones.
   */
  readonly readsNamespaceDefaults?: boolean | undefined;
}

export const defaultSettings = {
  clusterDomain: '',
  gangScheduler: '',
  pytorchInitImage: 'alpine:3.10',
  pytorchInitMaxTries: 100,
  kubectlDeliveryImage: 'ghcr.io/kubeflow/training-v1/kubectl-delivery:latest',
  restartWrapperImage: 'localhost/muster/restart-wrapper:0.1.0',
  initContainerUser: 65534,
} satisfies Settings;
