import { defineResource, type Resource } from '@muster/kube-client';

export const VolcanoPodGroups = defineResource('scheduling.volcano.sh/v1beta1', 'PodGroup', 'podgroups');
export const PluginPodGroups = defineResource('scheduling.x-k8s.io/v1alpha1', 'PodGroup', 'podgroups');

export const POD_GROUP_CRDS = [VolcanoPodGroups, PluginPodGroups].map(schemalessCrd).join('\n---\n');

/** It prunes nothing, so every field that an operator writes is compared. */
function schemalessCrd({ apiVersion, kind, plural }: Resource): string {
  const [group, name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return JSON.stringify({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  });
}
