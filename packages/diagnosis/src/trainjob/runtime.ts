// A TrainJob's pods are described by its runtime. The operator reads a snapshot of that, which it takes when it first sees
// the job, so the live runtime is only what is read of a job that has no snapshot yet.

import {
  parseSnapshot,
  type ResourceDefinition,
  runtimeKindOf,
  type RuntimeObject,
  SNAPSHOT_KEY,
  snapshotName,
  type TrainJobObject,
} from '@muster/crd-schema';
import { ConfigMaps, type KubeClient, type Stored } from '@muster/kube-client';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import { controllerOf } from '@muster/labels';
import type { TrainJobWithRuntime, Unreadable } from '../evidence.ts';
import type { SharedLists } from '../fleet/shared-lists.ts';
import { namespaced, runtimesOf, SNAPSHOTS } from '../fleet/sources.ts';
import { BestEffortReader } from '../gather/best-effort-reader.ts';

/** The object if it exists, as a list of one, or why it could not be read. */
type Answer<T> = readonly T[] | Unreadable;

interface Reads {
  snapshot(): Promise<Answer<Stored<ConfigMap>>>;
  live(kind: ResourceDefinition, name: string): Promise<Answer<RuntimeObject>>;
}

const MAX_PARSED = 100;

/** By text. The jobs of one runtime have the same snapshot, and parsing it costs more than all else that a listing does for a job. */
const parsedSnapshots = new Map<string, RuntimeObject | undefined>();

/** Reads one job's runtime, with at most two requests. It does not reject for a request that fails. */
export function readRuntime(client: KubeClient, job: Stored<TrainJobObject>): Promise<TrainJobWithRuntime> {
  const get = async <T>(read: (reader: BestEffortReader) => Promise<T | undefined>): Promise<Answer<T>> => {
    const reader = new BestEffortReader(client, job.metadata.namespace);
    const found = await read(reader);
    return reader.unreadable[0] ?? (found ? [found] : []);
  };
  return withRuntime(job, {
    snapshot: () =>
      get((reader) =>
        reader.get("the job's snapshot of its runtime", ConfigMaps, snapshotName(job.metadata.name)),
      ),
    live: (kind, name) => get((reader) => reader.get<RuntimeObject>(`${kind.kind} ${name}`, kind, name)),
  });
}

/** The counterpart of `readRuntime` that makes no request for one job alone. */
export function findRuntime(lists: SharedLists, job: Stored<TrainJobObject>): Promise<TrainJobWithRuntime> {
  const { namespace, name: jobName } = job.metadata;
  return withRuntime(job, {
    snapshot: () => lists.find(SNAPSHOTS, namespaced(namespace, snapshotName(jobName))),
    live: (kind, name) => lists.find(runtimesOf(kind), namespaced(kind.namespaced ? namespace : '', name)),
  });
}

async function withRuntime(object: Stored<TrainJobObject>, reads: Reads): Promise<TrainJobWithRuntime> {
  const snapshot = await reads.snapshot();
  const stored = 'why' in snapshot ? undefined : runtimeIn(snapshot[0], object);
  if (stored) return { object, runtime: stored };

  const kind = runtimeKindOf(object);
  const name = object.spec?.runtimeRef?.name;
  if (!kind || !name) return { object };
  const live = await reads.live(kind, name);
  const unseen = [snapshot, live].filter((answer) => 'why' in answer);
  const [runtime] = 'why' in live ? [] : live;
  return { object, runtime, isRuntimeMissing: !runtime && unseen.length === 0, unseen };
}

/** A snapshot that is left from an earlier job of the same name does not count. */
function runtimeIn(
  snapshot: Stored<ConfigMap> | undefined,
  job: Stored<TrainJobObject>,
): RuntimeObject | undefined {
  const text = snapshot?.data?.[SNAPSHOT_KEY];
  if (!snapshot || text === undefined || controllerOf(snapshot)?.uid !== job.metadata.uid) return undefined;
  if (!parsedSnapshots.has(text)) {
    if (parsedSnapshots.size >= MAX_PARSED) parsedSnapshots.clear();
    parsedSnapshots.set(text, parseSnapshot(text).runtime);
  }
  return parsedSnapshots.get(text);
}

/** Such as `ClusterTrainingRuntime torch-distributed`. */
export function runtimeTitleOf(job: TrainJobObject): string {
  return `${runtimeKindOf(job)?.kind ?? job.spec?.runtimeRef?.kind} ${job.spec?.runtimeRef?.name}`;
}
