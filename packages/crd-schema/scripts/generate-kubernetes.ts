// Writes src/schema/kubernetes.generated.ts from an API server's OpenAPI v3 documents.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { mapChildren, type OpenApiSchema } from '../src/schema/open-api-schema.ts';

const USAGE = 'Give --kubeconfig FILE [--kubectl PROGRAM], or the OpenAPI v3 files of v1 and autoscaling/v2.';
const DOCUMENTS = ['/openapi/v3/api/v1', '/openapi/v3/apis/autoscaling/v2'];
const ROOTS = [
  'io.k8s.api.core.v1.PodTemplateSpec',
  'io.k8s.api.autoscaling.v2.MetricSpec',
  'io.k8s.apimachinery.pkg.apis.meta.v1.LabelSelector',
  'io.k8s.apimachinery.pkg.api.resource.Quantity',
];

// Descriptions would not fit `kubectl apply`. Enums would refuse the values of a later Kubernetes, and the
// empty string, which means "the default". Most defaults here are only Go's zero values.
const KEPT = new Set([
  'type',
  'format',
  'required',
  'properties',
  'additionalProperties',
  'items',
  'x-kubernetes-list-type',
  'x-kubernetes-list-map-keys',
  'x-kubernetes-map-type',
]);

const string: OpenApiSchema = { type: 'string' };
const strings: OpenApiSchema = { type: 'object', additionalProperties: string };
const intOrString: OpenApiSchema = {
  anyOf: [{ type: 'integer' }, string],
  'x-kubernetes-int-or-string': true,
};
const decimal = String.raw`[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)`;

/** Types that a CRD has to spell in another way. */
const REPLACED: Record<string, OpenApiSchema> = {
  IntOrString: intOrString,
  Quantity: { ...intOrString, pattern: `^${decimal}([KMGTPE]i|[numkMGTPE]|[eE]${decimal})?$` },
  ObjectMeta: {
    type: 'object',
    properties: {
      annotations: strings,
      // Go clients send it as null. Strict validation needs it declared, and server-side apply nullable.
      creationTimestamp: { type: 'string', format: 'date-time', nullable: true },
      finalizers: { type: 'array', items: string },
      labels: strings,
      name: string,
      namespace: string,
    },
  },
};

/** Fields of earlier and later releases than 1.34, which Kubeflow's CRDs take and so ours must. */
const ADDED: Record<string, Record<string, OpenApiSchema>> = {
  PodCertificateProjection: { userAnnotations: strings },
  PodResourceClaim: {
    source: { type: 'object', properties: { resourceClaimName: string, resourceClaimTemplateName: string } },
  },
  PodSpec: { schedulingGroup: { type: 'object', properties: { podGroupName: string } } },
  VolumeResourceRequirements: { claims: { type: 'array', items: { $ref: 'ResourceClaim' } } },
};

interface Published extends OpenApiSchema {
  readonly allOf?: readonly OpenApiSchema[];
}

function readDocuments(): string[] {
  const { values, positionals } = parseArgs({
    options: { kubeconfig: { type: 'string' }, kubectl: { type: 'string', default: 'kubectl' } },
    allowPositionals: true,
  });
  const { kubeconfig, kubectl } = values;
  if (kubeconfig === undefined && positionals.length === 0) throw new Error(USAGE);
  if (kubeconfig === undefined) return positionals.map((file) => readFileSync(file, 'utf8'));
  return DOCUMENTS.map((path) =>
    execFileSync(kubectl, ['--kubeconfig', kubeconfig, 'get', '--raw', path], {
      encoding: 'utf8',
      maxBuffer: Infinity,
    }),
  );
}

const published = new Map(
  readDocuments().flatMap((text) =>
    Object.entries(
      (JSON.parse(text) as { components: { schemas: Record<string, Published> } }).components.schemas,
    ),
  ),
);
const definitions = new Map<string, OpenApiSchema>();
const fullNames = new Map<string, string>();

function define(fullName: string): string {
  const name = fullName.slice(fullName.lastIndexOf('.') + 1);
  const source = published.get(fullName);
  if (!source) throw new Error(`No document defines ${fullName}. ${USAGE}`);
  if ((fullNames.get(name) ?? fullName) !== fullName) throw new Error(`Two types are named ${name}`);
  if (!fullNames.has(name)) {
    fullNames.set(name, fullName);
    const schema = REPLACED[name] ?? convert(source);
    const added = ADDED[name];
    definitions.set(name, added ? { ...schema, properties: { ...added, ...schema.properties } } : schema);
  }
  return name;
}

function targetOf(schema: Published | undefined): string | undefined {
  return (schema?.$ref ?? schema?.allOf?.[0]?.$ref)?.split('/').at(-1);
}

function convert(schema: Published): OpenApiSchema {
  const target = targetOf(schema);
  if (target !== undefined) return { $ref: define(target) };
  return mapChildren(Object.fromEntries(Object.entries(schema).filter(([key]) => KEPT.has(key))), convert);
}

/** A CRD's list key must be required or have a default, so these are the only defaults that stay. */
function defaultListKeys(list: OpenApiSchema): void {
  const name = list.items?.$ref ?? '';
  for (const key of list['x-kubernetes-list-map-keys'] ?? []) {
    const item = definitions.get(name);
    if (item?.required?.includes(key)) continue;
    const value = published.get(fullNames.get(name) ?? '')?.properties?.[key]?.default;
    if (!item || value === undefined) throw new Error(`${name}.${key} is a list key with no default`);
    definitions.set(
      name,
      mapChildren(item, (child, field) => (field === key ? { ...child, default: value } : child)),
    );
  }
}

ROOTS.forEach(define);
[...definitions.values()]
  .flatMap(({ properties = {} }) => Object.values(properties))
  .forEach(defaultListKeys);

const lines = [...definitions.keys()]
  .sort()
  .map((name) => `"${name}":${JSON.stringify(definitions.get(name))}`);
writeFileSync(
  new URL('../src/schema/kubernetes.generated.ts', import.meta.url),
  `// Generated by scripts/generate-kubernetes.ts from the OpenAPI of Kubernetes (Apache-2.0). Do not edit.
// It is a string so that importing it builds nothing.
export const KUBERNETES_TYPES: string = String.raw\`{
${lines.join(',\n')}
}\`;
`,
);
console.log(`Wrote ${lines.length} types`);
