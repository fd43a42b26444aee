import type { Clock } from '@muster/controller-runtime';
import type { KubeClient } from '@muster/kube-client';
import type { History } from './history.ts';
import type { Random } from './random.ts';

/** The one Node, to which every pod that should be deleted gracefully is assigned. */
export const NODE = 'node';

/** docs/faults.md says what breaks each. */
export type Rule =
  | 'the operator deletes only its own objects'
  | 'a deletion is recorded first'
  | 'no child is created twice'
  | 'each failure counts once'
  | 'a job ends for the reason that it gives'
  | 'a finished job stays finished'
  | 'a recorded success never reruns'
  | 'two attempts never overlap'
  | 'no shuffle server is deleted undrained'
  | 'the desired state is reached'
  | 'writes stop'
  | 'the operator has no unexplained error';

export interface Violation {
  readonly rule: Rule;
  readonly detail: string;
}

/** Answers a GET with JSON, or with 404 by returning `undefined`. */
export type HttpHandler = (url: URL) => object | undefined;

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
  /** Adds a line to the trace. */
  note(text: string): void;
  /** Counts something that has happened, to show what a run has covered. */
  count(what: string): void;
  violated(rule: Rule, detail: string): void;
}

/** A training job or a shuffle service, with what users do to it and the checks of what the operator does. */
export interface Workload {
  start(): Promise<void>;
  /** Makes one random change, such as a user, a node or another program might. */
  changeSomething(): Promise<void>;
  /** Stops any activity that the operator would rightly wait for. */
  stopActivity(): Promise<void>;
  /** How the cluster differs from the desired state, if it does. */
  difference(): string | undefined;
}
