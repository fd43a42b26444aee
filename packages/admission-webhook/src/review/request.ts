import * as z from 'zod';

export const REVIEW_VERSIONS = ['v1', 'v1beta1'] as const;

// Only checks for an object. Each handler parses the fields that it reads.
const object = z.custom<Readonly<Record<string, unknown>>>(
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
  'expected an object',
);

const review = z.object({
  apiVersion: z.enum(REVIEW_VERSIONS.map((version) => `admission.k8s.io/${version}`)),
  kind: z.literal('AdmissionReview'),
  request: z.object({
    uid: z.string().min(1),
    operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
    subResource: z.string().optional(),
    name: z.string().optional(),
    namespace: z.string().optional(),
    userInfo: z.object({ username: z.string().optional() }).optional(),
    object: object.nullish(),
    oldObject: object.nullish(),
    options: object.nullish(),
    dryRun: z.boolean().nullish(),
  }),
});

/** The fields of an AdmissionReview's request that handlers read. */
export interface AdmissionRequest {
  readonly uid: string;
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  readonly subResource?: string | undefined;
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
  readonly userInfo?: { username?: string | undefined } | undefined;
  readonly object?: Readonly<Record<string, unknown>> | null | undefined;
  readonly oldObject?: Readonly<Record<string, unknown>> | null | undefined;
  readonly options?: Readonly<Record<string, unknown>> | null | undefined;
  readonly dryRun?: boolean | null | undefined;
}

export interface AdmissionReview {
  readonly apiVersion: string;
  readonly kind: 'AdmissionReview';
  readonly request: AdmissionRequest;
}

/** The request is not a valid AdmissionReview. It is answered with HTTP 400, and not with a verdict. */
export class MalformedReview extends Error {
  override readonly name = 'MalformedReview';
}

export function parseReview(text: string): AdmissionReview {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new MalformedReview('the body is not JSON');
  }
  return parsePart(review, json);
}

/** Reads the part of a review that is found at `path`. */
export function parsePart<T>(schema: z.ZodType<T>, value: unknown, ...path: readonly string[]): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new MalformedReview(
    `${[...path, ...(issue?.path ?? [])].join('.') || 'the body'}: ${issue?.message}`,
  );
}

/** The object that is being created or updated. */
export function objectOf(request: AdmissionRequest): Readonly<Record<string, unknown>> {
  return parsePart(object, request.object, 'request', 'object');
}
