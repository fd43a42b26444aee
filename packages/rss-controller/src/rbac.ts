import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';

const READ = ['get', 'list', 'watch'];
const KEEP = [...READ, 'create', 'patch'];
const GROUP = ['uniffle.apache.org'];

/** The operator's RBAC permissions, including leader election. It reads no Secret, and creates no pod. */
export const shuffleRules: readonly PolicyRule[] = [
  { apiGroups: GROUP, resources: ['remoteshuffleservices'], verbs: [...READ, 'patch'] },
  { apiGroups: GROUP, resources: ['remoteshuffleservices/status'], verbs: ['patch'] },
  // With the OwnerReferencesPermissionEnforcement plugin, setting `blockOwnerDeletion` on a child needs this.
  { apiGroups: GROUP, resources: ['remoteshuffleservices/finalizers'], verbs: ['update'] },
  { apiGroups: [''], resources: ['pods'], verbs: [...READ, 'patch', 'delete'] },
  { apiGroups: [''], resources: ['configmaps', 'serviceaccounts'], verbs: KEEP },
  { apiGroups: [''], resources: ['services'], verbs: [...KEEP, 'delete'] },
  { apiGroups: [''], resources: ['events'], verbs: ['get', 'list', 'create', 'patch'] },
  { apiGroups: ['apps'], resources: ['deployments'], verbs: [...KEEP, 'delete'] },
  { apiGroups: ['apps'], resources: ['statefulsets'], verbs: KEEP },
  { apiGroups: ['autoscaling'], resources: ['horizontalpodautoscalers'], verbs: [...KEEP, 'delete'] },
  { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: [...READ, 'create', 'update'] },
];
