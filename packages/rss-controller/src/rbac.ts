import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';

const READ = ['get', 'list', 'watch'];
/**
 * The operator deletes no ConfigMap, ServiceAccount or StatefulSet. But with the OwnerReferencesPermissionEnforcement
 * plugin, as on OpenShift, only those who may delete an object may change its owners, and adopting an orphan does that.
 */
const MANAGE = [...READ, 'create', 'patch', 'delete'];
const GROUP = ['uniffle.apache.org'];

/** The operator's RBAC permissions, including leader election. It reads no Secret, and creates no pod. */
export const shuffleRules: readonly PolicyRule[] = [
  { apiGroups: GROUP, resources: ['remoteshuffleservices'], verbs: [...READ, 'patch'] },
  { apiGroups: GROUP, resources: ['remoteshuffleservices/status'], verbs: ['patch'] },
  // With the OwnerReferencesPermissionEnforcement plugin, setting `blockOwnerDeletion` on a child needs this.
  { apiGroups: GROUP, resources: ['remoteshuffleservices/finalizers'], verbs: ['update'] },
  { apiGroups: [''], resources: ['pods'], verbs: [...READ, 'patch', 'delete'] },
  { apiGroups: [''], resources: ['configmaps', 'serviceaccounts', 'services'], verbs: MANAGE },
  { apiGroups: [''], resources: ['events'], verbs: ['get', 'list', 'create', 'patch'] },
  { apiGroups: ['apps'], resources: ['deployments', 'statefulsets'], verbs: MANAGE },
  { apiGroups: ['autoscaling'], resources: ['horizontalpodautoscalers'], verbs: MANAGE },
  { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: [...READ, 'create', 'update'] },
];
