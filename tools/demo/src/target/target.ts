import type { KubeClient } from '@muster/kube-client';
import type { Command, Kubectl, Operator } from '@muster/local-cluster';

/** A cluster that is ready for the manifest: its CRDs are served and an operator runs. */
export interface Target {
  readonly level: 'node' | 'control-plane' | 'existing';
  readonly client: KubeClient;
  readonly kubectl: Kubectl;
  /** kubectl with the flags that point it here. */
  readonly kubectlCommand: Command;
  /** For objects that name none. */
  readonly namespace: string;
  /** Unset when the cluster has its own. */
  readonly operator: Operator | undefined;
}

/** Registers something to undo at the end. The last one registered goes first. */
export type Defer = (undo: () => unknown) => void;

export interface Run {
  readonly signal: AbortSignal;
  readonly defer: Defer;
}
