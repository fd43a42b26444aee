import type { Expectations, PendingWrite } from '@muster/expectations';
import type { KubeClient, RequestOptions } from '@muster/kube-client';
import type { CachedObject, CacheOf, Source } from '../cache/source.ts';
import type { Clock } from '../clock.ts';
import type { EventSubject } from '../events/recorder.ts';
import { isRefusal } from './backoff/refusals.ts';
import { batchOf, type Write, writeOf } from './backoff/write.ts';
import type { Controller } from './controller.ts';
import { requiredLabelsOf } from './mislabelled.ts';
import type { OwnerState } from './owner-state.ts';
import { Interrupted, isLive, perform, type WriteOutcome } from './perform.ts';
import type { Action, CreateAction } from './plan.ts';
import type { Progress } from './progress.ts';
import { refusalOf, report, type Reporters, reportsFor } from './report.ts';
import { slowStart } from './slow-start.ts';
import type { SentCreate } from './uncached-lookups.ts';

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

/** The actions of one plan while they are being sent. */
export interface Execution extends Reconcile {
  readonly progress: Progress;
  /** Whether the plan no longer holds, so that no more children may be created from it. */
  readonly isOutdated: () => boolean;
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

/** Sends the actions of plans, and keeps caches and expectations in step with what it wrote. */
export class Executor {
  readonly #options: ReconcileDependencies;
  readonly #expectations: Expectations;

  constructor(options: ReconcileDependencies, expectations: Expectations) {
    this.#options = options;
    this.#expectations = expectations;
  }

  /** Sends the actions that are not backing off, batch by batch. */
  async act(execution: Execution, planned: readonly Action[]): Promise<void> {
    const { client, clock, controller } = this.#options;
    const { subject, state, request, progress } = execution;
    const now = clock.elapsed();
    const actions = planned.filter((action) => progress.admits(state, writeOf(action), now));
    progress.acted = actions.length > 0;

    const needsRecheck = actions.some((action) => action.verb === 'patch' && action.recheckOwner);
    if (needsRecheck && !(await isLive(client, controller.owners.resource, subject, request))) return;
    for (const [verb, batch] of batches(actions)) await this.#sendBatch(execution, verb, batch);
  }

  async #sendBatch(execution: Execution, verb: Action['verb'], batch: readonly Action[]): Promise<void> {
    const { clock } = this.#options;
    const { subject, state, progress } = execution;
    const startedAt = clock.elapsed();
    const refused: { action: Action; write: Write; outcome: WriteOutcome & { error: unknown } }[] = [];
    const accepted: Write[] = [];

    const attempt = async (action: Action): Promise<boolean> => {
      const write = writeOf(action);
      const outcome = await this.#send(execution, action);
      if ('error' in outcome) {
        if (!(outcome.error instanceof Interrupted)) progress.errors.push(outcome.error);
        if (isRefusal(outcome.error)) refused.push({ action, write, outcome });
      } else if (outcome.kind !== 'exists' && outcome.kind !== 'gone') {
        accepted.push(write);
        state.repeats.sent(write, clock.elapsed());
      }
      return !('error' in outcome);
    };
    await slowStart(batch, attempt, { widest: MAX_IN_FLIGHT, failures: MAX_FAILURES[verb] });

    const [first] = refused;
    if (!first) return accepted.forEach((write) => state.refusals.accepted(write));
    const { action, write, outcome } = first;
    const wait = refusalOf(action, outcome.error);
    const isLasting = state.refusals.refused(write.batch, {
      startedAt,
      endedAt: clock.elapsed(),
      names:
        refused.length < MAX_FAILURES[verb] ? new Set(refused.map((each) => each.write.name)) : undefined,
      madeProgress: accepted.length > 0,
      error: outcome.error,
      wait,
    });
    const wasReported = reportsFor(action, outcome).some((each) => 'message' in each);
    if (isLasting && !wasReported) report(this.#options, subject, [wait]);
  }

  async #send(execution: Execution, action: Action): Promise<WriteOutcome> {
    const { client, clock, cacheOf, controller } = this.#options;
    const { subject, state, request, progress } = execution;
    const source = sourceOfAction(controller, action);
    const { namespace, name } = action.verb === 'create' ? action.object.metadata : action.target;
    const cached = cacheOf(source).get(namespace, name);
    const expected = this.#expect(subject.uid, action, source, cached);
    const outcome = await (action.verb === 'create'
      ? this.#create(execution, action)
      : perform(client, action, request));
    if (!('error' in outcome)) noteWrite(state, action, outcome, cached);

    if (outcome.kind === 'patched') {
      if (outcome.object.metadata.resourceVersion === cached?.metadata.resourceVersion) return outcome;
      cacheOf(source).absorb(outcome.object);
      state.lookups.patched({ source, namespace, name }, outcome.object);
      progress.advanced ||= cached !== undefined;
    } else if (outcome.kind === 'created' && outcome.changedLabels && !('requiredLabels' in action)) {
      // The watch may select by one of those labels, and would then never show the child.
      expected?.withdraw();
      state.lookups.addAfterCreate({ source, namespace, name }, { createdVersion: outcome.resourceVersion });
    } else if (outcome.kind === 'created' || outcome.kind === 'deleted' || outcome.kind === 'gone') {
      expected?.confirm(clock.elapsed(), outcome.kind === 'created' ? outcome.uid : undefined);
      progress.advanced ||= expected !== undefined;
    } else {
      expected?.withdraw();
    }
    report(this.#options, subject, reportsFor(action, outcome));
    return outcome;
  }

  async #create({ state, request, isOutdated }: Execution, action: CreateAction): Promise<WriteOutcome> {
    const { client, controller } = this.#options;
    // The client calls the guard after any wait of its own, so only the requests in flight outlast the plan.
    const guard = (): void => {
      request.guard?.();
      if (isOutdated()) throw new Interrupted('the plan is out of date');
    };
    const { namespace, name } = action.object.metadata;
    const lookUp = (known: SentCreate = {}): void => {
      const target = { source: sourceOfAction(controller, action), namespace, name };
      state.lookups.addAfterCreate(target, { ...known, required: requiredLabelsOf(action) });
    };
    const outcome = await perform(client, action, { ...request, guard });
    if (outcome.kind === 'exists') lookUp();
    if (outcome.kind === 'unknown') lookUp({ pendingReports: action.onSuccess });
    if (outcome.kind !== 'created') return outcome;
    const lost = outcome.changedLabels?.find((key) => action.requiredLabels?.includes(key));
    if (lost === undefined) return outcome;

    const target = { namespace, name, uid: outcome.uid };
    const undone = await perform(client, { verb: 'delete', resource: action.resource, target }, request);
    // A pod keeps its name while it is terminating, and a watch that selects by the lost label does not show it.
    lookUp({ createdVersion: outcome.resourceVersion });
    const result = 'error' in undone ? 'that label is to be put back' : 'it was deleted again';
    const cause = `a mutating admission webhook removed or changed its label ${lost}, which the operator needs, so ${result}`;
    return { kind: 'failed', error: new Error(cause) };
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

/** Tells the owner's state what a write that has not failed means for its polls and its watch events. */
function noteWrite(
  state: OwnerState,
  action: Action,
  outcome: WriteOutcome,
  cached: CachedObject | undefined,
): void {
  if (action.outdates) state.poller.discard(action.outdates);
  if (action.verb === 'delete' && outcome.kind === 'deleted' && cached?.metadata.uid !== action.target.uid)
    state.deletedUncached(action.target.uid);
}

/** The actions of each verb and resource, in the order that they first appear. */
export function batches(actions: readonly Action[]): Iterable<[Action['verb'], Action[]]> {
  const byResource = new Map<string, [Action['verb'], Action[]]>();
  for (const action of actions) {
    const key = batchOf(action.verb, action.resource);
    const batch = byResource.get(key) ?? [action.verb, []];
    batch[1].push(action);
    byResource.set(key, batch);
  }
  return byResource.values();
}
