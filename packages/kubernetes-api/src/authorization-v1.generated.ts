// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as metav1 from './meta-v1.generated.ts';
export interface FieldSelectorAttributes { rawSelector?: string; requirements?: Array<metav1.FieldSelectorRequirement> }
export interface LabelSelectorAttributes { rawSelector?: string; requirements?: Array<metav1.LabelSelectorRequirement> }
export interface LocalSubjectAccessReview { apiVersion?: 'authorization.k8s.io/v1'; kind?: 'LocalSubjectAccessReview'; metadata?: metav1.ObjectMeta; spec: SubjectAccessReviewSpec; status?: SubjectAccessReviewStatus }
export interface NonResourceAttributes { path?: string; verb?: string }
export interface NonResourceRule { nonResourceURLs?: Array<string>; verbs: Array<string> }
export interface ResourceAttributes { fieldSelector?: FieldSelectorAttributes; group?: string; labelSelector?: LabelSelectorAttributes; name?: string; namespace?: string; resource?: string; subresource?: string; verb?: string; version?: string }
export interface ResourceRule { apiGroups?: Array<string>; resourceNames?: Array<string>; resources?: Array<string>; verbs?: Array<string> }
export interface SelfSubjectAccessReview { apiVersion?: 'authorization.k8s.io/v1'; kind?: 'SelfSubjectAccessReview'; metadata?: metav1.ObjectMeta; spec: SelfSubjectAccessReviewSpec; status?: SubjectAccessReviewStatus }
export interface SelfSubjectAccessReviewSpec { nonResourceAttributes?: NonResourceAttributes; resourceAttributes?: ResourceAttributes }
export interface SelfSubjectRulesReview { apiVersion?: 'authorization.k8s.io/v1'; kind?: 'SelfSubjectRulesReview'; metadata?: metav1.ObjectMeta; spec: SelfSubjectRulesReviewSpec; status?: SubjectRulesReviewStatus }
export interface SelfSubjectRulesReviewSpec { namespace?: string }
export interface SubjectAccessReview { apiVersion?: 'authorization.k8s.io/v1'; kind?: 'SubjectAccessReview'; metadata?: metav1.ObjectMeta; spec: SubjectAccessReviewSpec; status?: SubjectAccessReviewStatus }
export interface SubjectAccessReviewSpec { extra?: Record<string, Array<string>>; groups?: Array<string>; nonResourceAttributes?: NonResourceAttributes; resourceAttributes?: ResourceAttributes; uid?: string; user?: string }
export interface SubjectAccessReviewStatus { allowed: boolean; denied?: boolean; evaluationError?: string; reason?: string }
export interface SubjectRulesReviewStatus { evaluationError?: string; incomplete: boolean; nonResourceRules: Array<NonResourceRule>; resourceRules: Array<ResourceRule> }
