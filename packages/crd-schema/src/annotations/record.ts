import * as z from 'zod';

/** An annotation, because the Go operators' CRDs prune status fields that they do not know. */
export const RECORD_ANNOTATION = 'muster/record';

/** What every record has. */
export interface Stamp {
  /** The owner's. A manifest copied with its annotations starts clean. */
  readonly uid: string;
  /** Rises with every write, to tell an old copy from the current one. 0 before the first. */
  readonly revision: number;
}

export type ParsedRecord<T> =
  | { readonly kind: 'valid'; readonly record: T }
  /** There is none, or it is another object's. */
  | { readonly kind: 'absent' }
  | { readonly kind: 'damaged'; readonly problem: string };

/** How one kind of owner stores its record. */
export interface RecordFormat<T extends Stamp> {
  empty(uid: string): T;
  /** Anyone who may edit the owner may have written the text, so it never throws and its cost is bounded. */
  parse(text: string | undefined, uid: string): ParsedRecord<T>;
  format(record: T): string;
}

const LARGEST_COUNT = 2 ** 31 - 1;
export const recordCount = z.int().min(0).max(LARGEST_COUNT);
export const storable = (count: number): number => Math.min(count, LARGEST_COUNT);

/** Go writes an unset time as null, and one that found its way into a record would make all of it unreadable. */
export function toText(record: object): string {
  return JSON.stringify(record, (_key, value: unknown) => value ?? undefined);
}

const stamped = z.object({ uid: z.string() });

export function parseWith<T>(schema: z.ZodType<T>, text: string | undefined, uid: string): ParsedRecord<T> {
  if (text === undefined) return { kind: 'absent' };
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return { kind: 'damaged', problem: 'it is not JSON' };
  }
  const stamp = stamped.safeParse(json);
  if (stamp.success && stamp.data.uid !== uid) return { kind: 'absent' };

  const result = schema.safeParse(json);
  if (result.success) return { kind: 'valid', record: result.data };
  const [issue] = result.error.issues;
  return { kind: 'damaged', problem: `${issue?.path[0]?.toString() ?? 'its value'}: ${issue?.message}` };
}
