import {
  type FieldError,
  RemoteShuffleService,
  SHUFFLE_FINALIZER,
  validateShuffleService,
} from '@muster/crd-schema';
import { defineResource, hasStatus, type KubeClient } from '@muster/kube-client';
import * as z from 'zod';
import { SHUFFLE_CONFIGURATION } from '../groups.ts';
import type { Hook } from '../review/hook.ts';
import { type AdmissionRequest, objectOf, parsePart } from '../review/request.ts';
import { ALLOWED, type JsonPatchOperation, type Verdict } from '../review/verdict.ts';
import { verdictOn } from './validation-verdict.ts';
import { SAME_SPEC, sameApartFrom, worthReviewing } from './worth-reviewing.ts';

export const RuntimeClasses = defineResource('node.k8s.io/v1', 'RuntimeClass', 'runtimeclasses', 'Cluster');

type Client = Pick<KubeClient, 'get'>;

const ROLES = ['coordinator', 'shuffleServer'] as const;
/** Within the 10 s that the API server gives us. */
const LOOK_UP_MS = 8000;

/** The controller's own edit of the spec. */
const ONLY_ENDS_SYNC = [
  sameApartFrom('spec', 'shuffleServer'),
  sameApartFrom('spec.shuffleServer', 'sync'),
  'object.spec.shuffleServer.?sync.orValue(false) == false',
].join(' && ');

// Mutation comes before the API server has checked any type, so a field of the wrong one counts as absent.
const lenient = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);
const role = lenient(z.object({ runtimeClassName: lenient(z.string()), sync: z.unknown().optional() }));
const outline = z.object({
  metadata: z.object({ finalizers: z.array(z.string()).nullish(), deletionTimestamp: z.string().nullish() }),
  spec: lenient(z.object({ coordinator: role, shuffleServer: role })),
});

type Outline = z.infer<typeof outline>;

const outlineOf = (request: AdmissionRequest, field: 'object' | 'oldObject'): Outline =>
  parsePart(outline, request[field], 'request', field);

export function shuffleServiceHooks(client: Client): Hook[] {
  const shared = {
    configuration: SHUFFLE_CONFIGURATION,
    name: 'webhook.for.rss',
    resource: RemoteShuffleService,
  };
  return [
    { ...shared, type: 'Mutating', path: '/mutate/rss', operations: ['CREATE'], review: prepareService },
    {
      ...shared,
      type: 'Validating',
      path: '/validate/rss',
      operations: ['CREATE', 'UPDATE'],
      entry: { matchConditions: [worthReviewing(`${SAME_SPEC} || ${ONLY_ENDS_SYNC}`)] },
      review: (request) => reviewService(client, request),
    },
  ];
}

/** A new service gets our finalizer beside any others, and has no upgrade to ask for. */
export function prepareService(request: AdmissionRequest): Verdict {
  if (request.operation !== 'CREATE') return ALLOWED;
  const { metadata, spec } = outlineOf(request, 'object');
  const finalizers = metadata.finalizers ?? [];
  const patch: JsonPatchOperation[] = [];
  if (!finalizers.includes(SHUFFLE_FINALIZER))
    patch.push({ op: 'add', path: '/metadata/finalizers', value: [...finalizers, SHUFFLE_FINALIZER] });
  if (spec?.shuffleServer && spec.shuffleServer.sync !== false)
    patch.push({ op: 'add', path: '/spec/shuffleServer/sync', value: false });
  return { allowed: true, patch };
}

export async function reviewService(client: Client, request: AdmissionRequest): Promise<Verdict> {
  if (request.operation === 'DELETE' || request.subResource) return ALLOWED;
  const now = outlineOf(request, 'object');
  const previous = request.oldObject ?? undefined;
  const before = previous && outlineOf(request, 'oldObject');
  if (before && releases(before, now)) return ALLOWED;

  const { errors, warnings } = validateShuffleService(objectOf(request), { previous });
  const missing = await missingRuntimeClasses(client, now, before);
  return verdictOn(RemoteShuffleService.kind, [...errors, ...missing], warnings);
}

/** Whatever else such an update changes, refusing it could keep a deleted service for ever. */
function releases({ metadata: before }: Outline, { metadata: now }: Outline): boolean {
  return Boolean(
    before.deletionTimestamp && before.finalizers?.some((each) => !now.finalizers?.includes(each)),
  );
}

/** A class that the role already named is not looked up, so that its removal does not freeze the service. */
async function missingRuntimeClasses(client: Client, now: Outline, before?: Outline): Promise<FieldError[]> {
  const errors: FieldError[] = [];
  for (const role of ROLES) {
    const name = now.spec?.[role]?.runtimeClassName;
    if (!name || name === before?.spec?.[role]?.runtimeClassName || (await exists(client, name))) continue;
    errors.push({
      type: 'Invalid',
      path: `spec.${role}.runtimeClassName`,
      message: `there is no RuntimeClass ${JSON.stringify(name)}; create it first, or name another`,
    });
  }
  return errors;
}

async function exists(client: Client, name: string): Promise<boolean> {
  try {
    return (await client.get(RuntimeClasses, { name }, { timeoutMs: LOOK_UP_MS })) !== undefined;
  } catch (error) {
    // No object can have such a name.
    if (hasStatus(error, 400)) return false;
    throw error;
  }
}
