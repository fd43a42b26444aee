import type { Clock } from '@muster/controller-runtime';
import type { KubeClient } from '@muster/kube-client';
import type { ControlPlane } from './control-plane.ts';
import type { History } from './history.ts';
import type { PodLogs } from './pod-logs.ts';
import type { Random } from './random.ts';
import type { RequestLog } from './request-log.ts';
import type { Webhooks } from './webhooks.ts';

/** Each workload has a Node of its own, so that trouble with a node affects no other. */
export const nodeOf = (namespace: string): string => `${namespace}-node`;

/** docs/faults.md says what breaks each. */
export type Rule =
  | 'the operator deletes only its own objects'
  | 'a deletion is recorded first'
  | 'no child is created twice'
  | 'each failure counts once'
  | 'a job ends for the reason that it gives'
  | 'a finished job stays finished'
  | 'a recorded success never reruns'
  | 'time adds up'
  | 'no pod comes before its dependencies'
  | 'a finished initializer never reruns'
  | 'pods come from the snapshot'
  | 'limits on retries hold'
  | "the status has only Trainer's conditions"
  | 'a job is active until its pods have stopped'
  | 'two attempts never overlap'
  | 'a failed attempt never reruns'
  | 'healthy pods are kept'
  | 'no shuffle server is deleted undrained'
  | 'an upgrade removes no shuffle server that cannot be replaced'
  | 'capacity stays within its bound'
  | 'the desired state is reached'
  | 'writes stop'
  | 'writes are bounded'
  | 'a wait is named'
  | 'the operator has no unexplained error';

export interface Violation {
  readonly rule: Rule;
  readonly detail: string;
}

/** Answers a GET with a JSON `body`, or with 404 if it has none. `time` is the node's, and goes into the Date header. */
export type HttpHandler = (url: URL) => { readonly body: object | undefined; readonly time: number };

/** The addresses of pods, and the HTTP servers in them. */
export interface Network {
  readonly ports: { readonly coordinator: number; readonly server: number };
  newAddress(): string;
  /** Returns a function that stops serving. */
  serve(ip: string, port: number, handler: HttpHandler): () => void;
}

/** What a workload runs in. Only this differs for it between the simulation and a real control plane. */
export interface TestEnv {
  /** An administrator's client, which meets no injected fault. */
  readonly client: KubeClient;
  readonly history: History;
  readonly clock: Clock;
  readonly random: Random;
  readonly network: Network;
  readonly controlPlane: ControlPlane;
  readonly webhooks: Webhooks;
  readonly requests: RequestLog;
  readonly logs: PodLogs;
  /**
   * The uids that a workload or a fault has asked to delete. Any other deletion is the operator's, or that of one of
   * Kubernetes' own controllers.
   */
  readonly deletedByOthers: Set<string>;
  /** Adds a line to the trace. */
  note(text: string): void;
  /** Counts something that has happened, to show what a run has covered. */
  count(what: string): void;
  violated(rule: Rule, detail: string): void;
}
