import { embeddedSchema, type EmbeddedTypes } from '../schema/embedded.ts';
import { nestsDeeperThan } from './json.ts';
import { checkStructure } from './structure.ts';

const MAX_DEPTH = 32;

/** Whether code that is written for this Kubernetes type can read the value. Fields of a later release may be there. */
export function hasShapeOf(type: keyof EmbeddedTypes, value: unknown): boolean {
  if (nestsDeeperThan(value, MAX_DEPTH)) return false;
  return checkStructure(embeddedSchema(type), value, '').errors.every(
    (error) => error.type !== 'TypeInvalid',
  );
}
