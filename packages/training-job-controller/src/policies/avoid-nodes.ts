import type { JobContext } from '../context.ts';
import type { JobPolicy } from '../policy.ts';

/**
 * `muster/avoid-node-after`: new pods avoid a node on which that many incidents began. It adds a preferred affinity
 * to the user's own, because a required one could leave the job with no node at all.
 */
export const avoidNodes: JobPolicy = {
  replacesPod: (context, { node }) => avoidedNodes(context).some((name) => name === node),

  mutatePod(context, pod) {
    const avoided = avoidedNodes(context);
    if (avoided.length === 0) return pod;

    // Kubernetes accepts only one value in each requirement on a field.
    const matchFields = avoided.map((name) => ({
      key: 'metadata.name',
      operator: 'NotIn',
      values: [name],
    }));
    const { affinity } = pod.spec;
    const nodeAffinity = {
      ...affinity?.nodeAffinity,
      preferredDuringSchedulingIgnoredDuringExecution: [
        ...(affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []),
        { weight: 100, preference: { matchFields } },
      ],
    };
    return { ...pod, spec: { ...pod.spec, affinity: { ...affinity, nodeAffinity } } };
  },
};

function avoidedNodes({ job, record: { nodes = [] } }: JobContext): string[] {
  return nodes
    .filter(({ failures }) => failures >= (job.policy.avoidNodeAfter ?? Infinity))
    .map(({ name }) => name);
}
