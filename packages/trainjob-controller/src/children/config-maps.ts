import { managedSource } from '@muster/controller-runtime';
import {
  formatSnapshot,
  parseSnapshot,
  type RuntimeObject,
  SNAPSHOT_KEY,
  snapshotName,
} from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import type { CachedChildResource, ChildResource } from '@muster/training-job-controller/engine';
import { type CheckedRuntime, checkRuntime } from '../runtimes/checked-runtime.ts';
import { WATCH_LABELS } from './watch-labels.ts';

interface ConfigMapFields extends Omit<CachedChildResource, 'metadata'> {
  /** Set for a snapshot, in place of its text. */
  readonly snapshot?: CheckedRuntime | { readonly problem: string };
}

/** One watch for snapshots and hostfiles. */
export const configMaps = managedSource<ConfigMap, ConfigMapFields>(
  ConfigMaps,
  WATCH_LABELS,
  ({ metadata, data }) => {
    if (!metadata.name.endsWith(snapshotName(''))) return { content: { data } };
    const { runtime, problem } = parseSnapshot(data?.[SNAPSHOT_KEY]);
    return { content: {}, snapshot: runtime ? checkRuntime(runtime) : { problem } };
  },
);

/** No pod is created before the runtime has been copied, so all of a job's pods come from one version of it. */
export function snapshotOf(runtime: RuntimeObject): ChildResource {
  return {
    source: configMaps,
    lifetime: 'job',
    holds: 'pods',
    name: (job) => snapshotName(job.name),
    wanted: (_, { current }) => ({
      content: current ? {} : { data: { [SNAPSHOT_KEY]: formatSnapshot(runtime) } },
    }),
  };
}
