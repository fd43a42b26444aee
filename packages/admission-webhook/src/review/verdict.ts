import type { AdmissionRequest, AdmissionReview } from './request.ts';

export interface JsonPatchOperation {
  readonly op: 'add';
  readonly path: string;
  readonly value: unknown;
}

export type RefusalReason = 'Forbidden' | 'Invalid' | 'TooManyRequests' | 'InternalError';

const CODES: Record<RefusalReason, number> = {
  Forbidden: 403,
  Invalid: 422,
  TooManyRequests: 429,
  InternalError: 500,
};

/** A handler's answer: the response of an AdmissionReview, before it is encoded. */
export type Verdict =
  | {
      readonly allowed: true;
      readonly patch?: readonly JsonPatchOperation[];
      readonly warnings?: readonly string[];
    }
  | {
      readonly allowed: false;
      readonly reason: RefusalReason;
      readonly message: string;
      readonly warnings?: readonly string[];
    };

export type AdmissionHandler = (request: AdmissionRequest) => Verdict | Promise<Verdict>;

export const ALLOWED: Verdict = { allowed: true };

/** The AdmissionReview that answers this one, in the same version. */
export function answerTo({ apiVersion, kind, request }: AdmissionReview, verdict: Verdict): object {
  const { allowed, warnings } = verdict;
  const response = { uid: request.uid, allowed, warnings: warnings?.length ? warnings : undefined };
  return { apiVersion, kind, response: { ...response, ...details(verdict) } };
}

function details(verdict: Verdict): object {
  if (!verdict.allowed) {
    const { reason, message } = verdict;
    return { status: { status: 'Failure', code: CODES[reason], reason, message } };
  }
  if (!verdict.patch?.length) return {};
  return { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(verdict.patch)).toString('base64') };
}
