import { parseQuantity } from '@muster/kubernetes-api';
import { isRecord, own } from '../validation/json.ts';
import { definitionOf, type EmbeddedTypes } from './embedded.ts';
import type { OpenApiSchema } from './open-api-schema.ts';
import { isImplied, withoutDerived } from './server-defaults.ts';

/**
 * The canonical form of a value, for comparing and not for sending. Two values that an API server would store alike give the same JSON:
 * keys are sorted, quantities have one spelling, and defaults and empty values are left out.
 */
export function canonicalize(type: keyof EmbeddedTypes, value: unknown): unknown {
  return visit({ $ref: type }, value);
}

function visit(schema: OpenApiSchema | undefined, value: unknown): unknown {
  const type = schema?.$ref ?? '';
  if (type === 'Quantity') return amountOf(value);
  const { items, properties, additionalProperties } = type ? definitionOf(type) : (schema ?? {});
  if (Array.isArray(value))
    return value.length > 0 ? value.map((item) => visit(items, item) ?? {}) : undefined;
  if (!isRecord(value)) return value ?? undefined;

  const entries = Object.entries(withoutDerived(type, value))
    .map(([key, field]) => [key, visit(additionalProperties ?? own(properties, key), field)] as const)
    .filter(([key, field]) => field !== undefined && (additionalProperties || !isImplied(type, key, field)))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  // An empty selector matches everything, and an absent one nothing.
  return entries.length > 0 || type === 'LabelSelector' ? Object.fromEntries(entries) : undefined;
}

/** In thousandths, because the API server rounds resource quantities up to those. */
function amountOf(value: unknown): unknown {
  const nanos = parseQuantity(value)?.nanos;
  return nanos === undefined ? (value ?? undefined) : `${(nanos + 999_999n) / 1_000_000n}m`;
}
