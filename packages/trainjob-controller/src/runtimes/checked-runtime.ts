import { type FieldError, readJobDefaults, type RuntimeObject, validateRuntime } from '@muster/crd-schema';

/** A runtime with what follows from it alone, which is worked out once, as it is cached. */
export interface CheckedRuntime {
  readonly runtime: RuntimeObject;
  readonly errors: readonly FieldError[];
  /** Its valid `muster/` annotations. */
  readonly defaults: Readonly<Record<string, string>>;
}

export function checkRuntime(runtime: RuntimeObject): CheckedRuntime {
  // The API server has removed every field that its CRD lacks, so a newer one is known to the cluster.
  const { errors } = validateRuntime(runtime, { stored: true, acceptNewerFields: true });
  return {
    runtime,
    errors,
    defaults: errors.length > 0 ? {} : readJobDefaults(runtime.metadata?.annotations).values,
  };
}
