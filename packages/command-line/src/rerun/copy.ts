import {
  applyDefaults,
  type ReplicaSpecs,
  type RuntimeObject,
  type RunPolicy,
  type TrainingJob,
} from '@muster/crd-schema';
import type { KubeObject } from '@muster/kube-client';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { ReplicaCount } from '@muster/labels';
import { isGitOpsKey, isStoredKey } from '@muster/manifests';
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

/** A new job that lacks only its name, whose length the names of its pods limit. */
export interface Draft {
  readonly groups: readonly ReplicaCount[];
  /** A TrainJob's, if it could be read. */
  readonly runtime?: RuntimeObject | undefined;
  readonly named: (name: string) => KubeObject;
}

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
    metadata: copiedMetadata(metadata),
    settings,
    runPolicy,
    replicaSpecs: Object.fromEntries(entries),
  };
}

export function copiedMetadata(metadata: ObjectMeta): ObjectMeta {
  return {
    namespace: metadata.namespace,
    ...withoutKeys(metadata, (key) => isStoredKey(key) || isGitOpsKey(key)),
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
    metadata: metadata && { ...metadata, ...withoutKeys(metadata, isStoredKey) },
    spec: spec && { ...spec, schedulingGates: gates?.length ? gates : undefined },
  };
}

function withoutKeys({ labels, annotations }: ObjectMeta, isDropped: (key: string) => boolean): ObjectMeta {
  const filter = (map: Readonly<Record<string, string>> = {}) => {
    const kept = Object.entries(map).filter(([key]) => !isDropped(key));
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  return { labels: filter(labels), annotations: filter(annotations) };
}
