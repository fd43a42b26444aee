import type { Deployment, StatefulSet } from '@muster/kubernetes-api/apps/v1';
import type { HorizontalPodAutoscaler } from '@muster/kubernetes-api/autoscaling/v2';
import type { Job } from '@muster/kubernetes-api/batch/v1';
import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type {
  ConfigMap,
  Event,
  Namespace,
  Node,
  Pod,
  Secret,
  Service,
  ServiceAccount,
} from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { Role, RoleBinding } from '@muster/kubernetes-api/rbac/v1';
import type { PriorityClass } from '@muster/kubernetes-api/scheduling/v1';

/** Any object, as JSON on the wire: times are strings. */
export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata?: ObjectMeta;
}

export type StoredMeta = ObjectMeta & { name: string; uid: string; resourceVersion: string };

/** An object that came from the API server, and so has an identity. */
export type Stored<T extends KubeObject> = T & { readonly metadata: StoredMeta };

/** Where a kind lives in the API. `T` is the type of its objects. */
export interface Resource<T extends KubeObject = KubeObject> {
  /** `v1`, or `group/version`. */
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Never set; it only carries `T`. */
  readonly type?: T;
}

export function defineResource<T extends KubeObject = KubeObject>(
  apiVersion: string,
  kind: string,
  plural: string,
  scope: 'Namespaced' | 'Cluster' = 'Namespaced',
): Resource<T> {
  return { apiVersion, kind, plural, namespaced: scope === 'Namespaced' };
}

export const Pods = defineResource<Pod>('v1', 'Pod', 'pods');
export const Services = defineResource<Service>('v1', 'Service', 'services');
export const ConfigMaps = defineResource<ConfigMap>('v1', 'ConfigMap', 'configmaps');
export const Secrets = defineResource<Secret>('v1', 'Secret', 'secrets');
export const ServiceAccounts = defineResource<ServiceAccount>('v1', 'ServiceAccount', 'serviceaccounts');
export const Events = defineResource<Event>('v1', 'Event', 'events');
export const Namespaces = defineResource<Namespace>('v1', 'Namespace', 'namespaces', 'Cluster');
export const Nodes = defineResource<Node>('v1', 'Node', 'nodes', 'Cluster');
export const Deployments = defineResource<Deployment>('apps/v1', 'Deployment', 'deployments');
export const StatefulSets = defineResource<StatefulSet>('apps/v1', 'StatefulSet', 'statefulsets');
export const Jobs = defineResource<Job>('batch/v1', 'Job', 'jobs');
export const Leases = defineResource<Lease>('coordination.k8s.io/v1', 'Lease', 'leases');
export const Roles = defineResource<Role>('rbac.authorization.k8s.io/v1', 'Role', 'roles');
export const RoleBindings = defineResource<RoleBinding>(
  'rbac.authorization.k8s.io/v1',
  'RoleBinding',
  'rolebindings',
);
export const HorizontalPodAutoscalers = defineResource<HorizontalPodAutoscaler>(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  'horizontalpodautoscalers',
);
export const PriorityClasses = defineResource<PriorityClass>(
  'scheduling.k8s.io/v1',
  'PriorityClass',
  'priorityclasses',
  'Cluster',
);
