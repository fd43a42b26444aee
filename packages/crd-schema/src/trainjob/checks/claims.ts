// What JobSet's webhook would refuse in volumeClaimPolicies.

import type { Volume } from '@muster/kubernetes-api/core/v1';
import { DNS_LABEL } from '../../training/pod-templates.ts';
import { entryPath, invalid, type Problems } from '../../validation/field-error.ts';
import { quote } from '../../validation/json.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';
import { containersOf, type JobOnRuntime, JOBSET_PATH, type LocatedJob, mounts } from './located.ts';

function locateClaims({ template }: RuntimeSpec) {
  return (template?.spec?.volumeClaimPolicies ?? []).flatMap(({ templates = [] }, policy) =>
    templates.map(({ metadata, spec = {} }, index) => ({
      name: metadata?.name ?? '',
      spec,
      path: entryPath(`${entryPath(`${JOBSET_PATH}.volumeClaimPolicies`, policy)}.templates`, index),
    })),
  );
}

export const claimNamesOf = (runtime: RuntimeSpec): string[] => locateClaims(runtime).map(({ name }) => name);

export function* checkClaims(runtime: RuntimeSpec, jobs: readonly LocatedJob[]): Problems {
  const names = new Set<string>();
  for (const { name, path } of locateClaims(runtime)) {
    const at = `${path}.metadata.name`;
    if (!DNS_LABEL.test(name))
      yield invalid(
        at,
        `is also the name of a volume, so it must be 1 to 63 lower-case letters, digits and inner hyphens, not ${quote(name)}`,
      );
    else if (names.has(name)) yield invalid(at, 'is the name of an earlier template; choose another');
    names.add(name);
  }
  for (const { pod, podPath } of jobs) yield* checkVolumeNames(pod.volumes, podPath, names);
}

/** What the API server would refuse when the claims are created. */
export function* checkClaimSpecs(runtime: RuntimeSpec): Problems {
  for (const { spec, path } of locateClaims(runtime)) {
    if (!spec.accessModes?.length)
      yield invalid(`${path}.spec.accessModes`, 'is required, such as [ReadWriteMany]');
    if (spec.resources?.requests?.['storage'] === undefined)
      yield invalid(`${path}.spec.resources.requests[storage]`, 'is required, such as 20Gi');
  }
}

/** A patch may add the mount, so only a job can be refused for a claim that nothing mounts. */
export function* checkClaimsOfJob({ runtime, runtimeTitle, jobs, patches }: JobOnRuntime): Problems {
  const names = new Set(claimNamesOf(runtime));
  if (names.size === 0) return;
  const containers = [...jobs, ...patches].flatMap(({ pod }) => containersOf(pod));
  for (const name of names)
    if (!containers.some((container) => mounts(container, name)))
      yield invalid(
        'spec.runtimeRef',
        `no container mounts the claim ${quote(name)} of ${runtimeTitle}; add a volumeMount with that name, there or in runtimePatches`,
      );
  for (const { pod, podPath } of patches) yield* checkVolumeNames(pod.volumes, podPath, names);
}

function* checkVolumeNames(
  volumes: readonly Volume[] = [],
  podPath: string,
  claims: ReadonlySet<string>,
): Problems {
  for (const [index, { name }] of volumes.entries())
    if (claims.has(name))
      yield invalid(
        `${entryPath(`${podPath}.volumes`, index)}.name`,
        "is the name of a template in the runtime's volumeClaimPolicies, which adds that volume itself; remove this one or rename it",
      );
}
