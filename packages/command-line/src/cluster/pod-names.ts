import { applyDefaults } from '@muster/crd-schema';
import { replicaName } from '@muster/labels';
import type { ReplicaRef } from './replica-filter.ts';
import type { JobWorkload } from './workload.ts';

/** The replica whose pod has, or had, this name. The index may be beyond the job's size, since a job can be scaled down. */
export function replicaNamed({ kind, object }: JobWorkload, pod: string): ReplicaRef | undefined {
  const index = Number(/-(\d{1,9})$/.exec(pod)?.[1] ?? 0);
  const group = applyDefaults(kind, object).groups.find(
    // An MPI launcher's name has no index.
    ({ type }) => pod === replicaName(object.metadata.name, type, type === 'Launcher' ? undefined : index),
  );
  return group && { type: group.type.toLowerCase(), index };
}
