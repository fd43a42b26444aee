// What a test file and the process that owns the shared node say to each other: one JSON message on each line.
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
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
  /** Resolves once every file that asked for this lock earlier has ended. The caller holds it until it ends. */
  lock(name: string): Promise<void>;
}

export const EXTRA_NODE_TAINT = { key: 'extra-node', effect: 'NoSchedule' } as const;

export interface Call {
  readonly id: number;
  readonly method: keyof NodeMethods;
  readonly args: readonly unknown[];
}

export interface Answer {
  readonly id: number;
  readonly result?: unknown;
  readonly error?: string;
}

export function sendMessage(socket: Socket, message: Call | Answer): void {
  socket.write(`${JSON.stringify(message)}\n`);
}

/** A broken connection is not reported here: the socket's `close` event follows it. */
export function onMessage<T extends Call | Answer>(socket: Socket, handle: (message: T) => void): void {
  createInterface(socket)
    .on('line', (line) => handle(JSON.parse(line, reviveBuffer) as T))
    .on('error', () => undefined);
  socket.on('error', () => undefined);
}

/** The files of a custom image may be Buffers. */
function reviveBuffer(_key: string, value: { type?: unknown; data: number[] } | null): unknown {
  return value?.type === 'Buffer' ? Buffer.from(value.data) : value;
}
