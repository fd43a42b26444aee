import * as z from 'zod';
import type { Rule } from '../validation/rule.ts';
import { EMBEDDED, embeddedSchema } from './embedded.ts';
import { mapChildren, type OpenApiSchema, type Selector } from './open-api-schema.ts';

export interface PrinterColumn {
  readonly name: string;
  readonly type: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  readonly jsonPath: string;
  /** Above 0, the column shows only under `-o wide`. */
  readonly priority?: number;
}

export interface ScalePaths {
  readonly specReplicasPath: string;
  readonly statusReplicasPath: string;
  readonly labelSelectorPath?: string;
}

/** All that a CRD and validation need to know about a custom resource. */
export interface ResourceDefinition<Spec = unknown> {
  /** `group/version`. */
  readonly apiVersion: string;
  readonly kind: string;
  readonly singular: string;
  readonly plural: string;
  readonly shortNames?: readonly string[];
  readonly namespaced: boolean;
  readonly description: string;
  readonly spec: z.ZodType<Spec>;
  /** `z.never()` for a resource that has no `status` field. */
  readonly status: z.ZodType;
  readonly rules: readonly Rule[];
  readonly columns: readonly PrinterColumn[];
  readonly scale?: ScalePaths;
  /** Edits the finished schema. It is the only way to change an embedded Kubernetes type, which zod does not describe. */
  readonly adjustSchema?: (schema: OpenApiSchema) => OpenApiSchema;
}

const schemas = new WeakMap<ResourceDefinition, OpenApiSchema>();

/** The schema of a whole object, without its rules. Built on first use. */
export function schemaOf(definition: ResourceDefinition): OpenApiSchema {
  const schema = schemas.get(definition) ?? build(definition);
  schemas.set(definition, schema);
  return schema;
}

function build({ description, spec, status, adjustSchema }: ResourceDefinition): OpenApiSchema {
  const schema: OpenApiSchema = {
    type: 'object',
    description,
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      // A CEL rule can report an error on `metadata.name` only if the schema declares that field.
      metadata: { type: 'object', properties: { name: { type: 'string' } } },
      spec: fromZod(spec),
      ...(!(status instanceof z.ZodNever) && { status: fromZod(status) }),
    },
  };
  return adjustSchema?.(schema) ?? schema;
}

const embeddedFields = new WeakMap<ResourceDefinition, Selector[]>();

/** The fields of the spec that have one of Kubernetes' own types, and that a controller passes on as they are. */
export function embeddedFieldsOf(definition: ResourceDefinition): readonly Selector[] {
  const selectors = embeddedFields.get(definition) ?? findEmbedded(toOpenApi(definition.spec), ['spec']);
  embeddedFields.set(definition, selectors);
  return selectors;
}

function findEmbedded(schema: OpenApiSchema & { [EMBEDDED]?: string }, at: Selector): Selector[] {
  // Of a pod template, only the spec is passed on whole.
  if (schema[EMBEDDED] === 'PodTemplateSpec') return [[...at, 'spec']];
  if (schema[EMBEDDED] !== undefined) return [at];
  const entry = schema.items ?? schema.additionalProperties;
  const children = entry ? { '*': entry } : (schema.properties ?? {});
  return Object.entries(children).flatMap(([step, child]) => findEmbedded(child, [...at, step]));
}

const fromZod = (type: z.ZodType): OpenApiSchema => embed(toOpenApi(type));

function toOpenApi(type: z.ZodType): OpenApiSchema {
  // With the default `io`, objects get `additionalProperties: false`, which a CRD may not have.
  return z.toJSONSchema(type, {
    target: 'openapi-3.0',
    io: 'input',
    unrepresentable: 'any',
  }) as OpenApiSchema;
}

function embed(schema: OpenApiSchema & { [EMBEDDED]?: string }): OpenApiSchema {
  const { [EMBEDDED]: name, ...rest } = schema;
  return name === undefined ? mapChildren(rest, embed) : { ...rest, ...embeddedSchema(name) };
}
