import {
  type Action,
  adopt,
  type EventSubject,
  isLive,
  type PatchAction,
  perform,
  release,
  report,
  type Reporters,
  reportsFor,
  type Target,
  type WriteOutcome,
} from '@muster/controller-runtime';
import { ApiError, type KubeClient, type Resource, Services } from '@muster/kube-client';
import type { Service } from '@muster/kubernetes-api/core/v1';
import {
  claim,
  type ClaimOptions as ChildClaimOptions,
  type Owner,
  type OwnerReference,
} from '@muster/labels';
import { createService, deleteServices, patchService, repairService } from './actions.ts';
import type { KnownService } from './service.ts';

export interface ClaimOptions<T> extends Omit<ChildClaimOptions<T>, 'owner'> {
  readonly owner: Owner;
  /** Where to read the owner, uncached, before adopting anything. */
  readonly ownerResource: Resource;
}

/** What a `ServiceControl` sends its writes to: the API server, or a fake. */
export interface ServiceBackend extends Reporters {
  send(action: Action): Promise<WriteOutcome>;
  isLive(resource: Resource, owner: Owner): Promise<boolean>;
}

/**
 * Makes the same writes as the planning functions, but immediately, for programs that do not use plans. Events are
 * recorded on `subject`. A failed request rejects with the client's own error, which has the HTTP status.
 */
export class ServiceControl {
  readonly #backend: ServiceBackend;

  constructor(backend: ServiceBackend) {
    this.#backend = backend;
  }

  /**
   * It is no error if `owner` already controls the Service: an earlier request may have succeeded without an answer.
   */
  async create(
    service: Service,
    subject: EventSubject,
    owner?: OwnerReference,
  ): Promise<'created' | 'exists'> {
    const action = createService(service, owner);
    const outcome = await this.#write(action, subject);
    if (outcome.kind !== 'exists') return 'created';
    if (outcome.ours) return 'exists';
    const error = new ApiError(409, 'AlreadyExists', `Service ${action.object.metadata.name} already exists`);
    report(this.#backend, subject, reportsFor(action, { kind: 'failed', error }));
    throw error;
  }

  /** `body` is a merge patch. */
  async patch(target: Target, body: PatchAction['body'], subject: EventSubject): Promise<'patched' | 'gone'> {
    return (await this.#write(patchService(target, body), subject)).kind === 'gone' ? 'gone' : 'patched';
  }

  /** A Service that is already being deleted is left alone, with no event. */
  async delete(service: KnownService, subject: EventSubject): Promise<'deleted' | 'gone'> {
    const [action] = deleteServices([service]);
    return action && (await this.#write(action, subject)).kind === 'deleted' ? 'deleted' : 'gone';
  }

  /** If the result is `deleted`, the caller has to create the Service again. */
  async repair(
    actual: KnownService,
    wanted: Service,
    subject: EventSubject,
  ): Promise<'unchanged' | 'patched' | 'deleted' | 'gone'> {
    const action = repairService(actual, wanted);
    if (!action) return 'unchanged';
    const { kind } = await this.#write(action, subject);
    return kind === 'patched' || kind === 'deleted' ? kind : 'gone';
  }

  /** Adopts and releases as needed, and resolves to the Services that are now the owner's. */
  async claim<T extends KnownService>(candidates: Iterable<T>, options: ClaimOptions<T>): Promise<T[]> {
    const { owner, ownerResource } = options;
    const claims = claim(candidates, options);
    for (const service of claims.release) await this.#write(release(Services, service, owner), owner);
    if (claims.adopt.length === 0 || !(await this.#backend.isLive(ownerResource, owner))) return claims.owned;

    for (const service of claims.adopt) {
      if ((await this.#write(adopt(Services, service, owner), owner)).kind === 'patched')
        claims.owned.push(service);
    }
    return claims.owned;
  }

  async #write(action: Action, subject: EventSubject): Promise<WriteOutcome> {
    const outcome = await this.#backend.send(action);
    report(this.#backend, subject, reportsFor(action, outcome));
    if ('error' in outcome) throw outcome.error;
    return outcome;
  }
}

export function serviceControl({
  client,
  recorder,
  metrics,
}: Reporters & { readonly client: KubeClient }): ServiceControl {
  return new ServiceControl({
    recorder,
    metrics,
    send: (action) => perform(client, action),
    isLive: (resource, owner) => isLive(client, resource, owner),
  });
}
