// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as metav1 from './meta-v1.generated.ts';
export interface Lease { apiVersion?: 'coordination.k8s.io/v1'; kind?: 'Lease'; metadata?: metav1.ObjectMeta; spec?: LeaseSpec }
export interface LeaseList { apiVersion?: 'coordination.k8s.io/v1'; items: Array<Lease>; kind?: 'LeaseList'; metadata?: metav1.ListMeta }
export interface LeaseSpec { acquireTime?: metav1.MicroTime; holderIdentity?: string; leaseDurationSeconds?: number; leaseTransitions?: number; preferredHolder?: string; renewTime?: metav1.MicroTime; strategy?: string }
