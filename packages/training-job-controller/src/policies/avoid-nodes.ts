import type { TrainingRecord } from '@muster/crd-schema';
import type { PodSpec } from '@muster/kubernetes-api/core/v1';
import type { Job } from '../job.ts';

const NODES_REMEMBERED = 32;

/** One more attempt has failed first on this node. The node that has been blameless for longest is forgotten first. */
export function blame({ nodes = [] }: TrainingRecord, name: string | undefined): TrainingRecord['nodes'] {
  if (name === undefined) return nodes.length > 0 ? nodes : undefined;
  const failures = (nodes.find((node) => node.name === name)?.failures ?? 0) + 1;
  return [...nodes.filter((node) => node.name !== name), { name, failures }].slice(-NODES_REMEMBERED);
}

/** A preference, added to the user's own: as a requirement it could leave a job with no node at all. */
export function avoidingNodes(
  spec: PodSpec | undefined,
  { policy }: Job,
  { nodes = [] }: TrainingRecord,
): PodSpec | undefined {
  const avoided = nodes.filter(({ failures }) => failures >= (policy.avoidNodeAfter ?? Infinity));
  if (!spec || avoided.length === 0) return spec;

  const { nodeAffinity } = spec.affinity ?? {};
  // Kubernetes takes only one name in each requirement on a field.
  const matchFields = avoided.map(({ name }) => ({
    key: 'metadata.name',
    operator: 'NotIn',
    values: [name],
  }));
  const preferred = [
    ...(nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []),
    { weight: 100, preference: { matchFields } },
  ];
  return {
    ...spec,
    affinity: {
      ...spec.affinity,
      nodeAffinity: { ...nodeAffinity, preferredDuringSchedulingIgnoredDuringExecution: preferred },
    },
  };
}
