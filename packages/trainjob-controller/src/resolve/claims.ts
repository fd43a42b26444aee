import type { JobSetSpec } from '@muster/crd-schema';
import { JobSetLabel } from '@muster/labels';
import type { Claim, ReplicatedJob } from './resolved-job.ts';

export function claimsOf(job: string, { volumeClaimPolicies = [] }: JobSetSpec): Claim[] {
  return volumeClaimPolicies.flatMap(({ templates = [], retentionPolicy }) =>
    templates.map(({ metadata: { name = '', labels, annotations = {} } = {}, spec = {} }) => ({
      name: `${name}-${job}`,
      volumeName: name,
      labels: { ...labels, [JobSetLabel.jobName]: job },
      annotations,
      spec,
      isRetained: retentionPolicy?.whenDeleted === 'Retain',
    })),
  );
}

/** A pod gets a claim as a volume only if one of its containers mounts it. */
export function withClaimVolumes(job: ReplicatedJob, claims: readonly Claim[]): ReplicatedJob {
  const { spec } = job.template;
  if (!spec) return job;
  const mounts = [...spec.containers, ...(spec.initContainers ?? [])].flatMap(
    ({ volumeMounts = [] }) => volumeMounts,
  );
  const added = claims
    .filter(({ volumeName }) => mounts.some(({ name }) => name === volumeName))
    .map(({ name, volumeName }) => ({ name: volumeName, persistentVolumeClaim: { claimName: name } }));
  if (added.length === 0) return job;
  const volumes = [...(spec.volumes ?? []), ...added];
  return { ...job, template: { ...job.template, spec: { ...spec, volumes } } };
}
