import {
  applyDefaults,
  RECORD_ANNOTATION,
  type ReplicaSpecs,
  type RunPolicy,
  TrainingAnnotation,
  type TrainingJob,
} from '@muster/crd-schema';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { RESTORED_ANNOTATION } from '@muster/labels';
import type { JobWorkload } from '../cluster/workload.ts';

/** A new job while it is being edited. It shares nothing with the stored one. */
export interface JobCopy {
  readonly metadata: ObjectMeta;
  /** The spec without its replica map and run policy. */
  readonly settings: {
    readonly elasticPolicy?: { minReplicas?: number; maxReplicas?: number };
    readonly mainContainer?: string;
  };
  readonly runPolicy: RunPolicy;
  replicaSpecs: ReplicaSpecs;
}

/** The keys of labels and annotations that are about the stored object, and not about what it runs. */
const NOT_COPIED: readonly (string | RegExp)[] = [
  RECORD_ANNOTATION,
  RESTORED_ANNOTATION,
  TrainingAnnotation.restartRequested,
  'kubectl.kubernetes.io/last-applied-configuration',
  // Kueue would tie the copy to the old job's Workload. The queue's name, the priority class and topology requests stay.
  /^kueue\.x-k8s\.io\/(workload|podset|prebuilt-workload-name|multikueue-origin|(cluster|local)-queue-name|tas)$/,
  /^(cluster-)?autoscal(er|ing)\.[\w.-]+\/(consume-provisioning-request|provisioning-class-name)$/,
];

/** By these keys a tool knows its own objects. It would not find the copy in its source, and so would prune it. */
const GITOPS_KEYS: readonly RegExp[] = [
  /^app\.kubernetes\.io\/(instance|managed-by)$/,
  /(^|\.)(argocd\.argoproj\.io|fluxcd\.io|helm\.sh|kapp\.k14s\.io|objectset\.rio\.cattle\.io)\//,
  /^(config(sync|management)\.gke\.io|applyset\.kubernetes\.io|config\.k8s\.io)\//,
];

/** A copy with no name, status, owner or finalizer. It is not suspended, whatever the stored job is. */
export function copyOf({ kind, object }: JobWorkload): JobCopy {
  const { metadata, spec = {} } = structuredClone(object);
  const { runPolicy: { suspend, ...runPolicy } = {}, ...rest } = spec;
  const { [kind.replicaField]: stored = {}, ...settings } = rest as Record<string, ReplicaSpecs>;
  const entryOf = (type: string) =>
    stored[type] ?? Object.entries(stored).find(([key]) => key.toLowerCase() === type.toLowerCase())?.[1];
  // Kubeflow's CRDs store a type in the wrong case or with no count, but the webhook refuses both in a new job.
  const entries = applyDefaults(kind, object).groups.map(({ type, replicas }) => {
    const entry = entryOf(type);
    return [
      type,
      { ...entry, replicas, template: entry?.template && withoutAdmission(entry.template) },
    ] as const;
  });
  return {
    metadata: { namespace: metadata.namespace, ...withoutKeys(metadata, [...NOT_COPIED, ...GITOPS_KEYS]) },
    settings,
    runPolicy,
    replicaSpecs: Object.fromEntries(entries),
  };
}

export function manifestOf({ kind }: JobWorkload, copy: JobCopy, name: string): TrainingJob {
  const { metadata, settings, runPolicy, replicaSpecs } = copy;
  const spec = { ...settings, runPolicy, [kind.replicaField]: replicaSpecs };
  const manifest = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name, ...metadata }, spec };
  // This drops the fields that are `undefined`, which validation would take for values.
  return JSON.parse(JSON.stringify(manifest)) as TrainingJob;
}

/** Kueue writes into the pod templates when it admits a job, and does so again for the copy. */
function withoutAdmission({ metadata, spec }: PodTemplateSpec): PodTemplateSpec {
  const gates = spec?.schedulingGates?.filter(({ name }) => !name.startsWith('kueue.x-k8s.io/'));
  return {
    metadata: metadata && { ...metadata, ...withoutKeys(metadata, NOT_COPIED) },
    spec: spec && { ...spec, schedulingGates: gates?.length ? gates : undefined },
  };
}

function withoutKeys({ labels, annotations }: ObjectMeta, dropped: typeof NOT_COPIED): ObjectMeta {
  const filter = (map: Readonly<Record<string, string>> = {}) => {
    const kept = Object.entries(map).filter(
      ([key]) => !dropped.some((each) => (typeof each === 'string' ? each === key : each.test(key))),
    );
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  return { labels: filter(labels), annotations: filter(annotations) };
}
