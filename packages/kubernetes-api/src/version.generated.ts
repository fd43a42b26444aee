// Generated from the OpenAPI of Kubernetes 1.34 (Apache-2.0) by `npm run generate -w packages/crd-schema`. Do not edit.
/** The version of Kubernetes that the types describe. */
export const KUBERNETES_VERSION: string = '1.34';
