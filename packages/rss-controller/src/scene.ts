import type { Observed } from '@muster/controller-runtime';
import type { ShuffleRecord, ShuffleStatus } from '@muster/crd-schema';
import type { CachedStatefulSet, Shuffle } from './objects/index.ts';
import type { Server } from './server-source.ts';
import type { CachedService } from './service-source.ts';

/** Everything that one pass over one service decides from. */
export interface Scene {
  readonly service: CachedService;
  readonly shuffle: Shuffle;
  readonly record: ShuffleRecord;
  /** As it was last written, with whatever the CRD pruned from it. */
  readonly status: Partial<ShuffleStatus>;
  /** By pod name. */
  readonly servers: ReadonlyMap<string, Server>;
  /** The servers' StatefulSet, if the service controls it. */
  readonly set: CachedStatefulSet | undefined;
  readonly observed: Observed;
  /** Milliseconds since the epoch. */
  readonly now: number;
}

/** Whether the service has never had its StatefulSet. */
export function isUnborn({ set, status }: Scene): boolean {
  return !set && status.phase !== 'Running' && status.phase !== 'Upgrading';
}
