import type { ValidatingWebhook } from '@muster/kubernetes-api/admissionregistration/v1';
import type { AdmissionHandler } from './verdict.ts';

/** One webhook: when the API server is to call it, and how it answers. */
export interface Hook {
  readonly type: 'Validating' | 'Mutating';
  /** The name of the webhook configuration that lists it. */
  readonly configuration: string;
  readonly name: string;
  readonly path: string;
  /** It is namespaced unless it says otherwise. */
  readonly resource: { readonly apiVersion: string; readonly plural: string; readonly namespaced?: boolean };
  readonly operations: readonly ('CREATE' | 'UPDATE' | 'DELETE')[];
  /** Overrides for its entry in the configuration. By default an entry has no side effects and selects every object. */
  readonly entry?: Partial<
    Pick<ValidatingWebhook, 'objectSelector' | 'matchConditions' | 'sideEffects' | 'timeoutSeconds'>
  >;
  readonly review: AdmissionHandler;
}
