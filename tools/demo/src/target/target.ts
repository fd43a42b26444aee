import type { KubeClient } from '@muster/kube-client';
import type { Command, Kubectl, Operator } from '@muster/local-cluster';

/** A cluster that is ready for the manifest: its CRDs are served and an operator runs. */
export interface TargetCluster {
  readonly level: 'node' | 'control-plane' | 'existing';
  readonly client: KubeClient;
  readonly kubectl: Kubectl;
  /** kubectl with the flags that point it here. */
  readonly kubectlCommand: Command;
  /** The namespace of objects that name none. */
  readonly namespace: string;
  /** The operators that this run started. There is none for a kind that the cluster's own runs. */
  readonly operators: readonly Operator[];
  /** How to try Kubeflow's SDK on this cluster, if that is offered. */
  readonly howToUseSdk?: string | undefined;
}

/** Registers a clean-up for the end of the run. Clean-ups run in reverse order. */
export type Defer = (cleanUp: () => unknown) => void;

export interface Run {
  readonly signal: AbortSignal;
  readonly defer: Defer;
}
