import type { ParsedRecord } from '@muster/labels';
import * as z from 'zod';

export {
  type ParsedRecord,
  RECORD_ANNOTATION,
  type RecordFormat,
  type RecordHeader as Stamp,
} from '@muster/labels';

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
