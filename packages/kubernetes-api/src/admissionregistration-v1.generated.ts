// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as metav1 from './meta-v1.generated.ts';
export interface AuditAnnotation { key: string; valueExpression: string }
export interface ExpressionWarning { fieldRef: string; warning: string }
export interface MatchCondition { expression: string; name: string }
export interface MatchResources { excludeResourceRules?: Array<NamedRuleWithOperations>; matchPolicy?: string; namespaceSelector?: metav1.LabelSelector; objectSelector?: metav1.LabelSelector; resourceRules?: Array<NamedRuleWithOperations> }
export interface MutatingWebhook { admissionReviewVersions: Array<string>; clientConfig: WebhookClientConfig; failurePolicy?: string; matchConditions?: Array<MatchCondition>; matchPolicy?: string; name: string; namespaceSelector?: metav1.LabelSelector; objectSelector?: metav1.LabelSelector; reinvocationPolicy?: string; rules?: Array<RuleWithOperations>; sideEffects: string; timeoutSeconds?: number }
export interface MutatingWebhookConfiguration { apiVersion?: 'admissionregistration.k8s.io/v1'; kind?: 'MutatingWebhookConfiguration'; metadata?: metav1.ObjectMeta; webhooks?: Array<MutatingWebhook> }
export interface MutatingWebhookConfigurationList { apiVersion?: 'admissionregistration.k8s.io/v1'; items: Array<MutatingWebhookConfiguration>; kind?: 'MutatingWebhookConfigurationList'; metadata?: metav1.ListMeta }
export interface NamedRuleWithOperations { apiGroups?: Array<string>; apiVersions?: Array<string>; operations?: Array<string>; resourceNames?: Array<string>; resources?: Array<string>; scope?: string }
export interface ParamKind { apiVersion?: string; kind?: string }
export interface ParamRef { name?: string; namespace?: string; parameterNotFoundAction?: string; selector?: metav1.LabelSelector }
export interface RuleWithOperations { apiGroups?: Array<string>; apiVersions?: Array<string>; operations?: Array<string>; resources?: Array<string>; scope?: string }
export interface ServiceReference { name: string; namespace: string; path?: string; port?: number }
export interface TypeChecking { expressionWarnings?: Array<ExpressionWarning> }
export interface ValidatingAdmissionPolicy { apiVersion?: 'admissionregistration.k8s.io/v1'; kind?: 'ValidatingAdmissionPolicy'; metadata?: metav1.ObjectMeta; spec?: ValidatingAdmissionPolicySpec; status?: ValidatingAdmissionPolicyStatus }
export interface ValidatingAdmissionPolicyBinding { apiVersion?: 'admissionregistration.k8s.io/v1'; kind?: 'ValidatingAdmissionPolicyBinding'; metadata?: metav1.ObjectMeta; spec?: ValidatingAdmissionPolicyBindingSpec }
export interface ValidatingAdmissionPolicyBindingList { apiVersion?: 'admissionregistration.k8s.io/v1'; items?: Array<ValidatingAdmissionPolicyBinding>; kind?: 'ValidatingAdmissionPolicyBindingList'; metadata?: metav1.ListMeta }
export interface ValidatingAdmissionPolicyBindingSpec { matchResources?: MatchResources; paramRef?: ParamRef; policyName?: string; validationActions?: Array<string> }
export interface ValidatingAdmissionPolicyList { apiVersion?: 'admissionregistration.k8s.io/v1'; items?: Array<ValidatingAdmissionPolicy>; kind?: 'ValidatingAdmissionPolicyList'; metadata?: metav1.ListMeta }
export interface ValidatingAdmissionPolicySpec { auditAnnotations?: Array<AuditAnnotation>; failurePolicy?: string; matchConditions?: Array<MatchCondition>; matchConstraints?: MatchResources; paramKind?: ParamKind; validations?: Array<Validation>; variables?: Array<Variable> }
export interface ValidatingAdmissionPolicyStatus { conditions?: Array<metav1.Condition>; observedGeneration?: number; typeChecking?: TypeChecking }
export interface ValidatingWebhook { admissionReviewVersions: Array<string>; clientConfig: WebhookClientConfig; failurePolicy?: string; matchConditions?: Array<MatchCondition>; matchPolicy?: string; name: string; namespaceSelector?: metav1.LabelSelector; objectSelector?: metav1.LabelSelector; rules?: Array<RuleWithOperations>; sideEffects: string; timeoutSeconds?: number }
export interface ValidatingWebhookConfiguration { apiVersion?: 'admissionregistration.k8s.io/v1'; kind?: 'ValidatingWebhookConfiguration'; metadata?: metav1.ObjectMeta; webhooks?: Array<ValidatingWebhook> }
export interface ValidatingWebhookConfigurationList { apiVersion?: 'admissionregistration.k8s.io/v1'; items: Array<ValidatingWebhookConfiguration>; kind?: 'ValidatingWebhookConfigurationList'; metadata?: metav1.ListMeta }
export interface Validation { expression: string; message?: string; messageExpression?: string; reason?: string }
export interface Variable { expression: string; name: string }
export interface WebhookClientConfig { caBundle?: string; service?: ServiceReference; url?: string }
