import { defineResource, type Resource } from '@muster/kube-client';

export const VolcanoPodGroups = defineResource('scheduling.volcano.sh/v1beta1', 'PodGroup', 'podgroups');
export const PluginPodGroups = defineResource('scheduling.x-k8s.io/v1alpha1', 'PodGroup', 'podgroups');

export const POD_GROUP_CRDS = [
  // Volcano's own CRD has this default.
  schemalessCrd(VolcanoPodGroups, { queue: { type: 'string', default: 'default' } }),
  schemalessCrd(PluginPodGroups, {}),
].join('\n---\n');

/** It prunes nothing, so every field that an operator writes is compared. */
function schemalessCrd({ apiVersion, kind, plural }: Resource, specFields: object): string {
  const [group, name] = apiVersion.split('/');
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const schema = { openAPIV3Schema: { ...open, properties: { spec: { ...open, properties: specFields } } } };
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
