import { stringify } from 'yaml';
import { crdFor, type CustomResourceDefinition } from './crd/crd.ts';
import type { ResourceDefinition } from './schema/resource-definition.ts';
import { RemoteShuffleService } from './shuffle/resource.ts';
import { trainingKinds, trainingKindVersions } from './training/kinds/index.ts';

/** Every custom resource that Muster serves, with one version of each, so that their CRDs can be installed together. */
export const allKinds: readonly ResourceDefinition[] = [...trainingKinds, RemoteShuffleService];

/** Every version of every custom resource that Muster serves. */
export const allKindVersions: readonly ResourceDefinition[] = [...trainingKindVersions, RemoteShuffleService];

export function allCrds(): CustomResourceDefinition[] {
  return allKinds.map((kind) => crdFor(kind));
}

/** A YAML stream for `kubectl apply -f -`. */
export function crdsYaml(kinds: readonly ResourceDefinition[] = allKinds): string {
  // kubectl reads YAML 1.1, in which words such as `on` and `y` are booleans unless they are quoted.
  return kinds.map((kind) => `---\n${stringify(crdFor(kind), { version: '1.1', lineWidth: 0 })}`).join('');
}

/** Compares kinds, resources or objects. Both versions of MPIJob have one `kind`, so that alone does not identify one. */
export function isSameKind(
  a: { readonly apiVersion?: string | undefined; readonly kind?: string | undefined },
  b: { readonly apiVersion?: string | undefined; readonly kind?: string | undefined },
): boolean {
  return a.kind === b.kind && a.apiVersion === b.apiVersion;
}
