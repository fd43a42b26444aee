import { allKinds, type ResourceDefinition, TrainJob } from '@muster/crd-schema';
import { describeKinds, workloadKinds } from '@muster/manifests';
import { CommandError } from '../exit.ts';

/** One version of each kind of workload. */
export const DEFAULT_KINDS: readonly ResourceDefinition[] = [...allKinds, TrainJob];

export const KIND_NAMES = DEFAULT_KINDS.map(({ kind }) => kind).join(', ');

/**
 * Takes the spellings that kubectl takes: `TFJob`, `tfjobs`, `rss`, `tfjobs.kubeflow.org`, `tfjobs.v1.kubeflow.org`.
 * Also `mpijob.v2beta1`. A name without a version gives every version of the kind, the default one first.
 */
export function findVersions(name: string, kinds = workloadKinds): ResourceDefinition[] {
  return kinds.filter(({ apiVersion, singular, plural, shortNames = [] }) => {
    const [group, version] = apiVersion.split('/');
    return [singular, plural, ...shortNames]
      .flatMap((spelling) =>
        ['', `.${group}`, `.${version}`, `.${version}.${group}`].map((end) => spelling + end),
      )
      .includes(name.toLowerCase());
  });
}

export function findKind(name: string): ResourceDefinition | undefined {
  return findVersions(name)[0];
}

export function kindNamed(name: string): ResourceDefinition {
  const kind = findKind(name);
  if (!kind) throw new CommandError(`unknown kind '${name}' (the kinds are ${describeKinds()})`);
  return kind;
}
