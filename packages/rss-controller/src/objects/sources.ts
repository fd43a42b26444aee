import { childSource, type Source, type Tracked, trimMetadata } from '@muster/controller-runtime';
import {
  ConfigMaps,
  Deployments,
  HorizontalPodAutoscalers,
  type KubeObject,
  type Resource,
  ServiceAccounts,
  Services,
  StatefulSets,
  type Stored,
} from '@muster/kube-client';
import { formatSelector, LabelKey, type Labels } from '@muster/labels';
import type { KnownService } from '@muster/service-control';
import type { DeploymentSpec, DeploymentStatus } from '@muster/kubernetes-api/apps/v1';
import type { HorizontalPodAutoscalerSpec } from '@muster/kubernetes-api/autoscaling/v2';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { LabelSelector } from '@muster/kubernetes-api/meta/v1';
import { EXCLUDE_FILE_ANNOTATION, MANAGED } from './names.ts';
import type { ClaimTemplate } from './server-set.ts';
import { type TemplateState, templateStateOf, WRITTEN_ANNOTATION } from './template-change.ts';

function managed<Wire extends KubeObject, Kept extends Tracked>(
  resource: Resource<Wire>,
  keep: (object: Stored<Wire>, metadata: Tracked['metadata']) => Kept,
): Source<Kept, Wire> {
  return childSource({
    resource,
    labelSelector: formatSelector(MANAGED),
    trim: (object) => keep(object, trimMetadata(object.metadata, [LabelKey.managedBy])),
  });
}

export interface CachedStatefulSet extends Tracked, TemplateState {
  readonly replicas: number;
  readonly isOnDelete: boolean;
  readonly partition: number;
  readonly selector: LabelSelector | undefined;
  readonly template: PodTemplateSpec;
  readonly volumeClaimTemplates: readonly ClaimTemplate[];
  readonly podManagementPolicy: string;
  readonly status: {
    readonly observedGeneration: number;
    readonly currentRevision: string | undefined;
    readonly updateRevision: string | undefined;
  };
}

export const statefulSets: Source<CachedStatefulSet> = managed(
  StatefulSets,
  ({ metadata: whole, spec, status }, metadata): CachedStatefulSet => {
    const {
      replicas = 1,
      updateStrategy,
      selector,
      template = {},
      volumeClaimTemplates = [],
      podManagementPolicy = 'OrderedReady',
    } = spec ?? {};
    const { observedGeneration = 0, currentRevision, updateRevision } = status ?? {};
    return {
      metadata,
      ...templateStateOf(whole, template),
      replicas,
      isOnDelete: updateStrategy?.type === 'OnDelete',
      partition: updateStrategy?.rollingUpdate?.partition ?? 0,
      selector,
      template,
      volumeClaimTemplates: volumeClaimTemplates.map((claim) => ({
        metadata: { name: claim.metadata?.name ?? '' },
        spec: claim.spec ?? {},
      })),
      podManagementPolicy,
      status: { observedGeneration, currentRevision, updateRevision },
    };
  },
);

export interface CachedDeployment extends Tracked, TemplateState {
  readonly spec: Partial<Pick<DeploymentSpec, 'replicas' | 'strategy' | 'minReadySeconds' | 'selector'>>;
  readonly status: Omit<DeploymentStatus, 'conditions'>;
  /** The path that its pods are to read. The Go operator's Deployments do not say. */
  readonly excludeFile: string | undefined;
}

export const deployments: Source<CachedDeployment> = managed(
  Deployments,
  (object, metadata): CachedDeployment => {
    const { replicas, strategy, minReadySeconds, selector, template } = object.spec ?? {};
    const { conditions, ...status } = object.status ?? {};
    return {
      metadata,
      ...templateStateOf(object.metadata, template),
      spec: { replicas, strategy, minReadySeconds, selector },
      status,
      excludeFile: template?.metadata?.annotations?.[EXCLUDE_FILE_ANNOTATION],
    };
  },
);

export interface CachedCoordinatorService extends KnownService {
  readonly type: string;
  readonly annotations: Labels;
}

export const services: Source<CachedCoordinatorService> = managed(
  Services,
  (object, metadata): CachedCoordinatorService => {
    const { type = 'ClusterIP', clusterIP, selector, ports } = object.spec ?? {};
    return {
      metadata,
      type,
      annotations: object.metadata.annotations ?? {},
      spec: { clusterIP, selector, ports },
    };
  },
);

export interface CachedAutoscaler extends Tracked {
  readonly spec: Partial<HorizontalPodAutoscalerSpec>;
  readonly written: string | undefined;
}

export const autoscalers: Source<CachedAutoscaler> = managed(
  HorizontalPodAutoscalers,
  (object, metadata): CachedAutoscaler => ({
    metadata,
    spec: object.spec ?? {},
    written: object.metadata.annotations?.[WRITTEN_ANNOTATION],
  }),
);

export interface CachedExcludeMap extends Tracked {
  readonly data: Readonly<Record<string, string>>;
}

export const excludeMaps: Source<CachedExcludeMap> = managed(
  ConfigMaps,
  ({ data = {} }, metadata): CachedExcludeMap => ({ metadata, data }),
);

export const serviceAccounts: Source<Tracked> = managed(ServiceAccounts, (_, metadata) => ({ metadata }));
