import { allKinds, type ResourceDefinition } from '@muster/crd-schema';
import { describeKinds } from '@muster/manifests';
import { CommandError } from '../exit.ts';

export const KIND_NAMES = allKinds.map(({ kind }) => kind).join(', ');

/** Takes the spellings that kubectl takes: `TFJob`, `tfjobs`, `rss`, `tfjobs.kubeflow.org`, `tfjobs.v1.kubeflow.org`. */
export function findKind(name: string): ResourceDefinition | undefined {
  return allKinds.find(({ apiVersion, singular, plural, shortNames = [] }) => {
    const [group, version] = apiVersion.split('/');
    return [singular, plural, ...shortNames]
      .flatMap((spelling) => [spelling, `${spelling}.${group}`, `${spelling}.${version}.${group}`])
      .includes(name.toLowerCase());
  });
}

export function kindNamed(name: string): ResourceDefinition {
  const kind = findKind(name);
  if (!kind) throw new CommandError(`unknown kind '${name}' (the kinds are ${describeKinds()})`);
  return kind;
}
