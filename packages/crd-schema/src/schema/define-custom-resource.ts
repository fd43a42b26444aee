import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type * as z from 'zod';
import type { ResourceDefinition } from './resource-definition.ts';

/** An object of a custom resource, as the API server gives it: with the defaults of its schema filled in. */
export interface CustomObject<Spec, Status> {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata?: ObjectMeta;
  readonly spec: Spec;
  readonly status?: Status;
}

/** A definition that `crdFor` takes, and that a client or a controller takes as a typed resource. */
export interface CustomResource<Spec, Status> extends ResourceDefinition<Spec> {
  /** Never set; it only carries the type of the objects. */
  readonly type?: CustomObject<Spec, Status>;
}

export interface CustomResourceOptions<Spec, Status> extends Partial<ResourceDefinition<Spec>> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly spec: z.ZodType<Spec>;
  readonly status: z.ZodType<Status>;
}

/** Describes a custom resource. Unless told otherwise it is namespaced, and its plural is the kind in lower case plus `s`. */
export function defineCustomResource<Spec, Status>(
  options: CustomResourceOptions<Spec, Status>,
): CustomResource<Spec, Status> {
  const { kind, singular = kind.toLowerCase() } = options;
  return {
    singular,
    plural: `${singular}s`,
    namespaced: true,
    description: kind,
    rules: [],
    columns: [],
    ...options,
  };
}
