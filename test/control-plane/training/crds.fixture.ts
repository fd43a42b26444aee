import { defineResource, type KubeObject, type Resource } from '@muster/kube-client';

type PodGroup = KubeObject & { spec: Record<string, unknown> };

// Other projects' kinds. The control plane 'shared' has a schemaless CRD for each.
export const VolcanoPodGroups = defineResource<PodGroup>(
  'scheduling.volcano.sh/v1beta1',
  'PodGroup',
  'podgroups',
);
export const PluginPodGroups = defineResource<PodGroup>(
  'scheduling.x-k8s.io/v1alpha1',
  'PodGroup',
  'podgroups',
);
export const Workloads = defineResource('kueue.x-k8s.io/v1beta1', 'Workload', 'workloads');

/** A CRD that accepts anything. */
export function schemalessCrd({ apiVersion, kind, plural }: Resource): string {
  const [group, version] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      // The API server requires this annotation for groups under k8s.io.
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
    },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
  return `---\n${JSON.stringify(crd)}\n`;
}
