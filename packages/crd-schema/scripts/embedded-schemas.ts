import { mapChildren, type OpenApiSchema } from '../src/schema/open-api-schema.ts';
import {
  FIELDS_OF_OTHER_VERSIONS,
  type PublishedApi,
  type PublishedSchema,
  referenceIn,
  shortName,
} from './openapi.ts';

const ROOTS = [
  'io.k8s.api.core.v1.PodTemplateSpec',
  'io.k8s.api.autoscaling.v2.MetricSpec',
  'io.k8s.apimachinery.pkg.apis.meta.v1.LabelSelector',
  'io.k8s.apimachinery.pkg.api.resource.Quantity',
];

// The keywords that go into a CRD. With descriptions, a CRD would be too large for `kubectl apply`. Enums would refuse
// the values of a later Kubernetes, and the empty string, which means "the default". Most defaults are only Go's
// zero values.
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

/** Types whose published schema is not valid in a CRD, with the schema to use instead. */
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

/** The schemas of the Kubernetes types that our CRDs embed, by short name. They refer to each other by that name. */
export function embeddedSchemas({ schemas: published }: PublishedApi): Map<string, OpenApiSchema> {
  const definitions = new Map<string, OpenApiSchema>();
  const fullNames = new Map<string, string>();

  function define(fullName: string): string {
    const name = shortName(fullName);
    const source = published.get(fullName);
    if (!source) throw new Error(`The API server does not publish ${fullName}`);
    if ((fullNames.get(name) ?? fullName) !== fullName) throw new Error(`Two types are named ${name}`);
    if (!fullNames.has(name)) {
      fullNames.set(name, fullName);
      const added = FIELDS_OF_OTHER_VERSIONS[name];
      const whole = added ? { ...source, properties: { ...added, ...source.properties } } : source;
      definitions.set(name, REPLACED[name] ?? convert(whole));
    }
    return name;
  }

  function convert(schema: PublishedSchema): OpenApiSchema {
    const target = referenceIn(schema);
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

  return definitions;
}
