// The launcher of an MPIJob v2beta1 is a batch Job. Its pods have random names and are controlled by that Job, and
// those that failed stay beside their replacement.

import { isSameKind, MPIJobV2beta1, type TrainingJob, type TrainingKind } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { controllerOf, LabelKey, mpiJobOfLauncher, predates, replicaName } from '@muster/labels';

export const hasLauncherJob = (kind: Pick<TrainingKind, 'kind' | 'apiVersion'>): boolean =>
  isSameKind(kind, MPIJobV2beta1);

export const launcherJobName = (job: string): string => replicaName(job, 'Launcher');

/** A pod with the job's name in its labels may be that of another kind of job, or of an earlier job of that name. */
export function isPodOf(kind: TrainingKind, job: Stored<TrainingJob>, pod: Stored<Pod>): boolean {
  if (hasLauncherJob(kind) && mpiJobOfLauncher(pod) === job.metadata.name) return !predates(pod, job);
  const owner = controllerOf(pod)?.uid;
  return owner
    ? owner === job.metadata.uid
    : pod.metadata.labels?.[LabelKey.operatorName] === operatorNameOf(kind);
}

export const operatorNameOf = (kind: TrainingKind): string =>
  kind.operatorName ?? `${kind.singular}-controller`;
