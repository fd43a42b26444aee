import * as z from 'zod';

export const REVIEW_VERSIONS = ['v1', 'v1beta1'] as const;

// The objects are only checked to be objects. Walking them is left to whoever reads them.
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

export type Review = z.infer<typeof review>;
export type AdmissionRequest = Readonly<Review['request']>;

/** No API server would have sent this. It is answered with HTTP 400 rather than with a verdict. */
export class MalformedReview extends Error {
  override readonly name = 'MalformedReview';
}

export function parseReview(text: string): Review {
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
