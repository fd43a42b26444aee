import { groupOf } from '@muster/controller-runtime';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import { normalizeFramework } from './deprecated-members.ts';
import type { Framework } from './framework.ts';
import { defaultPolicies } from './policies/all.ts';
import type { JobPolicy } from './policy.ts';

const READ = ['get', 'list', 'watch'];
const MANAGE = [...READ, 'create', 'patch'];

function rule(apiVersion: string, resources: string[], verbs: string[]): PolicyRule {
  return { apiGroups: [groupOf(apiVersion)], resources, verbs };
}

/** With this, a missing CRD is waited for by a watch. Without it, the operator polls discovery. */
function watchCrds(...resourceNames: string[]): PolicyRule {
  return { ...rule('apiextensions.k8s.io/v1', ['customresourcedefinitions'], ['watch']), resourceNames };
}

/** The RBAC permissions needed to run these kinds and policies, with leader election and either gang scheduler. */
export function trainingRules(
  frameworks: readonly Framework[],
  policies: readonly JobPolicy[] = defaultPolicies,
): PolicyRule[] {
  const childResources = frameworks.flatMap(
    (framework) => normalizeFramework(framework).childResources ?? [],
  );
  return [
    ...frameworks.flatMap(({ kind: { apiVersion, plural } }) => [
      rule(apiVersion, [plural], [...READ, 'patch', 'delete']),
      rule(apiVersion, [`${plural}/status`], ['patch']),
      // The OwnerReferencesPermissionEnforcement admission plugin requires this for `blockOwnerDeletion`.
      rule(apiVersion, [`${plural}/finalizers`], ['update']),
      watchCrds(`${plural}.${groupOf(apiVersion)}`),
    ]),
    rule('v1', ['pods', 'services'], [...MANAGE, 'delete']),
    rule('v1', ['pods/log'], ['get']),
    // A failed pod's log is kept by a server-side apply, which needs both verbs.
    rule('v1', ['configmaps'], ['create', 'patch']),
    // A Namespace's annotations are defaults for its jobs.
    rule('v1', ['namespaces'], READ),
    ...policies.flatMap(({ rbacRules }) => rbacRules ?? []),
    rule('v1', ['events'], ['get', 'list', 'create', 'patch']),
    ...childResources.flatMap(({ source: { resource }, lifetime, grants = [] }) => [
      rule(resource.apiVersion, [resource.plural], lifetime === 'run' ? [...MANAGE, 'delete'] : MANAGE),
      ...grants,
    ]),
    ...(frameworks.some(({ batchJobType }) => batchJobType)
      ? [rule('batch/v1', ['jobs'], [...MANAGE, 'delete'])]
      : []),
    {
      apiGroups: ['scheduling.volcano.sh', 'scheduling.x-k8s.io'],
      resources: ['podgroups'],
      verbs: [...MANAGE, 'delete'],
    },
    watchCrds('podgroups.scheduling.volcano.sh', 'podgroups.scheduling.x-k8s.io'),
    rule('scheduling.k8s.io/v1', ['priorityclasses'], READ),
    rule('coordination.k8s.io/v1', ['leases'], [...READ, 'create', 'update']),
  ];
}
