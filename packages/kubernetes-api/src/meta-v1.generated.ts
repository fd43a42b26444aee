// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
export interface APIResource { categories?: Array<string>; group?: string; kind: string; name: string; namespaced: boolean; shortNames?: Array<string>; singularName: string; storageVersionHash?: string; verbs: Array<string>; version?: string }
export interface APIResourceList { apiVersion?: 'v1'; groupVersion: string; kind?: 'APIResourceList'; resources: Array<APIResource> }
export interface Condition { lastTransitionTime: Time; message: string; observedGeneration?: number; reason: string; status: string; type: string }
export interface DeleteOptions { apiVersion?: string; dryRun?: Array<string>; gracePeriodSeconds?: number; ignoreStoreReadErrorWithClusterBreakingPotential?: boolean; kind?: string; orphanDependents?: boolean; preconditions?: Preconditions; propagationPolicy?: string }
export interface FieldSelectorRequirement { key: string; operator: string; values?: Array<string> }
export type FieldsV1 = object;
export interface LabelSelector { matchExpressions?: Array<LabelSelectorRequirement>; matchLabels?: Record<string, string> }
export interface LabelSelectorRequirement { key: string; operator: string; values?: Array<string> }
export interface ListMeta { continue?: string; remainingItemCount?: number; resourceVersion?: string; selfLink?: string }
export interface ManagedFieldsEntry { apiVersion?: string; fieldsType?: string; fieldsV1?: FieldsV1; manager?: string; operation?: string; subresource?: string; time?: Time }
export type MicroTime = string;
export interface ObjectMeta { annotations?: Record<string, string>; creationTimestamp?: Time; deletionGracePeriodSeconds?: number; deletionTimestamp?: Time; finalizers?: Array<string>; generateName?: string; generation?: number; labels?: Record<string, string>; managedFields?: Array<ManagedFieldsEntry>; name?: string; namespace?: string; ownerReferences?: Array<OwnerReference>; resourceVersion?: string; selfLink?: string; uid?: string }
export interface OwnerReference { apiVersion: string; blockOwnerDeletion?: boolean; controller?: boolean; kind: string; name: string; uid: string }
export type Patch = object;
export interface Preconditions { resourceVersion?: string; uid?: string }
export interface Status { apiVersion?: string; code?: number; details?: StatusDetails; kind?: string; message?: string; metadata?: ListMeta; reason?: string; status?: string }
export interface StatusCause { field?: string; message?: string; reason?: string }
export interface StatusDetails { causes?: Array<StatusCause>; group?: string; kind?: string; name?: string; retryAfterSeconds?: number; uid?: string }
export type Time = string;
export interface WatchEvent { object: object; type: string }
