import { embeddedSchema, type EmbeddedTypes } from '../schema/embedded.ts';
import { checkStructure } from './structure.ts';

const MAX_DEPTH = 32;

/** Whether code that is written for this Kubernetes type can read the value. Fields of a later release may be there. */
export function hasShapeOf(type: keyof EmbeddedTypes, value: unknown): boolean {
  if (!isShallow(value, MAX_DEPTH)) return false;
  return checkStructure(embeddedSchema(type), value, '').errors.every(
    (error) => error.type !== 'TypeInvalid',
  );
}

function isShallow(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => isShallow(child, depth - 1));
}
