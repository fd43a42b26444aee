import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import type { Framework } from './framework.ts';

const READ = ['get', 'list', 'watch'];
const KEEP = [...READ, 'create', 'patch'];

/** What the operator needs in order to run these kinds, with election and either gang scheduler. */
export function trainingRules(frameworks: readonly Framework[]): PolicyRule[] {
  const rule = (apiVersion: string, resources: string[], verbs: string[]): PolicyRule => ({
    apiGroups: [apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')))],
    resources,
    verbs,
  });
  const companions = frameworks.flatMap((framework) => framework.companions ?? []);
  return [
    ...frameworks.flatMap(({ kind: { apiVersion, plural } }) => [
      rule(apiVersion, [plural], [...READ, 'patch', 'delete']),
      rule(apiVersion, [`${plural}/status`], ['patch']),
      // Some clusters ask for this before a child may block its owner's deletion.
      rule(apiVersion, [`${plural}/finalizers`], ['update']),
    ]),
    rule('v1', ['pods', 'services'], [...KEEP, 'delete']),
    // For muster/stall-timeout and muster/lost-node-grace. Without these, neither ever fires.
    rule('v1', ['pods/log', 'nodes'], ['get']),
    rule('v1', ['events'], ['get', 'list', 'create', 'patch']),
    ...companions.flatMap(({ source: { resource }, lifetime, grants = [] }) => [
      rule(resource.apiVersion, [resource.plural], lifetime === 'run' ? [...KEEP, 'delete'] : KEEP),
      ...grants,
    ]),
    {
      apiGroups: ['scheduling.volcano.sh', 'scheduling.x-k8s.io'],
      resources: ['podgroups'],
      verbs: [...KEEP, 'delete'],
    },
    rule('scheduling.k8s.io/v1', ['priorityclasses'], READ),
    rule('coordination.k8s.io/v1', ['leases'], [...READ, 'create', 'update']),
  ];
}
