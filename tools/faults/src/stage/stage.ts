import { type Clock, sleep } from '@muster/controller-runtime';
import { ApiError, defineResource, hasStatus, type KubeClient, TransportError } from '@muster/kube-client';
import type { Node } from '@muster/kubernetes-api/core/v1';
import type { Dice } from './dice.ts';
import type { History } from './history.ts';

export const NODE = 'node';
export const Nodes = defineResource<Node>('v1', 'Node', 'nodes', 'Cluster');

export type Rule =
  | 'only our own is deleted'
  | 'the record comes before the deletion'
  | 'no child is created twice'
  | 'each failure counts once'
  | 'a job ends for a true reason'
  | 'a finished job stays finished'
  | 'a recorded success never reruns'
  | 'two attempts never overlap'
  | 'no server goes undrained'
  | 'the state becomes the wanted one'
  | 'writes stop'
  | 'the operator meets no error of its own';

export interface Violation {
  readonly rule: Rule;
  readonly detail: string;
}

/** Answers a GET with JSON, or with 404 by `undefined`. */
export type Site = (url: URL) => object | undefined;

export interface Network {
  readonly ports: { readonly coordinator: number; readonly server: number };
  newAddress(): string;
  /** Returns a function that stops it. */
  serve(ip: string, port: number, site: Site): () => void;
}

/** Where workloads play. It is all that differs for them between the simulation and a real control plane. */
export interface Stage {
  /** An administrator's. */
  readonly client: KubeClient;
  readonly history: History;
  readonly clock: Clock;
  readonly dice: Dice;
  readonly network: Network;
  /** Adds a line to the trace. */
  note(text: string): void;
  /** Counts something that has happened, to show what a run has covered. */
  tally(what: string): void;
  violated(rule: Rule, detail: string): void;
}

/** Something that users run and meddle with, and its referee. */
export interface Workload {
  start(): Promise<void>;
  /** Does one thing that a user, a node or another program might. */
  meddle(): Promise<void>;
  /** Takes away whatever the operator rightly waits for. */
  relent(): Promise<void>;
  /** How the cluster differs from what is wanted, if it does. */
  lack(): string | undefined;
}

/** For a request that may as well not be made: it can be refused, or meet an API server that is down. */
export async function attempt(request: Promise<unknown>): Promise<void> {
  try {
    await request;
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof TransportError) || hasStatus(error, 400)) throw error;
  }
}

/** Repeats a request until it is answered. Resolves to false if its object had gone or changed. */
export async function persist(clock: Clock, request: () => Promise<unknown>): Promise<boolean> {
  for (;;) {
    try {
      await request();
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 409)) return false;
      if (hasStatus(error, 422) && /uid/i.test(error.message)) return false;
      if (!(error instanceof ApiError || error instanceof TransportError) || hasStatus(error, 400, 422))
        throw error;
      await sleep(clock, 500);
    }
  }
}
