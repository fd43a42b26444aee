// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as corev1 from './core-v1.generated.ts';
import type * as metav1 from './meta-v1.generated.ts';
export interface CronJob { apiVersion?: 'batch/v1'; kind?: 'CronJob'; metadata?: metav1.ObjectMeta; spec?: CronJobSpec; status?: CronJobStatus }
export interface CronJobList { apiVersion?: 'batch/v1'; items: Array<CronJob>; kind?: 'CronJobList'; metadata?: metav1.ListMeta }
export interface CronJobSpec { concurrencyPolicy?: string; failedJobsHistoryLimit?: number; jobTemplate: JobTemplateSpec; schedule: string; startingDeadlineSeconds?: number; successfulJobsHistoryLimit?: number; suspend?: boolean; timeZone?: string }
export interface CronJobStatus { active?: Array<corev1.ObjectReference>; lastScheduleTime?: metav1.Time; lastSuccessfulTime?: metav1.Time }
export interface Job { apiVersion?: 'batch/v1'; kind?: 'Job'; metadata?: metav1.ObjectMeta; spec?: JobSpec; status?: JobStatus }
export interface JobCondition { lastProbeTime?: metav1.Time; lastTransitionTime?: metav1.Time; message?: string; reason?: string; status: string; type: string }
export interface JobList { apiVersion?: 'batch/v1'; items: Array<Job>; kind?: 'JobList'; metadata?: metav1.ListMeta }
export interface JobSpec { activeDeadlineSeconds?: number; backoffLimit?: number; backoffLimitPerIndex?: number; completionMode?: string; completions?: number; managedBy?: string; manualSelector?: boolean; maxFailedIndexes?: number; parallelism?: number; podFailurePolicy?: PodFailurePolicy; podReplacementPolicy?: string; selector?: metav1.LabelSelector; successPolicy?: SuccessPolicy; suspend?: boolean; template: corev1.PodTemplateSpec; ttlSecondsAfterFinished?: number }
export interface JobStatus { active?: number; completedIndexes?: string; completionTime?: metav1.Time; conditions?: Array<JobCondition>; failed?: number; failedIndexes?: string; ready?: number; startTime?: metav1.Time; succeeded?: number; terminating?: number; uncountedTerminatedPods?: UncountedTerminatedPods }
export interface JobTemplateSpec { metadata?: metav1.ObjectMeta; spec?: JobSpec }
export interface PodFailurePolicy { rules: Array<PodFailurePolicyRule> }
export interface PodFailurePolicyOnExitCodesRequirement { containerName?: string; operator: string; values: Array<number> }
export interface PodFailurePolicyOnPodConditionsPattern { status: string; type: string }
export interface PodFailurePolicyRule { action: string; onExitCodes?: PodFailurePolicyOnExitCodesRequirement; onPodConditions?: Array<PodFailurePolicyOnPodConditionsPattern> }
export interface SuccessPolicy { rules: Array<SuccessPolicyRule> }
export interface SuccessPolicyRule { succeededCount?: number; succeededIndexes?: string }
export interface UncountedTerminatedPods { failed?: Array<string>; succeeded?: Array<string> }
