import {
  type FieldError,
  RemoteShuffleService,
  SHUFFLE_FINALIZER,
  validateShuffleService,
} from '@muster/crd-schema';
import { defineResource, type KubeClient } from '@muster/kube-client';
import * as z from 'zod';
import { SHUFFLE_CONFIGURATION } from '../groups.ts';
import type { Hook } from '../review/hook.ts';
import { type AdmissionRequest, objectOf, parsePart } from '../review/request.ts';
import { ALLOWED, type JsonPatchOperation, type Verdict } from '../review/verdict.ts';
import { lookUp } from './look-up.ts';
import { needsValidation, SAME_SPEC, sameApartFrom } from './match-conditions.ts';
import { verdictOn } from './validation-verdict.ts';

export const RuntimeClasses = defineResource('node.k8s.io/v1', 'RuntimeClass', 'runtimeclasses', 'Cluster');

type Client = Pick<KubeClient, 'get'>;

const ROLES = ['coordinator', 'shuffleServer'] as const;

/** CEL that matches the operator's only edit of the spec, which resets `shuffleServer.sync`. */
const ONLY_RESETS_SYNC = [
  sameApartFrom('spec', 'shuffleServer'),
  sameApartFrom('spec.shuffleServer', 'sync'),
  'object.spec.shuffleServer.?sync.orValue(false) == false',
].join(' && ');

// Mutating webhooks run before the API server checks types, so a field of the wrong type is treated as absent.
const lenient = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);
const role = lenient(z.object({ runtimeClassName: lenient(z.string()), sync: z.unknown().optional() }));
const partialService = z.object({
  metadata: z.object({ finalizers: z.array(z.string()).nullish(), deletionTimestamp: z.string().nullish() }),
  spec: lenient(z.object({ coordinator: role, shuffleServer: role })),
});

type PartialService = z.infer<typeof partialService>;

const partialServiceOf = (request: AdmissionRequest, field: 'object' | 'oldObject'): PartialService =>
  parsePart(partialService, request[field], 'request', field);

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
      entry: { matchConditions: [needsValidation(`${SAME_SPEC} || ${ONLY_RESETS_SYNC}`)] },
      review: (request) => reviewService(client, request),
    },
  ];
}

/** Adds our finalizer to a new RemoteShuffleService, and clears `sync`, since there is nothing to upgrade yet. */
export function prepareService(request: AdmissionRequest): Verdict {
  if (request.operation !== 'CREATE') return ALLOWED;
  const { metadata, spec } = partialServiceOf(request, 'object');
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
  const now = partialServiceOf(request, 'object');
  const previous = request.oldObject ?? undefined;
  const before = previous && partialServiceOf(request, 'oldObject');
  if (before && removesFinalizer(before, now)) return ALLOWED;

  const { errors, warnings } = validateShuffleService(objectOf(request), {
    previous,
    acceptNewerFields: true,
  });
  const missing = await missingRuntimeClasses(client, now, before);
  return verdictOn(RemoteShuffleService.kind, [...errors, ...missing], warnings);
}

/**
 * Whether the update removes a finalizer from an object that is being deleted. Such an update is always allowed,
 * because refusing it could block the deletion for ever.
 */
function removesFinalizer({ metadata: before }: PartialService, { metadata: now }: PartialService): boolean {
  return Boolean(
    before.deletionTimestamp && before.finalizers?.some((each) => !now.finalizers?.includes(each)),
  );
}

/** A RuntimeClass is looked up only when a role first names it. Otherwise deleting the class would block every edit. */
async function missingRuntimeClasses(
  client: Client,
  now: PartialService,
  before?: PartialService,
): Promise<FieldError[]> {
  const errors: FieldError[] = [];
  for (const role of ROLES) {
    const name = now.spec?.[role]?.runtimeClassName;
    if (
      !name ||
      name === before?.spec?.[role]?.runtimeClassName ||
      (await lookUp(client, RuntimeClasses, { name }))
    )
      continue;
    errors.push({
      type: 'Invalid',
      path: `spec.${role}.runtimeClassName`,
      message: `there is no RuntimeClass ${JSON.stringify(name)}; create it first, or name another`,
    });
  }
  return errors;
}
