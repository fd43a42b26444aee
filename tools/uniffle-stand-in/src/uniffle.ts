import type { NodeCluster } from '@muster/local-cluster';
import type { Network } from './network.ts';

export interface ApplicationOptions {
  readonly id: string;
  readonly network: Network;
  /** Each as `ip:rpcPort`. The first that has servers to offer is used. */
  readonly coordinators: readonly string[];
  /** Puts data only on the server with this IP address, rather than on every one that is offered. */
  readonly on?: string | undefined;
}

/** An application that holds data on servers until it is told otherwise. */
export interface Application {
  /** Their ids, sorted. */
  readonly servers: readonly string[];
  /** Reads its data back and unregisters. `lost` has the ids of the servers that no longer had it. */
  finish(): Promise<{ readonly lost: readonly string[] }>;
  /** Dies without unregistering, so the servers keep its data until that expires. Harmless after `finish`. */
  abandon(): Promise<void>;
}

/** The part of a full node that serves images. */
export type ImageHost = Pick<NodeCluster, 'directory' | 'share' | 'provideCustomImage'>;

/** What a test on the full node needs, the same for the stand-in and for real Uniffle. */
export interface Uniffle {
  readonly description: string;
  /** Serves one image for both roles under each of these names, such as `uniffle:v1` and `uniffle:v2`. */
  provideImages(node: ImageHost, names: readonly string[], options?: ImageOptions): Promise<void>;
  /** Rejects when the coordinators offer no server, or not the one asked for. */
  startApplication(options: ApplicationOptions): Promise<Application>;
}

export interface ImageOptions {
  /** With false its servers run and answer, but never register with a coordinator. */
  readonly registers?: boolean;
}

export function notAssigned({ id, on }: ApplicationOptions): Error {
  return new Error(`No coordinator assigned ${on ? `the server at ${on}` : 'any server'} to ${id}`);
}
