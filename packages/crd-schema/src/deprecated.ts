import type { RecordHeader } from '@muster/labels';
import { MAX_DRAINS } from './annotations/shuffle-record.ts';
import { canonicalize } from './schema/canonicalize.ts';

/** @deprecated Use `RecordHeader`. */
export type Stamp = RecordHeader;

/** @deprecated Use `MAX_DRAINS`. */
export const MOST_DRAINS: typeof MAX_DRAINS = MAX_DRAINS;

/** @deprecated Use `canonicalize`. */
export const meaningOf: typeof canonicalize = canonicalize;
