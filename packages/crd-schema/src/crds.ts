// @muster/crd-schema/crds: defining a custom resource, and generating its CRD.
export { allCrds, allKinds, allKindVersions, crdsYaml, isSameKind } from './catalog.ts';
export { crdFor, type CrdVersion, type CustomResourceDefinition } from './crd/crd.ts';
export * from './schema/define-custom-resource.ts';
export { embedded, type EmbeddedTypes } from './schema/embedded.ts';
export type { CelRule, OpenApiSchema, Selector } from './schema/open-api-schema.ts';
export type { PrinterColumn, ResourceDefinition, ScalePaths } from './schema/resource-definition.ts';
export { count } from './schema/scalars.ts';
export { rule, type Rule } from './validation/rule.ts';
