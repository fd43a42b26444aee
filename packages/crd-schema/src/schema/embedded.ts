import type { MetricSpec } from '@muster/kubernetes-api/autoscaling/v2';
import type * as core from '@muster/kubernetes-api/core/v1';
import type { LabelSelector } from '@muster/kubernetes-api/meta/v1';
import * as z from 'zod';
import { KUBERNETES_TYPES } from './kubernetes.generated.ts';
import { mapChildren, type OpenApiSchema } from './open-api-schema.ts';

/** The Kubernetes types that a field of a custom resource can have, by name. */
export interface EmbeddedTypes {
  Affinity: core.Affinity;
  Container: core.Container;
  ContainerPort: core.ContainerPort;
  EnvVar: core.EnvVar;
  LocalObjectReference: core.LocalObjectReference;
  PersistentVolumeClaimSpec: core.PersistentVolumeClaimSpec;
  PodSchedulingGate: core.PodSchedulingGate;
  PodSecurityContext: core.PodSecurityContext;
  PodTemplateSpec: core.PodTemplateSpec;
  ResourceRequirements: core.ResourceRequirements;
  SecurityContext: core.SecurityContext;
  Toleration: core.Toleration;
  Volume: core.Volume;
  VolumeMount: core.VolumeMount;
  MetricSpec: MetricSpec;
  LabelSelector: LabelSelector;
  Quantity: string | number;
}

export const EMBEDDED = 'x-muster-embedded';

/** A field of one of Kubernetes' own types. Only its name is kept until a schema is asked for. */
export function embedded<Name extends keyof EmbeddedTypes>(name: Name): z.ZodType<EmbeddedTypes[Name]> {
  return z.custom<EmbeddedTypes[Name]>().meta({ [EMBEDDED]: name });
}

let definitions: Record<string, OpenApiSchema> | undefined;
const resolved = new Map<string, OpenApiSchema>();

/** A type as it was generated, in which fields of other types are references by name. */
export function definitionOf(name: string): OpenApiSchema {
  definitions ??= JSON.parse(KUBERNETES_TYPES) as Record<string, OpenApiSchema>;
  const definition = definitions[name];
  if (!definition) throw new Error(`The Kubernetes type ${name} has not been generated`);
  return definition;
}

/** Each type is resolved once and shared by all that embed it. */
export function embeddedSchema(name: string): OpenApiSchema {
  const schema = resolved.get(name) ?? resolve(definitionOf(name));
  resolved.set(name, schema);
  return schema;
}

function resolve(schema: OpenApiSchema): OpenApiSchema {
  return schema.$ref === undefined ? mapChildren(schema, resolve) : embeddedSchema(schema.$ref);
}
