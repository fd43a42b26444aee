import { embeddedSchema, type EmbeddedTypes } from '../schema/embedded.ts';
import { nestsDeeperThan } from './json.ts';
import { checkStructure } from './structure.ts';

const MAX_DEPTH = 32;

/** Whether each field of the value has the type that Kubernetes gives it. Unknown fields are allowed, since a later Kubernetes may add some. */
export function hasShapeOf(type: keyof EmbeddedTypes, value: unknown): boolean {
  if (nestsDeeperThan(value, MAX_DEPTH)) return false;
  return checkStructure(embeddedSchema(type), value, '').errors.every(
    (error) => error.type !== 'TypeInvalid',
  );
}
