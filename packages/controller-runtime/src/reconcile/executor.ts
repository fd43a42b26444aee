import type { Expectations, Ticket } from '@muster/expectations';
import { hasStatus, type KubeClient, type Patch, type RequestOptions } from '@muster/kube-client';
import type { Source } from '../cache/source.ts';
import type { Clock } from '../clock.ts';
import type { EventSubject } from '../events/recorder.ts';
import type { Controller, Tracked } from './controller.ts';
import type { CacheOf, Dossier } from './dossier.ts';
import { annotationDoubt, statusDoubt, wasRefused } from './doubts.ts';
import { isLive, type Outcome, perform } from './perform.ts';
import type { Action, Plan } from './plan.ts';
import { noticesFor, report, type Reporters } from './report.ts';
import { slowStart } from './slow-start.ts';

export interface ExecutorOptions extends Reporters {
  readonly controller: Controller;
  readonly client: KubeClient;
  readonly cacheOf: CacheOf;
  readonly expectations: Expectations;
  readonly clock: Clock;
}

/** One pass's owner, and how its requests are sent. */
export interface Pass {
  readonly owner: Tracked;
  readonly subject: EventSubject;
  readonly dossier: Dossier;
  readonly request: RequestOptions;
}

export interface Progress {
  /**
   * Whether the next pass is sure to see something new. If not, it backs off, so that a write which the server
   * undoes is not sent again at once, for ever.
   */
  advanced: boolean;
  readonly errors: unknown[];
}

/** One owner's requests in flight. The client bounds the sum over all owners. */
const WIDEST = 32;
/** A refused creation predicts the next one, as with a quota. A child that cannot be deleted says little of the rest. */
const FAILURES = { create: 1, patch: 16, delete: 16 };

/** What expectations call a source's objects. It is short, since it is part of a key for every write and event. */
export function kindOf({ watches }: Controller, source: Source<Tracked>): string {
  return String(watches.indexOf(source));
}

/** The one writer: it carries out plans, and keeps caches and expectations in step with what it wrote. */
export class Executor {
  readonly #options: ExecutorOptions;

  constructor(options: ExecutorOptions) {
    this.#options = options;
  }

  /** Writes the plan's patch, calls `onPatched`, and writes its status. Resolves to false if the owner had changed. */
  async writeOwner(pass: Pass, { patch, status }: Plan, onPatched: () => void): Promise<boolean> {
    const { client, controller, cacheOf } = this.#options;
    let { resourceVersion } = pass.owner.metadata;
    const write = async (change: Patch, options: { subresource?: string }): Promise<void> => {
      const stored = await client.patch(controller.owners.resource, pass.subject, change, {
        ...pass.request,
        ...options,
      });
      cacheOf(controller.owners).absorb(stored);
      pass.dossier.doubts.drop(stored.metadata.resourceVersion);
      resourceVersion = stored.metadata.resourceVersion;
    };
    let unconfirmed = patch;
    const patched = (): void => {
      unconfirmed = undefined;
      onPatched();
      report(this.#options, pass.subject, patch?.onSuccess);
    };
    const statusStored = (): void => {
      pass.dossier.writtenStatus = status?.value;
      report(this.#options, pass.subject, status?.onSuccess);
    };

    try {
      if (patch) {
        await write(
          { type: 'merge', body: { ...patch.value, metadata: { ...patch.value.metadata, resourceVersion } } },
          {},
        );
        patched();
      }
      if (status) {
        const body = [
          { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
          { op: 'add', path: '/status', value: status.value },
        ];
        await write({ type: 'json', body }, { subresource: 'status' });
        statusStored();
      }
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 409)) return false;
      if (wasRefused(error)) throw error;
      const doubt = unconfirmed
        ? annotationDoubt(unconfirmed.value.metadata?.annotations ?? {}, patched)
        : statusDoubt(status?.value, statusStored);
      pass.dossier.doubts.raise(resourceVersion, doubt);
      throw error;
    }
  }

  async act(pass: Pass, actions: readonly Action[]): Promise<Progress> {
    const progress: Progress = { advanced: false, errors: [] };
    const needsRecheck = actions.some((action) => action.verb === 'patch' && action.recheckOwner);
    const { client, controller } = this.#options;
    if (needsRecheck && !(await isLive(client, controller.owners.resource, pass.subject, pass.request)))
      return progress;

    for (const [verb, batch] of batches(actions)) {
      const attempt = async (action: Action): Promise<boolean> => {
        const outcome = await this.#attempt(pass, action, progress);
        if ('error' in outcome) progress.errors.push(outcome.error);
        return !('error' in outcome);
      };
      await slowStart(batch, attempt, { widest: WIDEST, failures: FAILURES[verb] });
    }
    return progress;
  }

  async #attempt(pass: Pass, action: Action, progress: Progress): Promise<Outcome> {
    const { client, clock, cacheOf, controller } = this.#options;
    const source = action.source ?? this.#sourceOf(action);
    const { namespace, name } = action.verb === 'create' ? action.object.metadata : action.target;
    const cached = cacheOf(source).get(namespace, name);
    const ticket = this.#expect(pass, action, kindOf(controller, source), cached);
    const outcome = await perform(client, action, pass.request);
    if (action.outdates && !('error' in outcome)) pass.dossier.poller.discard(action.outdates);

    if (outcome.kind === 'patched') {
      if (outcome.object.metadata.resourceVersion === cached?.metadata.resourceVersion) return outcome;
      cacheOf(source).absorb(outcome.object);
      progress.advanced ||= cached !== undefined;
    } else if (outcome.kind === 'created' || outcome.kind === 'deleted' || outcome.kind === 'gone') {
      ticket?.confirm(clock.elapsed(), outcome.kind === 'created' ? outcome.uid : undefined);
      progress.advanced ||= ticket !== undefined;
    } else {
      ticket?.withdraw();
      const owed = outcome.kind === 'unknown' ? action.onSuccess : undefined;
      const isRefused = outcome.kind === 'failed' && wasRefused(outcome.error);
      if (action.verb === 'create' && !isRefused) pass.dossier.attempted({ source, name }, owed);
    }
    report(this.#options, pass.subject, noticesFor(action, outcome));
    return outcome;
  }

  #expect({ subject }: Pass, action: Action, kind: string, cached: Tracked | undefined): Ticket | undefined {
    const { expectations, clock } = this.#options;
    if (action.verb === 'create') {
      return expectations.expectCreation(
        subject.uid,
        { kind, name: action.object.metadata.name },
        clock.elapsed(),
      );
    }
    // The watch owes no event for an object that the cache lacks, or already shows as going.
    const isWatched =
      cached?.metadata.uid === action.target.uid && cached.metadata.deletionTimestamp === undefined;
    return action.verb === 'delete' && isWatched
      ? expectations.expectDeletion(subject.uid, { kind, ...action.target }, clock.elapsed())
      : undefined;
  }

  #sourceOf({ resource }: Action): Source<Tracked> {
    const { name, owners, watches } = this.#options.controller;
    const source = [owners, ...watches].find(
      (each) => each.resource.plural === resource.plural && each.resource.apiVersion === resource.apiVersion,
    );
    if (!source)
      throw new Error(`${name} plans a write to ${resource.plural}, which must then be among its watches`);
    return source;
  }
}

function batches(actions: readonly Action[]): Iterable<[Action['verb'], Action[]]> {
  const byKind = new Map<string, [Action['verb'], Action[]]>();
  for (const action of actions) {
    const key = `${action.verb} ${action.resource.plural}`;
    const batch = byKind.get(key) ?? [action.verb, []];
    batch[1].push(action);
    byKind.set(key, batch);
  }
  return byKind.values();
}
