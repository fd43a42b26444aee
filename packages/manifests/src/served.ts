import { nearest } from '@muster/controller-runtime';
import { allKindVersions, type ResourceDefinition, trainerKinds } from '@muster/crd-schema';
import { trainJobKind } from '@muster/trainjob-controller';
import type { Problem } from './problem.ts';
import type { Manifest } from './read/parse.ts';
import { isRuntime } from './trainjob.ts';
import { isWorkload, titleOf } from './validate.ts';

/** Every version of every kind of job and shuffle service. */
export const workloadKinds: readonly ResourceDefinition[] = [...allKindVersions, trainJobKind];

/** Such as `TFJob, MPIJob in kubeflow.org/v1, and RemoteShuffleService in uniffle.apache.org/v1alpha1`. */
export function describeKinds(kinds: readonly ResourceDefinition[] = workloadKinds): string {
  return [...new Set(kinds.map(({ apiVersion }) => apiVersion))]
    .map((version) => {
      const names = kinds.filter(({ apiVersion }) => apiVersion === version).map(({ kind }) => kind);
      return `${names.join(', ')} in ${version}`;
    })
    .join(', and ');
}

/**
 * A warning for an object that is not checked although it looks like a job, such as a
 * misspelt kind. Kubeflow's other kinds, such as Notebook, get none.
 */
export function unservedWarnings(manifest: Manifest): Problem[] {
  const { apiVersion, kind } = manifest.object;
  if (
    isWorkload(manifest) ||
    isRuntime(manifest) ||
    !/(^|\.)(kubeflow\.org|uniffle\.apache\.org)\//.test(apiVersion)
  )
    return [];
  const singulars = [...workloadKinds, ...trainerKinds].map(({ singular }) => singular);
  if (!/jobs?$/i.test(kind) && !nearest(kind, singulars)) return [];
  const message = `was not checked: Muster does not serve ${kind} in ${apiVersion}; it serves ${describeKinds()}`;
  return [{ ...manifest.locate('kind'), severity: 'warning', object: titleOf(manifest), message }];
}
