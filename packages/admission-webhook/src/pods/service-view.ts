import type { Cached, Source } from '@muster/controller-runtime';
import {
  RECORD_ANNOTATION,
  RemoteShuffleService,
  shuffleRecord,
  type ShuffleRecord,
  type ShuffleService,
} from '@muster/crd-schema';
import type { Resource, Stored } from '@muster/kube-client';

export const ShuffleServices: Resource<ShuffleService> = RemoteShuffleService;

/** What a verdict on one of its servers needs of a RemoteShuffleService. */
export interface ServiceView extends Cached {
  readonly deleting: boolean;
  /** Empty if it is damaged or another object's, so that no server counts as drained. */
  readonly record: ShuffleRecord;
  /** What each drain waits for, in the controller's words, by the pod's name. */
  readonly waits: ReadonlyMap<string, string>;
}

export function viewOf({ metadata, status }: Stored<ShuffleService>): ServiceView {
  const { name, namespace, uid, resourceVersion, deletionTimestamp, annotations } = metadata;
  const parsed = shuffleRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  const drains = parsed.kind === 'valid' ? parsed.record.drains : [];
  return {
    metadata: { name, namespace, uid, resourceVersion },
    deleting: deletionTimestamp !== undefined,
    record: { ...shuffleRecord.empty(uid), drains },
    waits: new Map(status?.drains?.map(({ pod, waitingFor }) => [pod, waitingFor])),
  };
}

export const serviceViews: Source<ServiceView, ShuffleService> = { resource: ShuffleServices, trim: viewOf };
