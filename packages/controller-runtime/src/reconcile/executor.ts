import type { Expectations, PendingWrite } from '@muster/expectations';
import {
  hasStatus,
  type KubeClient,
  type KubeObject,
  mayHaveLanded,
  type Patch,
  type RequestOptions,
  type Stored,
} from '@muster/kube-client';
import { qualifiedName } from '../cache/resource-name.ts';
import type { CachedObject, CacheOf, Source } from '../cache/source.ts';
import type { Clock } from '../clock.ts';
import type { EventSubject } from '../events/recorder.ts';
import type { Controller } from './controller.ts';
import type { OwnerState } from './owner-state.ts';
import { isLive, perform, type WriteOutcome } from './perform.ts';
import type { Action, Plan } from './plan.ts';
import { report, type Reporters, reportsFor } from './report.ts';
import { slowStart } from './slow-start.ts';
import { isStatusUnchanged, statusOf } from './status-change.ts';
import { unconfirmedAnnotations, unconfirmedStatus } from './unconfirmed-writes.ts';

/** What a reconciler and its executor both work with. */
export interface ReconcileDependencies extends Reporters {
  readonly controller: Controller;
  readonly client: KubeClient;
  readonly cacheOf: CacheOf;
  readonly clock: Clock;
}

/** One reconcile's owner, and how its requests are sent. */
export interface Reconcile {
  readonly owner: CachedObject;
  readonly subject: EventSubject;
  readonly state: OwnerState;
  readonly request: RequestOptions;
}

export interface Progress {
  /**
   * Whether the next reconcile is sure to see something new. If not, it has to back off: otherwise a write that the API
   * server accepts and undoes would be sent again at once, for ever.
   */
  advanced: boolean;
  readonly errors: unknown[];
}

/** One owner's requests in flight. The client bounds the sum over all owners. */
const MAX_IN_FLIGHT = 32;
/**
 * How many failures end a batch. What refuses one create, such as a quota, will refuse the next. A child that cannot
 * be patched or deleted says little about the others.
 */
const MAX_FAILURES = { create: 1, patch: 16, delete: 16 };

/** The `kind` under which expectations hold a source's objects. It is short, being part of a key for every event. */
export function expectationKind({ watches }: Controller, source: Source<CachedObject>): string {
  return String(watches.indexOf(source));
}

/** The watch that shows an action's object. */
export function sourceOfAction(controller: Controller, { source, resource }: Action): Source<CachedObject> {
  if (source) return source;
  const candidates = [controller.owners, ...controller.watches].filter(
    (each) => each.resource.plural === resource.plural && each.resource.apiVersion === resource.apiVersion,
  );
  const found = candidates.find((each) => !each.isRelated) ?? candidates[0];
  if (found) return found;
  throw new Error(
    `${controller.name} plans a write to ${resource.plural}, which must then be among its watches`,
  );
}

/** The one writer: it carries out plans, and keeps caches and expectations in step with what it wrote. */
export class Executor {
  readonly #options: ReconcileDependencies;
  readonly #expectations: Expectations;

  constructor(options: ReconcileDependencies, expectations: Expectations) {
    this.#options = options;
    this.#expectations = expectations;
  }

  /** The plan's status, unless the owner already has it. */
  statusToWrite({ owner, state }: Reconcile, { status }: Plan): Plan['status'] {
    return status && isStatusUnchanged(status.value, owner, state.lastStatus) ? undefined : status;
  }

  /** Writes the plan's patch, calls `onPatched`, and writes its status. Resolves to false if the owner had changed. */
  async writeOwner(reconcile: Reconcile, { patch, status }: Plan, onPatched: () => void): Promise<boolean> {
    const { client, controller, cacheOf } = this.#options;
    const { subject, state, request } = reconcile;
    let { resourceVersion } = reconcile.owner.metadata;
    const write = async (change: Patch, options: { subresource?: string }): Promise<Stored<KubeObject>> => {
      const stored = await client.patch(controller.owners.resource, subject, change, {
        ...request,
        ...options,
      });
      cacheOf(controller.owners).absorb(stored);
      state.unconfirmed.supersede(stored.metadata.resourceVersion);
      resourceVersion = stored.metadata.resourceVersion;
      return stored;
    };
    let pendingPatch = patch;
    const patchStored = (): void => {
      pendingPatch = undefined;
      onPatched();
      report(this.#options, subject, patch?.onSuccess);
    };
    const statusStored = (owner: Stored<KubeObject>): void => {
      const { resourceVersion } = owner.metadata;
      state.lastStatus = { sent: status?.value, stored: statusOf(owner), resourceVersion };
      report(this.#options, subject, status?.onSuccess);
    };

    try {
      if (patch) {
        const body = { ...patch.value, metadata: { ...patch.value.metadata, resourceVersion } };
        await write({ type: 'merge', body }, {});
        patchStored();
      }
      if (status) {
        const body = [
          { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
          { op: 'add', path: '/status', value: status.value },
        ];
        statusStored(await write({ type: 'json', body }, { subresource: 'status' }));
      }
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 409)) return false;
      if (mayHaveLanded(error)) {
        const write = pendingPatch
          ? unconfirmedAnnotations(pendingPatch.value.metadata?.annotations ?? {}, patchStored)
          : unconfirmedStatus(status?.value, statusStored);
        state.unconfirmed.add(resourceVersion, write);
      }
      throw error;
    }
  }

  /** Sends the actions, batch by batch. */
  async act(reconcile: Reconcile, actions: readonly Action[]): Promise<Progress> {
    const progress: Progress = { advanced: false, errors: [] };
    const needsRecheck = actions.some((action) => action.verb === 'patch' && action.recheckOwner);
    const { client, controller } = this.#options;
    if (
      needsRecheck &&
      !(await isLive(client, controller.owners.resource, reconcile.subject, reconcile.request))
    )
      return progress;

    for (const [verb, batch] of batches(actions)) {
      const attempt = async (action: Action): Promise<boolean> => {
        const outcome = await this.#send(reconcile, action, progress);
        if ('error' in outcome) progress.errors.push(outcome.error);
        return !('error' in outcome);
      };
      await slowStart(batch, attempt, { widest: MAX_IN_FLIGHT, failures: MAX_FAILURES[verb] });
    }
    return progress;
  }

  async #send(reconcile: Reconcile, action: Action, progress: Progress): Promise<WriteOutcome> {
    const { client, clock, cacheOf, controller } = this.#options;
    const { subject, state, request } = reconcile;
    const source = sourceOfAction(controller, action);
    const { namespace, name } = action.verb === 'create' ? action.object.metadata : action.target;
    const cached = cacheOf(source).get(namespace, name);
    const expected = this.#expect(subject.uid, action, source, cached);
    const outcome = await perform(client, action, request);
    if (action.outdates && !('error' in outcome)) state.poller.discard(action.outdates);

    if (outcome.kind === 'patched') {
      if (outcome.object.metadata.resourceVersion === cached?.metadata.resourceVersion) return outcome;
      cacheOf(source).absorb(outcome.object);
      progress.advanced ||= cached !== undefined;
    } else if (outcome.kind === 'created' || outcome.kind === 'deleted' || outcome.kind === 'gone') {
      expected?.confirm(clock.elapsed(), outcome.kind === 'created' ? outcome.uid : undefined);
      progress.advanced ||= expected !== undefined;
    } else {
      expected?.withdraw();
      if (action.verb === 'create' && outcome.kind !== 'failed') {
        const pendingReports = outcome.kind === 'unknown' ? action.onSuccess : undefined;
        state.lookups.addAfterCreate({ source, namespace, name }, pendingReports);
      }
    }
    report(this.#options, subject, reportsFor(action, outcome));
    return outcome;
  }

  /** Holds back the owner's next reconcile until the watch shows this write, if an event for it is sure to come. */
  #expect(
    ownerUid: string,
    action: Action,
    source: Source<CachedObject>,
    cached: CachedObject | undefined,
  ): PendingWrite | undefined {
    const { controller, clock } = this.#options;
    // A related object need not map back to the owner that writes it, so its event may never reach that owner.
    if (source.isRelated || action.verb === 'patch') return undefined;
    const kind = expectationKind(controller, source);
    if (action.verb === 'create') {
      const { name } = action.object.metadata;
      return this.#expectations.expectCreation(ownerUid, { kind, name }, clock.elapsed());
    }
    // No event may come for an object that the cache lacks, or already shows as terminating.
    const isWatched =
      cached?.metadata.uid === action.target.uid && cached.metadata.deletionTimestamp === undefined;
    return isWatched
      ? this.#expectations.expectDeletion(ownerUid, { kind, ...action.target }, clock.elapsed())
      : undefined;
  }
}

/** The actions of each verb and resource, in the order that they first appear. */
export function batches(actions: readonly Action[]): Iterable<[Action['verb'], Action[]]> {
  const byResource = new Map<string, [Action['verb'], Action[]]>();
  for (const action of actions) {
    const key = `${action.verb} ${qualifiedName(action.resource)}`;
    const batch = byResource.get(key) ?? [action.verb, []];
    batch[1].push(action);
    byResource.set(key, batch);
  }
  return byResource.values();
}
