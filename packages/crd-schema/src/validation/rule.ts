import type { Selector } from '../schema/open-api-schema.ts';
import type { FieldErrorType } from './field-error.ts';

/**
 * A check that a schema cannot express. It is written twice, side by side: in CEL for the API server and in TypeScript
 * for us. `T` is the value at `at`. Its fields have the right types, but required ones may be missing.
 */
export interface Rule<T = unknown> {
  /** The rule is checked for each value that this selects, and not at all where there is none. */
  readonly at: Selector;
  /** The field that the error names, relative to that value: `.runPolicy.managedBy`, `.tfReplicaSpecs[PS].replicas`. */
  readonly field?: string;
  readonly type: FieldErrorType;
  /** Says what is allowed. It is printed after the field's path. */
  readonly message: string;
  /** What every value must satisfy. An update is still accepted if the stored value already failed it. */
  readonly always?: {
    /** An expression over the variable whose name is `self`. */
    cel(self: string): string;
    holds(value: T): boolean;
  };
  /** What an update must satisfy, if the default does not fit: that `always` holds now, or did not hold before. */
  readonly onUpdate?: {
    /** An expression over `self` and `oldSelf`. */
    readonly cel: string;
    holds(value: T, old: T): boolean;
  };
  /** The fields that the error names, if they depend on the value. CEL cannot do this, so the API server names `field`. */
  blame?(value: T, old: T | undefined): readonly string[];
}

/** Gives the callbacks of a rule their type. */
export function rule<T>(definition: Rule<T>): Rule {
  return definition;
}
