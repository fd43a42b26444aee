import { RECORD_ANNOTATION } from '@muster/crd-schema';
import type { MatchCondition } from '@muster/kubernetes-api/admissionregistration/v1';

// These CEL expressions are evaluated by the API server before it calls the webhook. So an update with nothing to
// validate, such as writing the record or removing a finalizer, succeeds even while the webhook is down.

const annotationsOf = (object: string): string => `${object}.metadata.?annotations.orValue({})`;

const NO_NEW_SETTING =
  `${annotationsOf('object')}.all(k, !k.startsWith('muster/') || k == '${RECORD_ANNOTATION}' || ` +
  `(k in ${annotationsOf('oldObject')} && object.metadata.annotations[k] == oldObject.metadata.annotations[k]))`;

export const SAME_SPEC = 'object.?spec == oldObject.?spec';

/** True if the old and the new map at this path are equal apart from one key. */
export function sameApartFrom(path: string, key: string): string {
  const [now, before] = [`object.${path}`, `oldObject.${path}`];
  return (
    `has(${now}) && has(${before}) && ${before}.all(k, k == '${key}' || k in ${now}) && ` +
    `${now}.all(k, k == '${key}' || (k in ${before} && ${now}[k] == ${before}[k]))`
  );
}

/**
 * Matches every creation. Matches an update unless `specIsUnchanged` holds and no `muster/` annotation is new or
 * changed.
 */
export function needsValidation(specIsUnchanged: string): MatchCondition {
  return {
    name: 'changes-what-is-validated',
    expression: `request.operation != 'UPDATE' || !((${specIsUnchanged}) && ${NO_NEW_SETTING})`,
  };
}
