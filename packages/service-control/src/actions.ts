import {
  type CounterSpec,
  type CreateAction,
  type DeleteAction,
  normal,
  type PatchAction,
  type Target,
  targetOf,
  warning,
} from '@muster/controller-runtime';
import { Services } from '@muster/kube-client';
import type { Service } from '@muster/kubernetes-api/core/v1';
import { isTerminating, type OwnerReference, referenceProblems, sameLabels } from '@muster/labels';
import { samePorts } from './ports.ts';
import { isHeadless, type KnownService, PUBLISH_ANNOTATION, publishesAsWanted } from './service.ts';

export const ServiceReason = {
  created: 'SuccessfulCreateService',
  createFailed: 'FailedCreateService',
  deleted: 'SuccessfulDeleteService',
  deleteFailed: 'FailedDeleteService',
} as const;

export const serviceCounters = {
  succeeded: { name: 'succeeded_service_creation_total', help: 'Services created.' },
  failed: { name: 'failed_service_creation_total', help: 'Service creations that the API server refused.' },
} as const satisfies Record<string, CounterSpec>;

/** The Service was refused before any request was made. */
export class InvalidServiceError extends Error {
  override readonly name = 'InvalidServiceError';
}

/**
 * Throws `InvalidServiceError` if the Service has no name or no labels, or if `owner` is not a complete controller
 * reference. Its controller could not find or claim such a Service again.
 */
export function createService(service: Service, owner?: OwnerReference): CreateAction {
  const { name, labels = {}, ownerReferences = [] } = service.metadata ?? {};
  const problems = [
    ...(name ? [] : ['metadata.name must be set']),
    ...(Object.keys(labels).length > 0
      ? []
      : ['metadata.labels needs at least one label, to find the Service by']),
    ...(owner ? referenceProblems(owner).map((problem) => `the owner reference's ${problem}`) : []),
  ];
  if (!name || problems.length > 0) {
    throw new InvalidServiceError(`cannot create Service ${name ?? ''}: ${problems.join('; ')}`);
  }

  const references = owner
    ? { ownerReferences: [...ownerReferences.filter(({ uid }) => uid !== owner.uid), owner] }
    : {};
  return {
    verb: 'create',
    resource: Services,
    object: { ...service, metadata: { ...service.metadata, name, ...references } },
    onSuccess: [
      normal(ServiceReason.created, `Created Service ${name}`),
      { counter: serviceCounters.succeeded },
    ],
    onFailure: [
      warning(ServiceReason.createFailed, `Could not create Service ${name}`),
      { counter: serviceCounters.failed },
    ],
  };
}

/** `body` is a merge patch. */
export function patchService(target: Target, body: PatchAction['body']): PatchAction {
  return { verb: 'patch', resource: Services, target, type: 'merge', body };
}

/** `why` is appended to the event's message, as in "Deleted Service a, a duplicate". */
export function deleteService(target: Target, why?: string): DeleteAction {
  return {
    verb: 'delete',
    resource: Services,
    target,
    onSuccess: [normal(ServiceReason.deleted, `Deleted Service ${target.name}${why ? `, ${why}` : ''}`)],
    onFailure: [warning(ServiceReason.deleteFailed, `Could not delete Service ${target.name}`)],
  };
}

/** Deletes each of the Services that is not already being deleted. */
export function deleteServices(services: readonly KnownService[], why?: string): DeleteAction[] {
  return services
    .filter((service) => !isTerminating(service))
    .map((service) => deleteService(targetOf(service), why));
}

/**
 * The write that restores an edited Service's selector and ports, if one is needed. It also sets `publishNotReadyAddresses`
 * if that is wanted, and clears it if it no longer is. Other fields are left alone.
 */
export function repairService(actual: KnownService, wanted: Service): PatchAction | DeleteAction | undefined {
  if (isTerminating(actual)) return undefined;
  // `clusterIP` is immutable, so the Service has to be deleted and created again.
  if (isHeadless(actual) !== isHeadless(wanted))
    return deleteService(targetOf(actual), 'to create it with the right cluster IP');

  const { selector = {}, ports = [], publishNotReadyAddresses } = wanted.spec ?? {};
  const keepsPublishing = publishesAsWanted(actual, publishNotReadyAddresses);
  if (
    keepsPublishing &&
    sameLabels(actual.spec?.selector, selector) &&
    samePorts(actual.spec?.ports ?? [], ports)
  )
    return undefined;
  const erased = Object.fromEntries(Object.keys(actual.spec?.selector ?? {}).map((key) => [key, null]));
  const spec = { selector: { ...erased, ...selector }, ports };
  if (keepsPublishing) return patchService(targetOf(actual), { spec });
  return patchService(targetOf(actual), {
    metadata: { annotations: { [PUBLISH_ANNOTATION]: publishNotReadyAddresses ? 'true' : null } },
    spec: { ...spec, publishNotReadyAddresses: publishNotReadyAddresses || null },
  });
}
