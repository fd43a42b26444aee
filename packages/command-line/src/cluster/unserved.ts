// What to tell a user whose cluster does not serve a kind, or serves the other version of MPIJob.

import { MPIJob, MPIJobV2beta1, type ResourceDefinition, TRAINER_V1ALPHA1 } from '@muster/crd-schema';
import type { KubeClient } from '@muster/kube-client';
import { describeKinds, workloadKinds } from '@muster/manifests';

export const versionOf = ({ apiVersion }: ResourceDefinition): string => apiVersion.replace(/.*\//, '');

export const isMpiJob = ({ kind }: ResourceDefinition): boolean => kind === MPIJob.kind;

export const isTrainerKind = ({ apiVersion }: ResourceDefinition): boolean => apiVersion === TRAINER_V1ALPHA1;

export async function servedKinds(
  client: Pick<KubeClient, 'serves'>,
  kinds: readonly ResourceDefinition[] = workloadKinds,
): Promise<ResourceDefinition[]> {
  const isServed = await Promise.all(kinds.map((kind) => client.serves(kind)));
  return kinds.filter((_, at) => isServed[at]);
}

/** For adding detail to another error, which a failure of discovery must not hide. Such a kind counts as not served. */
export function kindsKnownToBeServed(
  client: KubeClient,
  kinds?: readonly ResourceDefinition[],
): Promise<ResourceDefinition[]> {
  return servedKinds({ serves: (kind) => client.serves(kind).catch(() => false) }, kinds);
}

export function howToSwitchTo(wanted: ResourceDefinition): string {
  return (
    `to switch, an administrator deletes the CRD mpijobs.kubeflow.org, which deletes every MPIJob, ` +
    `and sets the chart value trainingOperator.mpiJobVersion=${versionOf(wanted)} (see docs/mpi.md)`
  );
}

/** Says that none of `wanted` is served, and what to do about it. */
export function whyUnserved(
  wanted: readonly ResourceDefinition[],
  served: readonly ResourceDefinition[],
): string {
  const [wantedMpiJob, servedMpiJob] = [wanted.find(isMpiJob), served.find(isMpiJob)];
  if (wantedMpiJob && servedMpiJob)
    return `this cluster serves MPIJob in ${servedMpiJob.apiVersion}, and not in ${wantedMpiJob.apiVersion}; ${howToSwitchTo(wantedMpiJob)}`;
  const problem =
    served.length > 0
      ? `this cluster does not serve that kind, only ${describeKinds(served)}`
      : 'the CRDs are not installed';
  // The API server refuses a CRD that lacks the version in which its objects are stored.
  const flag = (servedMpiJob ?? wantedMpiJob) === MPIJobV2beta1 ? ' --mpi-job-version=v2beta1' : '';
  // The cluster may have them from Kubeflow Trainer.
  const trainerFlag = served.some(isTrainerKind) ? ' --no-trainjob' : '';
  return `${problem}; run 'kubectl muster crds${flag}${trainerFlag} | kubectl apply -f -'`;
}

/** For a job that is not found: kubectl may have refused its manifest, with an error that names no version to use. */
export async function otherVersionHint(client: KubeClient): Promise<string | undefined> {
  const versions: readonly ResourceDefinition[] = [MPIJob, MPIJobV2beta1];
  const served = await kindsKnownToBeServed(client, versions);
  const other = versions.find((kind) => !served.includes(kind));
  if (!other || served.length === 0) return undefined;
  return `If kubectl apply found no matches for kind "MPIJob": ${whyUnserved([other], served)}`;
}
