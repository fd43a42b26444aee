import type { Cached, Source } from '@muster/controller-runtime';
import {
  describeDrainWait,
  RECORD_ANNOTATION,
  RemoteShuffleService,
  shuffleRecord,
  type ShuffleRecord,
  type ShuffleService,
} from '@muster/crd-schema';
import type { Resource, Stored } from '@muster/kube-client';

export const ShuffleServices: Resource<ShuffleService> = RemoteShuffleService;

/** The parts of a RemoteShuffleService that decide whether one of its shuffle servers may be removed. */
export interface ShuffleServiceView extends Cached {
  readonly deleting: boolean;
  /** Empty if the stored record cannot be read or is another object's, so that no shuffle server counts as drained. */
  readonly record: ShuffleRecord;
  /** The stored record's version, if it is newer than this webhook can read. */
  readonly newerRecordVersion?: number | undefined;
  /** What each drain waits for according to the status, by pod name. */
  readonly waits: ReadonlyMap<string, string>;
}

export function viewOf({ metadata, status }: Stored<ShuffleService>): ShuffleServiceView {
  const { name, namespace, uid, resourceVersion, deletionTimestamp, annotations } = metadata;
  const parsed = shuffleRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  const drains = parsed.kind === 'valid' ? parsed.record.drains : [];
  return {
    metadata: { name, namespace, uid, resourceVersion },
    deleting: deletionTimestamp !== undefined,
    record: { ...shuffleRecord.empty(uid), drains },
    newerRecordVersion: parsed.kind === 'damaged' ? parsed.newerVersion : undefined,
    waits: new Map(status?.drains?.map((drain) => [drain.pod, describeDrainWait(drain)])),
  };
}

export const shuffleServiceViews: Source<ShuffleServiceView, ShuffleService> = {
  resource: ShuffleServices,
  trim: viewOf,
};
