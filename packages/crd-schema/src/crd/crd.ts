import type { OpenApiSchema } from '../schema/open-api-schema.ts';
import {
  schemaOf,
  type PrinterColumn,
  type ResourceDefinition,
  type ScalePaths,
} from '../schema/resource-definition.ts';
import { withRules } from './cel.ts';

export interface CrdVersion {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
  readonly additionalPrinterColumns: readonly PrinterColumn[];
  readonly subresources: { readonly status: object; readonly scale?: ScalePaths };
  readonly schema: { readonly openAPIV3Schema: OpenApiSchema };
}

export interface CustomResourceDefinition {
  readonly apiVersion: 'apiextensions.k8s.io/v1';
  readonly kind: 'CustomResourceDefinition';
  readonly metadata: { readonly name: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly spec: {
    readonly group: string;
    readonly scope: 'Namespaced' | 'Cluster';
    readonly names: {
      readonly kind: string;
      readonly listKind: string;
      readonly singular: string;
      readonly plural: string;
      readonly shortNames?: readonly string[];
    };
    readonly versions: readonly [CrdVersion];
  };
}

/**
 * Deleting a CRD deletes every object of its kind, so these tell Helm and Argo CD never to delete one. A CRD needs them
 * however it was installed: Helm deletes one that has left its release by name, whoever created it last.
 */
const NEVER_DELETE = {
  'helm.sh/resource-policy': 'keep',
  'argocd.argoproj.io/sync-options': 'Delete=false,Prune=false',
};

/** Builds the CRD. It shares nothing with the definition, so the caller may change it. */
export function crdFor(definition: ResourceDefinition): CustomResourceDefinition {
  const { kind, singular, plural, shortNames, scale } = definition;
  const [group = '', version = ''] = definition.apiVersion.split('/');
  const crd: CustomResourceDefinition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: NEVER_DELETE },
    spec: {
      group,
      scope: definition.namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, listKind: `${kind}List`, singular, plural, shortNames },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          additionalPrinterColumns: definition.columns,
          subresources: { status: {}, scale },
          schema: { openAPIV3Schema: withRules(schemaOf(definition), definition.rules) },
        },
      ],
    },
  };
  // Unlike structuredClone, this also unshares the embedded types, which YAML would print as aliases.
  return JSON.parse(JSON.stringify(crd)) as CustomResourceDefinition;
}
