import type { ParsedRecord } from '@muster/labels';
import * as z from 'zod';
import { isRecord, nestsDeeperThan } from '../validation/json.ts';
import { restoreUnknownFields } from './unknown-fields.ts';

/** Fields are only ever added, and as optional ones, so that earlier releases can still read this version. */
export const RECORD_VERSION = 1;

/** JSON that is nested thousands of levels deep can be parsed, but writing it again overflows the stack. */
const MAX_DEPTH = 64;
const MAX_COUNT = 2 ** 31 - 1;

export const recordCount = z.int().min(0).max(MAX_COUNT);

/** Caps a counter, because a record with a count that `recordCount` refuses could not be read back. */
export const clampCount = (count: number): number => Math.min(count, MAX_COUNT);

/**
 * Writes a record with its version. Null fields are left out: Go writes an unset time as null, and if a planner copied
 * one into the record, the schema would refuse the whole record.
 */
export function formatRecord(record: object): string {
  return JSON.stringify({ version: RECORD_VERSION, ...record }, (_key, value: unknown) => value ?? undefined);
}

/**
 * Reads the record of the owner with this uid. `schema` describes every field but `version`. Fields that it does not
 * know are kept as extra properties, wherever they are, so a transform in it must not remove or rename a field.
 */
export function parseRecord<T>(schema: z.ZodType<T>, text: string | undefined, uid: string): ParsedRecord<T> {
  if (text === undefined) return { kind: 'absent' };
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return damaged('it is not JSON');
  }
  if (!isRecord(json)) return damaged('its value: expected an object');
  const { version, ...fields } = json;
  if (typeof fields['uid'] === 'string' && fields['uid'] !== uid) return { kind: 'absent' };
  if (typeof version === 'number' && Number.isSafeInteger(version) && version > RECORD_VERSION) {
    const problem = `version: it is ${version}, and this release reads only version ${RECORD_VERSION}`;
    return { kind: 'damaged', problem, newerVersion: version };
  }
  if (version !== RECORD_VERSION) return damaged(`version: expected ${RECORD_VERSION}`);
  if (nestsDeeperThan(fields, MAX_DEPTH))
    return damaged(`its value: nested more than ${MAX_DEPTH} levels deep`);

  const result = schema.safeParse(fields);
  if (!result.success) {
    const [issue] = result.error.issues;
    return damaged(`${issue?.path[0]?.toString() ?? 'its value'}: ${issue?.message}`);
  }
  restoreUnknownFields(result.data, fields);
  return { kind: 'valid', record: result.data };
}

const damaged = (problem: string): ParsedRecord<never> => ({ kind: 'damaged', problem });
