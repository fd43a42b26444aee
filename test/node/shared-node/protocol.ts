// What a test file can ask of the process that owns the shared node.
import type { Command, NodeCluster } from '@muster/local-cluster';

/** The shared node's constant facts, which the first call fetches. */
export interface NodeFacts extends Pick<NodeCluster, 'kubeconfig' | 'directory' | 'kubectlPath' | 'pid'> {
  /** It has only the RBAC permissions that the shuffle operator declares. */
  readonly shuffleOperatorKubeconfig: string;
}

/** Nothing here can stop or restart the node, since other files are using it. */
export interface NodeMethods extends Pick<
  NodeCluster,
  'kubectl' | 'kubeconfigFor' | 'provideImages' | 'provideCustomImage' | 'share'
> {
  facts(): Promise<NodeFacts>;
  exec(command: Command): Promise<string>;
  /** Adds a Node unless it exists. It runs only pods that tolerate `EXTRA_NODE_TAINT`. */
  addNode(name: string): Promise<void>;
  webhookLogs(): Promise<string>;
}

export const EXTRA_NODE_TAINT = { key: 'extra-node', effect: 'NoSchedule' } as const;
