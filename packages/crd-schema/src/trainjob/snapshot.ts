// A job keeps a copy of its runtime in a ConfigMap, so that a later edit of the runtime does not change the job.

import { parse, stringify } from 'yaml';
import { isRecord, nestsDeeperThan } from '../validation/json.ts';
import type { RuntimeObject } from './runtime-spec.ts';

export const SNAPSHOT_KEY = 'runtime';

// The deepest field of a pod template is about 20 levels down.
const MAX_DEPTH = 64;

export function snapshotName(jobName: string): string {
  return `${jobName}-runtime-snapshot`;
}

export type ParsedSnapshot =
  | { readonly runtime: RuntimeObject; readonly problem?: undefined }
  | { readonly runtime?: undefined; readonly problem: string };

/** The text to store under `SNAPSHOT_KEY`. The runtime must have its `apiVersion` and `kind`. */
export function formatSnapshot(runtime: RuntimeObject): string {
  const metadata = { ...runtime.metadata, managedFields: undefined };
  // Trainer reads YAML 1.1 and `parseSnapshot` 1.2. A string such as `on` or `0o10` is quoted if either would misread it.
  return stringify(
    { ...runtime, metadata },
    { version: '1.1', compat: 'core', lineWidth: 0, aliasDuplicateObjects: false },
  );
}

/** The API server drops a field whose value is null, so no reader of a runtime expects one. */
function withoutNulls(this: unknown, _: unknown, value: unknown): unknown {
  return value === null && !Array.isArray(this) ? undefined : value;
}

/** Reads the text under `SNAPSHOT_KEY`. Never throws. A ConfigMap can be edited, so pass the result to `validateRuntime`. */
export function parseSnapshot(text: string | undefined): ParsedSnapshot {
  if (text === undefined) return { problem: `it has no key "${SNAPSHOT_KEY}"` };
  try {
    const runtime: unknown = parse(text, withoutNulls, {
      logLevel: 'error',
      prettyErrors: false,
      maxAliasCount: 0,
    });
    return isRecord(runtime) && isRecord(runtime['metadata']) && !nestsDeeperThan(runtime, MAX_DEPTH)
      ? { runtime }
      : { problem: `its key "${SNAPSHOT_KEY}" does not hold a runtime` };
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    return { problem: `its key "${SNAPSHOT_KEY}" is not valid YAML: ${cause}` };
  }
}
