// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as metav1 from './meta-v1.generated.ts';
export interface ContainerResourceMetricSource { container: string; name: string; target: MetricTarget }
export interface ContainerResourceMetricStatus { container: string; current: MetricValueStatus; name: string }
export interface CrossVersionObjectReference { apiVersion?: string; kind: string; name: string }
export interface ExternalMetricSource { metric: MetricIdentifier; target: MetricTarget }
export interface ExternalMetricStatus { current: MetricValueStatus; metric: MetricIdentifier }
export interface HPAScalingPolicy { periodSeconds: number; type: string; value: number }
export interface HPAScalingRules { policies?: Array<HPAScalingPolicy>; selectPolicy?: string; stabilizationWindowSeconds?: number; tolerance?: number | string }
export interface HorizontalPodAutoscaler { apiVersion?: 'autoscaling/v2'; kind?: 'HorizontalPodAutoscaler'; metadata?: metav1.ObjectMeta; spec?: HorizontalPodAutoscalerSpec; status?: HorizontalPodAutoscalerStatus }
export interface HorizontalPodAutoscalerBehavior { scaleDown?: HPAScalingRules; scaleUp?: HPAScalingRules }
export interface HorizontalPodAutoscalerCondition { lastTransitionTime?: metav1.Time; message?: string; reason?: string; status: string; type: string }
export interface HorizontalPodAutoscalerList { apiVersion?: 'autoscaling/v2'; items: Array<HorizontalPodAutoscaler>; kind?: 'HorizontalPodAutoscalerList'; metadata?: metav1.ListMeta }
export interface HorizontalPodAutoscalerSpec { behavior?: HorizontalPodAutoscalerBehavior; maxReplicas: number; metrics?: Array<MetricSpec>; minReplicas?: number; scaleTargetRef: CrossVersionObjectReference }
export interface HorizontalPodAutoscalerStatus { conditions?: Array<HorizontalPodAutoscalerCondition>; currentMetrics?: Array<MetricStatus>; currentReplicas?: number; desiredReplicas: number; lastScaleTime?: metav1.Time; observedGeneration?: number }
export interface MetricIdentifier { name: string; selector?: metav1.LabelSelector }
export interface MetricSpec { containerResource?: ContainerResourceMetricSource; external?: ExternalMetricSource; object?: ObjectMetricSource; pods?: PodsMetricSource; resource?: ResourceMetricSource; type: string }
export interface MetricStatus { containerResource?: ContainerResourceMetricStatus; external?: ExternalMetricStatus; object?: ObjectMetricStatus; pods?: PodsMetricStatus; resource?: ResourceMetricStatus; type: string }
export interface MetricTarget { averageUtilization?: number; averageValue?: string; type: string; value?: string }
export interface MetricValueStatus { averageUtilization?: number; averageValue?: string; value?: string }
export interface ObjectMetricSource { describedObject: CrossVersionObjectReference; metric: MetricIdentifier; target: MetricTarget }
export interface ObjectMetricStatus { current: MetricValueStatus; describedObject: CrossVersionObjectReference; metric: MetricIdentifier }
export interface PodsMetricSource { metric: MetricIdentifier; target: MetricTarget }
export interface PodsMetricStatus { current: MetricValueStatus; metric: MetricIdentifier }
export interface ResourceMetricSource { name: string; target: MetricTarget }
export interface ResourceMetricStatus { current: MetricValueStatus; name: string }
