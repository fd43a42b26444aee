import type { Container } from '@muster/kubernetes-api/core/v1';

/** What an administrator decides for all jobs. */
export interface Settings {
  /** The cluster's DNS domain. Unless it is empty, it is appended to the addresses in `TF_CONFIG`. */
  readonly clusterDomain: string;
  /** `volcano` (in upper or lower case), the name of a scheduler-plugins scheduler, or empty for no gang scheduling. */
  readonly gangScheduler: string;
  readonly pytorchInitImage: string;
  readonly pytorchInitMaxTries: number;
  /** Replaces the init container that waits for PyTorch's master. */
  readonly pytorchInitContainers?: ((masterAddress: string) => readonly Container[]) | undefined;
  readonly kubectlDeliveryImage: string;
  /** `muster/` annotations that count as set on every job that lacks them. */
  readonly jobDefaults?: Readonly<Record<string, string>> | undefined;
}

export const defaultSettings = {
  clusterDomain: '',
  gangScheduler: '',
  pytorchInitImage: 'alpine:3.10',
  pytorchInitMaxTries: 100,
  kubectlDeliveryImage: 'ghcr.io/kubeflow/training-v1/kubectl-delivery:latest',
} satisfies Settings;
