import type { Pod } from '@muster/kubernetes-api/core/v1';
import * as z from 'zod';
import { type AdmissionRequest, parsePart } from '../review/request.ts';

/** A request to delete or to evict a pod. */
export interface Removal {
  readonly route: 'deletion' | 'eviction';
  readonly namespace: string;
  readonly name: string;
  /** The pod that is about to be deleted. An eviction carries only the pod's name. */
  readonly pod?: Pod;
  /** The request's uid precondition: the caller wants to remove only the pod with this uid. */
  readonly precondition: string | undefined;
  readonly dryRun: boolean;
  readonly user: string | undefined;
}

const name = z.string().min(1);
const strings = z.record(z.string(), z.string()).optional();
const present = z.object({}).optional();

const pod = z.object({
  metadata: z.object({
    name,
    namespace: name,
    uid: name,
    deletionTimestamp: z.string().optional(),
    labels: strings,
    annotations: strings,
  }),
  spec: z.object({ nodeName: z.string().optional() }).optional(),
  status: z
    .object({
      phase: z.string().optional(),
      containerStatuses: z
        .array(
          z.object({
            name,
            state: z.object({ waiting: present, running: present, terminated: present }).optional(),
          }),
        )
        .optional(),
    })
    .optional(),
});

const deleteOptions = z
  .object({
    dryRun: z.array(z.string()).nullish(),
    preconditions: z.object({ uid: z.string().nullish() }).nullish(),
  })
  .nullish();

const deletion = z.object({ oldObject: pod, options: deleteOptions });
const eviction = z.object({ name, namespace: name, object: z.object({ deleteOptions }) });

/** Undefined for a request that removes no pod. */
export function removalOf(request: AdmissionRequest): Removal | undefined {
  const caller = (options: z.infer<typeof deleteOptions>) => ({
    precondition: options?.preconditions?.uid || undefined,
    // `kubectl drain --dry-run=server` sets the dry run in the Eviction's options, and not on the request.
    dryRun: request.dryRun === true || Boolean(options?.dryRun?.length),
    user: request.userInfo?.username,
  });
  if (request.operation === 'DELETE') {
    // The request itself has no name when a whole collection is deleted.
    const { oldObject, options } = parsePart(deletion, request, 'request');
    const { namespace, name } = oldObject.metadata;
    return { route: 'deletion', namespace, name, pod: oldObject as Pod, ...caller(options) };
  }
  if (request.operation !== 'CREATE' || request.subResource !== 'eviction') return undefined;
  const { namespace, name, object } = parsePart(eviction, request, 'request');
  return { route: 'eviction', namespace, name, ...caller(object.deleteOptions) };
}
