import type { SourceLocation } from './problem.ts';
import type { ReadResult } from './read/files.ts';
import { MAX_RENDERED_BYTES } from './render/run-planner.ts';

/** @deprecated Use `SourceLocation`. */
export type Place = SourceLocation;
/** @deprecated Use `ReadResult`. */
export type Reading = ReadResult;
/** @deprecated Use `MAX_RENDERED_BYTES`. */
export const MOST_RENDERED_BYTES: number = MAX_RENDERED_BYTES;
