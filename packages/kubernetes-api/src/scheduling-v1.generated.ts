// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as metav1 from './meta-v1.generated.ts';
export interface PriorityClass { apiVersion?: 'scheduling.k8s.io/v1'; description?: string; globalDefault?: boolean; kind?: 'PriorityClass'; metadata?: metav1.ObjectMeta; preemptionPolicy?: string; value: number }
export interface PriorityClassList { apiVersion?: 'scheduling.k8s.io/v1'; items: Array<PriorityClass>; kind?: 'PriorityClassList'; metadata?: metav1.ListMeta }
