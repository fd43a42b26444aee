// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
import type * as corev1 from './core-v1.generated.ts';
import type * as metav1 from './meta-v1.generated.ts';
export interface ControllerRevision { apiVersion?: 'apps/v1'; data?: object; kind?: 'ControllerRevision'; metadata?: metav1.ObjectMeta; revision: number }
export interface ControllerRevisionList { apiVersion?: 'apps/v1'; items: Array<ControllerRevision>; kind?: 'ControllerRevisionList'; metadata?: metav1.ListMeta }
export interface DaemonSet { apiVersion?: 'apps/v1'; kind?: 'DaemonSet'; metadata?: metav1.ObjectMeta; spec?: DaemonSetSpec; status?: DaemonSetStatus }
export interface DaemonSetCondition { lastTransitionTime?: metav1.Time; message?: string; reason?: string; status: string; type: string }
export interface DaemonSetList { apiVersion?: 'apps/v1'; items: Array<DaemonSet>; kind?: 'DaemonSetList'; metadata?: metav1.ListMeta }
export interface DaemonSetSpec { minReadySeconds?: number; revisionHistoryLimit?: number; selector: metav1.LabelSelector; template: corev1.PodTemplateSpec; updateStrategy?: DaemonSetUpdateStrategy }
export interface DaemonSetStatus { collisionCount?: number; conditions?: Array<DaemonSetCondition>; currentNumberScheduled: number; desiredNumberScheduled: number; numberAvailable?: number; numberMisscheduled: number; numberReady: number; numberUnavailable?: number; observedGeneration?: number; updatedNumberScheduled?: number }
export interface DaemonSetUpdateStrategy { rollingUpdate?: RollingUpdateDaemonSet; type?: string }
export interface Deployment { apiVersion?: 'apps/v1'; kind?: 'Deployment'; metadata?: metav1.ObjectMeta; spec?: DeploymentSpec; status?: DeploymentStatus }
export interface DeploymentCondition { lastTransitionTime?: metav1.Time; lastUpdateTime?: metav1.Time; message?: string; reason?: string; status: string; type: string }
export interface DeploymentList { apiVersion?: 'apps/v1'; items: Array<Deployment>; kind?: 'DeploymentList'; metadata?: metav1.ListMeta }
export interface DeploymentSpec { minReadySeconds?: number; paused?: boolean; progressDeadlineSeconds?: number; replicas?: number; revisionHistoryLimit?: number; selector: metav1.LabelSelector; strategy?: DeploymentStrategy; template: corev1.PodTemplateSpec }
export interface DeploymentStatus { availableReplicas?: number; collisionCount?: number; conditions?: Array<DeploymentCondition>; observedGeneration?: number; readyReplicas?: number; replicas?: number; terminatingReplicas?: number; unavailableReplicas?: number; updatedReplicas?: number }
export interface DeploymentStrategy { rollingUpdate?: RollingUpdateDeployment; type?: string }
export interface ReplicaSet { apiVersion?: 'apps/v1'; kind?: 'ReplicaSet'; metadata?: metav1.ObjectMeta; spec?: ReplicaSetSpec; status?: ReplicaSetStatus }
export interface ReplicaSetCondition { lastTransitionTime?: metav1.Time; message?: string; reason?: string; status: string; type: string }
export interface ReplicaSetList { apiVersion?: 'apps/v1'; items: Array<ReplicaSet>; kind?: 'ReplicaSetList'; metadata?: metav1.ListMeta }
export interface ReplicaSetSpec { minReadySeconds?: number; replicas?: number; selector: metav1.LabelSelector; template?: corev1.PodTemplateSpec }
export interface ReplicaSetStatus { availableReplicas?: number; conditions?: Array<ReplicaSetCondition>; fullyLabeledReplicas?: number; observedGeneration?: number; readyReplicas?: number; replicas: number; terminatingReplicas?: number }
export interface RollingUpdateDaemonSet { maxSurge?: number | string; maxUnavailable?: number | string }
export interface RollingUpdateDeployment { maxSurge?: number | string; maxUnavailable?: number | string }
export interface RollingUpdateStatefulSetStrategy { maxUnavailable?: number | string; partition?: number }
export interface StatefulSet { apiVersion?: 'apps/v1'; kind?: 'StatefulSet'; metadata?: metav1.ObjectMeta; spec?: StatefulSetSpec; status?: StatefulSetStatus }
export interface StatefulSetCondition { lastTransitionTime?: metav1.Time; message?: string; reason?: string; status: string; type: string }
export interface StatefulSetList { apiVersion?: 'apps/v1'; items: Array<StatefulSet>; kind?: 'StatefulSetList'; metadata?: metav1.ListMeta }
export interface StatefulSetOrdinals { start?: number }
export interface StatefulSetPersistentVolumeClaimRetentionPolicy { whenDeleted?: string; whenScaled?: string }
export interface StatefulSetSpec { minReadySeconds?: number; ordinals?: StatefulSetOrdinals; persistentVolumeClaimRetentionPolicy?: StatefulSetPersistentVolumeClaimRetentionPolicy; podManagementPolicy?: string; replicas?: number; revisionHistoryLimit?: number; selector: metav1.LabelSelector; serviceName: string; template: corev1.PodTemplateSpec; updateStrategy?: StatefulSetUpdateStrategy; volumeClaimTemplates?: Array<corev1.PersistentVolumeClaim> }
export interface StatefulSetStatus { availableReplicas?: number; collisionCount?: number; conditions?: Array<StatefulSetCondition>; currentReplicas?: number; currentRevision?: string; observedGeneration?: number; readyReplicas?: number; replicas: number; updateRevision?: string; updatedReplicas?: number }
export interface StatefulSetUpdateStrategy { rollingUpdate?: RollingUpdateStatefulSetStrategy; type?: string }
