import { defineResource, hasStatus, type KubeObject } from '@muster/kube-client';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { QUEUE_LABEL } from '../cluster/kueue.ts';
import type { JobWorkload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import type { JobCopy } from './copy.ts';

interface KueueWorkload extends KubeObject {
  readonly spec?: {
    readonly podSets?: readonly { readonly name?: string; readonly template?: PodTemplateSpec }[];
  };
}

const WORKLOADS = ['v1beta2', 'v1beta1'].map((version) =>
  defineResource<KueueWorkload>(`kueue.x-k8s.io/${version}`, 'Workload', 'workloads'),
);

/**
 * Kueue adds a flavor's node selector and tolerations to the job that it admits, and leaves them there when the job
 * ends. They would hold the copy to that flavor, so they are replaced by the user's own, which the Workload has.
 */
export async function restorePlacement(context: Context, job: JobWorkload, copy: JobCopy): Promise<void> {
  const placed = Object.entries(copy.replicaSpecs).flatMap(([type, { template }]) =>
    template?.spec?.nodeSelector || template?.spec?.tolerations ? [{ type, pod: template.spec }] : [],
  );
  if (!job.object.metadata.labels?.[QUEUE_LABEL] || placed.length === 0) return;
  const podSets = (await workloadOf(context, job))?.spec?.podSets;
  for (const { type, pod } of placed) {
    const original = podSets?.find(({ name }) => name === type.toLowerCase())?.template?.spec;
    if (original)
      Object.assign(pod, { nodeSelector: original.nodeSelector, tolerations: original.tolerations });
    else {
      context.output.warn(
        "Kueue's Workload for the job cannot be read, so the copy keeps any nodeSelector and tolerations that Kueue added",
      );
    }
  }
}

async function workloadOf({ client }: Context, { object }: JobWorkload): Promise<KueueWorkload | undefined> {
  const { namespace, uid } = object.metadata;
  for (const resource of WORKLOADS) {
    try {
      return (await client.list(resource, { namespace, labelSelector: `kueue.x-k8s.io/job-uid=${uid}` }))[0];
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
    }
  }
  return undefined;
}
