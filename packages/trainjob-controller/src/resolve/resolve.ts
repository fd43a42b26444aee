import { type JobSetSpec, podCounts, type RuntimeObject, type TrainJobObject } from '@muster/crd-schema';
import { podHostname } from './addresses.ts';
import { claimsOf, withClaimVolumes } from './claims.ts';
import { withChanges } from './container-changes.ts';
import { initializerChanges } from './initializers.ts';
import { withPatches } from './patches.ts';
import { podGroupOf } from './pod-group.ts';
import { mpiFiles } from './policies/mpi.ts';
import { replicatedJobsOf } from './replicated-jobs.ts';
import type { ResolvedJob } from './resolved-job.ts';
import { trainerChanges, trainingOf } from './trainer.ts';

/** Its cost depends on the size of the two objects, and not on the number of pods. The result shares parts with both. */
export function resolveTrainJob(job: TrainJobObject, runtime: RuntimeObject): ResolvedJob {
  const { name = '' } = job.metadata ?? {};
  const patched = withPatches(runtime.spec ?? {}, job.spec?.runtimePatches);
  const jobSet = patched.template?.spec ?? {};
  const { network = {}, coordinator, failurePolicy, ttlSecondsAfterFinished } = jobSet;
  const { enableDNSHostnames = true, publishNotReadyAddresses = true } = network;
  const subdomain = network.subdomain || name;

  const replicatedJobs = replicatedJobsOf(jobSet, podCounts(job, runtime));
  const training = trainingOf(job, patched, { replicatedJobs, subdomain });
  const changes = [...trainerChanges(training), ...initializerChanges(job.spec?.initializer, replicatedJobs)];
  const claims = claimsOf(name, jobSet);
  return {
    replicatedJobs: replicatedJobs.map((each) => withClaimVolumes(withChanges(each, changes), claims)),
    service: enableDNSHostnames ? { name: subdomain, publishNotReadyAddresses } : undefined,
    coordinator:
      coordinator &&
      `${podHostname(name, coordinator.replicatedJob, coordinator.jobIndex, coordinator.podIndex)}.${subdomain}`,
    successPolicy: successPolicyOf(jobSet),
    failurePolicy,
    ttlSecondsAfterFinished,
    claims,
    mpi: patched.mlPolicy?.mpi && mpiFiles(training),
    podGroup: podGroupOf(patched, replicatedJobs),
  };
}

function successPolicyOf({ successPolicy, replicatedJobs = [] }: JobSetSpec): ResolvedJob['successPolicy'] {
  const { operator = 'All', targetReplicatedJobs: targets = [] } = successPolicy ?? {};
  return { operator, targets: targets.length > 0 ? targets : replicatedJobs.map(({ name }) => name) };
}
