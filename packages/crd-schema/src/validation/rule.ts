import type { Selector } from '../schema/open-api-schema.ts';
import type { FieldErrorType } from './field-error.ts';

/**
 * What a schema alone cannot say, written twice side by side: in CEL for the API server and in TypeScript
 * for us. `T` is the value at `at`. Its fields have the right types, but required ones may be missing.
 */
export interface Rule<T = unknown> {
  /** The rule is checked for each value that this selects, and not at all where there is none. */
  readonly at: Selector;
  /** The field to blame, from that value: `.runPolicy.managedBy`, `.tfReplicaSpecs[PS].replicas`. */
  readonly field?: string;
  readonly type: FieldErrorType;
  /** What is allowed. It follows the field's path. */
  readonly message: string;
  /** What every value must satisfy. A stored value that does not is let through an update. */
  readonly always?: {
    /** An expression over the variable whose name is `self`. */
    cel(self: string): string;
    holds(value: T): boolean;
  };
  /** What an update must satisfy, in place of "it holds, or it did not hold before". */
  readonly onUpdate?: {
    /** An expression over `self` and `oldSelf`. */
    readonly cel: string;
    holds(value: T, old: T): boolean;
  };
  /** The fields to blame, where only the value tells. The API server names `field` instead. */
  blame?(value: T, old: T | undefined): readonly string[];
}

/** Gives the callbacks of a rule their type. */
export function rule<T>(definition: Rule<T>): Rule {
  return definition;
}
