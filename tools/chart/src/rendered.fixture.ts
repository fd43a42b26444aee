import type { Deployment } from '@muster/kubernetes-api/apps/v1';
import type { PolicyRule, Role, RoleBinding } from '@muster/kubernetes-api/rbac/v1';
import { type ChartOptions, type Manifest, renderChart } from './helm.ts';

/** One line for each permission, so that two sets of rules compare equal however they are grouped. */
export function flattenRules(rules: readonly PolicyRule[]): string[] {
  const lines = rules.flatMap(({ apiGroups = [], resources = [], verbs, resourceNames = ['*'] }) =>
    apiGroups.flatMap((group) =>
      resources.flatMap((resource) =>
        verbs.flatMap((verb) => resourceNames.map((name) => `${resource} ${group} ${verb} ${name}`)),
      ),
    ),
  );
  return [...new Set(lines)].sort();
}

export async function render(values: object = {}, options: ChartOptions = {}) {
  const objects = await renderChart({ ...options, values: { crds: { install: false }, ...values } });
  const all = <T>(...kinds: string[]) =>
    objects.filter(({ kind }) => kinds.includes(kind)) as (T & Manifest)[];
  const deployments = all<Deployment>('Deployment');
  const podOf = (name: string) =>
    deployments.find(({ metadata }) => metadata.name === name)?.spec?.template.spec;

  /**
   * The permissions of a Deployment's ServiceAccount: those bound in the namespace `where`, those bound cluster-wide
   * (`''`), or all of them.
   */
  function permissionsOf(name: string, where?: string): string[] {
    const bindings = all<RoleBinding>('RoleBinding', 'ClusterRoleBinding')
      .filter(({ subjects }) => subjects?.some((subject) => subject.name === podOf(name)?.serviceAccountName))
      .filter(({ metadata }) => where === undefined || (metadata.namespace ?? '') === where);
    const roles = bindings.flatMap(({ roleRef, metadata: { namespace } }) =>
      all<Role>(roleRef.kind).filter(
        ({ metadata }) => metadata.name === roleRef.name && metadata.namespace === namespace,
      ),
    );
    return flattenRules(roles.flatMap(({ rules = [] }) => rules));
  }

  return {
    objects,
    deployments,
    permissionsOf,
    names: (kind: string) => all(kind).map(({ metadata }) => metadata.name),
    argsOf: (name: string) => podOf(name)?.containers[0]?.args ?? [],
  };
}
