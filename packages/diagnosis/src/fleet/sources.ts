import { type ResourceDefinition, type RuntimeObject, SERVER_LABEL, SNAPSHOT_KEY } from '@muster/crd-schema';
import {
  ConfigMaps,
  Events,
  type KubeObject,
  Leases,
  Nodes,
  Pods,
  type Stored,
  type StoredMeta,
} from '@muster/kube-client';
import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type { ConfigMap, Event, Node, Pod, ResourceQuota } from '@muster/kubernetes-api/core/v1';
import { formatOneOf, formatSelector, JobSetLabel, LabelKey, TRAINJOB_PODS } from '@muster/labels';
import type { PodGroupOrWorkload } from '../evidence.ts';
import { JOB_UID_LABEL, JobSets, POD_GROUPS, Quotas, WORKLOADS } from '../gather/resources.ts';
import type { ListSource } from './shared-lists.ts';
import { trimPod } from './trim-pod.ts';

export const namespaced = (namespace: string | undefined, name = ''): string => `${namespace}/${name}`;

const identity = ({ name, namespace, uid, resourceVersion }: StoredMeta): StoredMeta =>
  ({ name, namespace, uid, resourceVersion }) as StoredMeta;

function withoutManagedFields<T extends KubeObject>(object: Stored<T>): Stored<T> {
  const { managedFields, ...metadata } = object.metadata;
  return { ...object, metadata };
}

function pods(
  labelSelector: string,
  label: string,
  scope: { namespace?: string | undefined } = {},
): ListSource<Pod> {
  return {
    what: 'pods',
    resource: Pods,
    selection: { ...scope, labelSelector },
    trim: trimPod,
    keyOf: ({ metadata }) => namespaced(metadata.namespace, metadata.labels?.[label]),
  };
}

export const JOB_PODS = pods(LabelKey.jobName, LabelKey.jobName);
export const TRAINJOB_POD_LIST = pods(formatSelector(TRAINJOB_PODS), JobSetLabel.jobName);
export const SERVER_PODS = pods(`${SERVER_LABEL}=true`, 'app');

/** Coordinators have no label in common, so each shuffle service's are a list of their own. */
export function coordinatorPods(namespace: string | undefined, apps: readonly string[]): ListSource<Pod> {
  return { ...pods(formatOneOf('app', apps), 'app', { namespace }), keyOf: () => '' };
}

export const WARNINGS: ListSource<Event> = {
  what: 'events',
  resource: Events,
  selection: { fieldSelector: 'type=Warning' },
  trim: (event) => {
    const { metadata, involvedObject, reason, message, series, firstTimestamp, lastTimestamp, eventTime } =
      event;
    return {
      metadata: { ...identity(metadata), creationTimestamp: metadata.creationTimestamp },
      involvedObject: involvedObject.kind === 'Job' ? involvedObject : { uid: involvedObject.uid },
      ...{ reason, message, series, firstTimestamp, lastTimestamp, eventTime },
    } as Stored<Event>;
  },
  // Jobs are not read, so a launcher Job is known by its name, and not by its uid.
  keyOf: ({ involvedObject: { kind, namespace, name, uid = '' } }) =>
    kind === 'Job' ? namespaced(namespace, name) : uid,
};

export const NODES: ListSource<Node> = {
  what: 'nodes',
  resource: Nodes,
  selection: {},
  trim: ({ metadata, status }) => ({
    metadata: identity(metadata),
    status: { conditions: status?.conditions?.filter(({ type }) => type === 'Ready') ?? [] },
  }),
  keyOf: ({ metadata }) => metadata.name,
};

export const QUOTAS: ListSource<ResourceQuota> = {
  what: 'quotas',
  resource: Quotas,
  selection: {},
  trim: withoutManagedFields,
  keyOf: ({ metadata }) => namespaced(metadata.namespace),
};

/** The operator's namespace is not known, so its Lease is looked for in all. */
export function leasesNamed(name: string): ListSource<Lease> {
  return {
    what: "the operator's Lease",
    resource: Leases,
    selection: { namespace: undefined, fieldSelector: `metadata.name=${name}` },
    trim: withoutManagedFields,
    keyOf: () => '',
  };
}

export const POD_GROUP_LISTS = POD_GROUPS.map((resource): ListSource<PodGroupOrWorkload> => ({
  what: 'PodGroups',
  resource,
  selection: {},
  mayBeUnserved: true,
  trim: withoutManagedFields,
  keyOf: ({ metadata }) => namespaced(metadata.namespace, metadata.name),
}));

export const WORKLOAD_LISTS = WORKLOADS.map((resource): ListSource<PodGroupOrWorkload> => ({
  what: "Kueue's Workloads",
  resource,
  selection: { labelSelector: JOB_UID_LABEL },
  mayBeUnserved: true,
  // Its spec repeats the job's pod templates.
  trim: ({ metadata, spec: { queueName, active } = {}, status }) =>
    ({
      metadata: { ...identity(metadata), labels: metadata.labels },
      spec: { queueName, active },
      status,
    }) as Stored<PodGroupOrWorkload>,
  keyOf: ({ metadata }) => metadata.labels?.[JOB_UID_LABEL] ?? '',
}));

const byName = ({ metadata }: Stored<KubeObject>): string =>
  namespaced(metadata.namespace ?? '', metadata.name);
const withOwners = (metadata: StoredMeta): StoredMeta => ({
  ...identity(metadata),
  ownerReferences: metadata.ownerReferences,
});

/** The operator's other ConfigMaps have the same label, and lose their data here. */
export const SNAPSHOTS: ListSource<ConfigMap> = {
  what: "the TrainJobs' snapshots of their runtimes",
  resource: ConfigMaps,
  selection: { labelSelector: formatSelector(TRAINJOB_PODS) },
  trim: ({ metadata, data: { [SNAPSHOT_KEY]: text } = {} }) => ({
    metadata: withOwners(metadata),
    ...(text !== undefined && { data: { [SNAPSHOT_KEY]: text } }),
  }),
  keyOf: byName,
};

export function runtimesOf(resource: ResourceDefinition): ListSource<RuntimeObject> {
  return {
    what: `${resource.kind}s`,
    resource,
    selection: {},
    mayBeUnserved: true,
    trim: withoutManagedFields,
    keyOf: byName,
  };
}

export const JOB_SETS: ListSource = {
  what: 'JobSets',
  resource: JobSets,
  selection: {},
  mayBeUnserved: true,
  trim: ({ metadata }) => ({ metadata: withOwners(metadata) }),
  keyOf: byName,
};
