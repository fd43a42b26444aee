import type { ReplicaGroup, TrainingKind } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { controllerOf, mpiJobOfLauncher, replicaTypeOf } from '@muster/labels';
import type { JobEvidence } from '../evidence.ts';
import { templateDifferences } from '../pods/template-differences.ts';

/**
 * The live pods that were created from an older template, by name, each with the fields that differ.
 *
 * Pods carry no hash of their template, and a mutating webhook can make a pod differ from the very template that it was
 * created from. So a difference counts only in a pod that may be older than the template, and only if no newer pod has it.
 */
export function findOutdatedPods(
  { kind, job: { metadata }, pods = [], hasTrimmedPods, trainJob }: JobEvidence,
  groups: readonly ReplicaGroup[],
): Map<string, string[]> {
  const outdated = new Map<string, string[]>();
  // What a TrainJob's pods are made from can change only while it has none.
  if (metadata.generation === 1 || hasTrimmedPods || trainJob) return outdated;
  for (const { type, template } of groups) {
    if (!template.spec) continue;
    const spec = withoutDefaultPort(template.spec, kind);
    const editedAt = lastWriteOfTemplate(metadata, type);
    // A launcher Job makes each of its pods from the template that it had when it made the first.
    const isNewer = (pod: Stored<Pod>): boolean =>
      (mpiJobOfLauncher(pod)
        ? pods.filter((each) => controllerOf(each)?.uid === controllerOf(pod)?.uid)
        : [pod]
      ).every((each) => Date.parse(each.metadata.creationTimestamp ?? '') > editedAt);
    const live = pods.filter((pod) => replicaTypeOf(pod) === type.toLowerCase() && isLive(pod));
    const mutated = new Set(live.filter(isNewer).flatMap((pod) => templateDifferences(spec, pod)));
    for (const pod of live.filter((each) => !isNewer(each))) {
      const fields = templateDifferences(spec, pod).filter((field) => !mutated.has(field));
      if (fields.length > 0) outdated.set(pod.metadata.name, fields);
    }
  }
  return outdated;
}

/** Defaulting adds this port, so a pod that lacks it shows no edit. */
function withoutDefaultPort(spec: PodSpec, { port }: TrainingKind): PodSpec {
  const containers = (spec.containers ?? []).map(({ ports = [], ...rest }) => ({
    ...rest,
    ports: ports.filter(({ name, containerPort }) => name !== port.name || containerPort !== port.number),
  }));
  return { ...spec, containers };
}

function isLive({ metadata, status }: Stored<Pod>): boolean {
  return !metadata.deletionTimestamp && status?.phase !== 'Succeeded' && status?.phase !== 'Failed';
}

/** The template has not been edited after this time, which is the last write of any client that set a field of it. */
function lastWriteOfTemplate({ managedFields = [] }: ObjectMeta, type: string): number {
  const times = managedFields
    .filter(({ subresource, fieldsV1 }) => {
      const fields = JSON.stringify(fieldsV1 ?? {}).toLowerCase();
      return !subresource && fields.includes(`"f:${type.toLowerCase()}"`) && fields.includes('"f:template"');
    })
    .map(({ time }) => Date.parse(time ?? '') || Infinity);
  return times.length > 0 ? Math.max(...times) : Infinity;
}
