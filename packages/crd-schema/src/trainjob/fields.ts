// The building blocks that the schemas of a TrainJob and of a runtime share.

import * as z from 'zod';

/** A list that server-side apply merges by `key`, and in which no two items may have the same one. */
export function keyedList<Item extends z.ZodType>(
  item: Item,
  key: string,
  maxItems?: number,
): z.ZodArray<Item> {
  return z.array(item).meta({
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': [key],
    ...(maxItems !== undefined && { maxItems }),
  });
}

/** A list that server-side apply replaces as a whole. */
export function atomicList<Item extends z.ZodType>(item: Item, maxItems?: number): z.ZodArray<Item> {
  return z
    .array(item)
    .meta({ 'x-kubernetes-list-type': 'atomic', ...(maxItems !== undefined && { maxItems }) });
}

export const objectName = (): z.ZodString => z.string().min(1).max(253);

const strings = z.record(z.string(), z.string());

/** The metadata of a template. Only its labels and annotations have an effect, and a claim's name. */
export const templateMetadata = z
  .object({
    name: z.string(),
    namespace: z.string(),
    labels: strings,
    annotations: strings,
    finalizers: z.array(z.string()),
    // Older Go clients send it as null. Strict validation needs it declared, and server-side apply nullable.
    creationTimestamp: z.string().meta({ format: 'date-time', nullable: true }),
  })
  .partial();
