import { execFileSync } from 'node:child_process';
import type { OpenApiSchema } from '../src/schema/open-api-schema.ts';

/** A schema as the API server publishes it. It wraps a reference in `allOf` to give it a description. */
export interface PublishedSchema extends OpenApiSchema {
  readonly allOf?: readonly OpenApiSchema[];
  readonly 'x-kubernetes-group-version-kind'?: readonly { group: string; version: string; kind: string }[];
}

export interface PublishedApi {
  /** The minor version of Kubernetes, such as `1.34`. */
  readonly version: string;
  /** By full name, such as `io.k8s.api.core.v1.Pod`. */
  readonly schemas: ReadonlyMap<string, PublishedSchema>;
}

const GROUP_VERSIONS = [
  'api/v1',
  'apis/admissionregistration.k8s.io/v1',
  'apis/apps/v1',
  'apis/authorization.k8s.io/v1',
  'apis/autoscaling/v2',
  'apis/batch/v1',
  'apis/coordination.k8s.io/v1',
  'apis/rbac.authorization.k8s.io/v1',
  'apis/scheduling.k8s.io/v1',
];

/** Reads the OpenAPI v3 documents of the API groups that Muster uses. */
export function readPublishedApi(kubectl: string, kubeconfig: string): PublishedApi {
  const get = (path: string): unknown =>
    JSON.parse(
      execFileSync(kubectl, ['--kubeconfig', kubeconfig, 'get', '--raw', path], {
        encoding: 'utf8',
        maxBuffer: Infinity,
      }),
    );
  const { major, minor } = get('/version') as { major: string; minor: string };
  const schemas = GROUP_VERSIONS.flatMap((path) => {
    const document = get(`/openapi/v3/${path}`) as {
      components: { schemas: Record<string, PublishedSchema> };
    };
    return Object.entries(document.components.schemas);
  });
  return { version: `${major}.${minor}`, schemas: new Map(schemas) };
}

/** The full name of the type that `schema` refers to, if it is a reference. */
export function referenceIn(schema: PublishedSchema): string | undefined {
  return (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split('/').at(-1);
}

export const shortName = (fullName: string): string => fullName.slice(fullName.lastIndexOf('.') + 1);

const string: OpenApiSchema = { type: 'string' };

/**
 * Fields that earlier or later versions of Kubernetes have, by type. Kubeflow's CRDs accept them, so ours must, and the
 * TypeScript types must describe every object that our CRDs accept.
 */
export const FIELDS_OF_OTHER_VERSIONS: Record<string, Record<string, OpenApiSchema>> = {
  PodCertificateProjection: { userAnnotations: { type: 'object', additionalProperties: string } },
  PodResourceClaim: {
    source: { type: 'object', properties: { resourceClaimName: string, resourceClaimTemplateName: string } },
  },
  PodSpec: { schedulingGroup: { type: 'object', properties: { podGroupName: string } } },
  VolumeResourceRequirements: {
    claims: { type: 'array', items: { $ref: 'io.k8s.api.core.v1.ResourceClaim' } },
  },
};
