// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as metav1 from './meta-v1.generated.ts';
export interface AggregationRule { clusterRoleSelectors?: Array<metav1.LabelSelector> }
export interface ClusterRole { aggregationRule?: AggregationRule; apiVersion?: 'rbac.authorization.k8s.io/v1'; kind?: 'ClusterRole'; metadata?: metav1.ObjectMeta; rules?: Array<PolicyRule> }
export interface ClusterRoleBinding { apiVersion?: 'rbac.authorization.k8s.io/v1'; kind?: 'ClusterRoleBinding'; metadata?: metav1.ObjectMeta; roleRef: RoleRef; subjects?: Array<Subject> }
export interface ClusterRoleBindingList { apiVersion?: 'rbac.authorization.k8s.io/v1'; items: Array<ClusterRoleBinding>; kind?: 'ClusterRoleBindingList'; metadata?: metav1.ListMeta }
export interface ClusterRoleList { apiVersion?: 'rbac.authorization.k8s.io/v1'; items: Array<ClusterRole>; kind?: 'ClusterRoleList'; metadata?: metav1.ListMeta }
export interface PolicyRule { apiGroups?: Array<string>; nonResourceURLs?: Array<string>; resourceNames?: Array<string>; resources?: Array<string>; verbs: Array<string> }
export interface Role { apiVersion?: 'rbac.authorization.k8s.io/v1'; kind?: 'Role'; metadata?: metav1.ObjectMeta; rules?: Array<PolicyRule> }
export interface RoleBinding { apiVersion?: 'rbac.authorization.k8s.io/v1'; kind?: 'RoleBinding'; metadata?: metav1.ObjectMeta; roleRef: RoleRef; subjects?: Array<Subject> }
export interface RoleBindingList { apiVersion?: 'rbac.authorization.k8s.io/v1'; items: Array<RoleBinding>; kind?: 'RoleBindingList'; metadata?: metav1.ListMeta }
export interface RoleList { apiVersion?: 'rbac.authorization.k8s.io/v1'; items: Array<Role>; kind?: 'RoleList'; metadata?: metav1.ListMeta }
export interface RoleRef { apiGroup: string; kind: string; name: string }
export interface Subject { apiGroup?: string; kind: string; name: string; namespace?: string }
