export interface CelRule {
  readonly rule: string;
  readonly message: string;
  readonly reason?: string;
  readonly fieldPath?: string;
  readonly optionalOldSelf?: boolean;
}

/** The part of OpenAPI that a CRD may use, as JSON on the wire. */
export interface OpenApiSchema {
  readonly type?: 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean';
  readonly description?: string;
  readonly format?: string;
  readonly pattern?: string;
  readonly nullable?: boolean;
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
  readonly minimum?: number;
  readonly maximum?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly maxProperties?: number;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, OpenApiSchema>>;
  readonly additionalProperties?: OpenApiSchema;
  readonly items?: OpenApiSchema;
  readonly anyOf?: readonly OpenApiSchema[];
  /** Names an embedded Kubernetes type. A finished schema has none. */
  readonly $ref?: string;
  readonly 'x-kubernetes-int-or-string'?: boolean;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-list-type'?: 'atomic' | 'set' | 'map';
  readonly 'x-kubernetes-list-map-keys'?: readonly string[];
  readonly 'x-kubernetes-map-type'?: 'atomic' | 'granular';
  readonly 'x-kubernetes-validations'?: readonly CelRule[];
}

/** Field names from the root of an object. `*` stands for each entry of a map or list. */
export type Selector = readonly string[];

/** A copy of `schema` whose direct children went through `change`. */
export function mapChildren(
  schema: OpenApiSchema,
  change: (child: OpenApiSchema, step: string) => OpenApiSchema,
): OpenApiSchema {
  const { properties, additionalProperties, items } = schema;
  return {
    ...schema,
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([name, child]) => [name, change(child, name)]),
      ),
    }),
    ...(additionalProperties && { additionalProperties: change(additionalProperties, '*') }),
    ...(items && { items: change(items, '*') }),
  };
}

/** A copy of `schema` with one node changed. Embedded types are shared, so nothing is edited in place. */
export function changeAt(
  schema: OpenApiSchema,
  [first, ...rest]: Selector,
  change: (node: OpenApiSchema) => OpenApiSchema,
): OpenApiSchema {
  if (first === undefined) return change(schema);
  const found = first === '*' ? (schema.items ?? schema.additionalProperties) : schema.properties?.[first];
  if (!found) throw new Error(`The schema has no field "${first}" at this point of the selector`);
  return mapChildren(schema, (child, step) => (step === first ? changeAt(child, rest, change) : child));
}
