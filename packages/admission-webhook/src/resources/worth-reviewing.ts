import { RECORD_ANNOTATION } from '@muster/crd-schema';
import type { MatchCondition } from '@muster/kubernetes-api/admissionregistration/v1';

// These are CEL, which the API server evaluates before it calls us. So an update that has nothing to validate,
// such as a controller's record or the removal of a finalizer, goes through even while the webhook is down.

const annotationsOf = (object: string): string => `${object}.metadata.?annotations.orValue({})`;

const NO_NEW_SETTING =
  `${annotationsOf('object')}.all(k, !k.startsWith('muster/') || k == '${RECORD_ANNOTATION}' || ` +
  `(k in ${annotationsOf('oldObject')} && object.metadata.annotations[k] == oldObject.metadata.annotations[k]))`;

export const SAME_SPEC = 'object.?spec == oldObject.?spec';

/** The maps at this path are equal but for one key. */
export function sameApartFrom(path: string, key: string): string {
  const [now, before] = [`object.${path}`, `oldObject.${path}`];
  return (
    `has(${now}) && has(${before}) && ${before}.all(k, k == '${key}' || k in ${now}) && ` +
    `${now}.all(k, k == '${key}' || (k in ${before} && ${now}[k] == ${before}[k]))`
  );
}

/** Matches every creation, and an update unless `specIsSettled` and no `muster/` setting is new. */
export function worthReviewing(specIsSettled: string): MatchCondition {
  return {
    name: 'changes-what-is-validated',
    expression: `request.operation != 'UPDATE' || !((${specIsSettled}) && ${NO_NEW_SETTING})`,
  };
}
