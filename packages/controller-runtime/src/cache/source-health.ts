import { ApiError, hasStatus } from '@muster/kube-client';
import type { Logger } from '../logger.ts';
import { explain, isMisconfiguration, type Verb } from './failure.ts';
import { qualifiedName } from './resource-name.ts';
import type { Cached, Source, WatchState } from './source.ts';

/** Why a source cannot be read. */
export interface SourceFailure {
  /** `not-served`: its CRD is missing. `never-allowed`: the credentials have been refused since the process started. */
  readonly cause: 'not-served' | 'never-allowed' | 'other';
  readonly problem: string;
}

interface Outage extends SourceFailure {
  readonly verb: Verb;
  /** The last 401, 403 or 404 of this outage. Waiting does not cure those, so a new one is logged again. */
  readonly status: number | undefined;
}

/** Whether an informer can read its source. It logs the start and the end of each outage, and not every retry. */
export class SourceHealth {
  readonly #source: Pick<Source<Cached>, 'resource' | 'onDemand'>;
  readonly #namespace: string | undefined;
  readonly #name: string;
  readonly #log: Logger;
  /** The verbs that have worked at least once. */
  readonly #allowed = new Set<Verb>();
  readonly #listeners = new Set<() => void>();
  #outage: Outage | undefined;

  constructor(
    source: Pick<Source<Cached>, 'resource' | 'onDemand'>,
    namespace: string | undefined,
    log: Logger,
  ) {
    this.#source = source;
    this.#namespace = namespace;
    this.#name = qualifiedName(source.resource);
    this.#log = log;
  }

  get state(): WatchState {
    if (this.#outage) {
      const { problem, cause } = this.#outage;
      return { kind: 'failing', problem, ...(cause === 'not-served' && { isNotServed: true }) };
    }
    return { kind: this.#allowed.has('list') ? 'synced' : 'syncing' };
  }

  /** The current problem in one line, or `undefined` when all is well. */
  get problem(): string | undefined {
    if (this.#allowed.has('list')) return this.#outage?.problem;
    return `${this.#name} not synced yet${this.#outage ? `: ${this.#outage.problem}` : ''}`;
  }

  get failure(): SourceFailure | undefined {
    return this.#outage;
  }

  get hasListed(): boolean {
    return this.#allowed.has('list');
  }

  /** Calls `listener` whenever `state` changes. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  listSucceeded(): void {
    const isFirst = !this.#allowed.has('list');
    this.#allowed.add('list');
    // A list that works says nothing about a watch that does not.
    if (this.#outage?.verb === 'list') this.recovered();
    else if (isFirst) this.#notify();
  }

  /** This ends no outage, because a failing API server may accept a watch and close it at once. */
  watchOpened(): void {
    this.#allowed.add('watch');
  }

  recovered(): void {
    if (!this.#outage) return;
    this.#outage = undefined;
    this.#log.info({ resource: this.#name }, `${this.#name} can be read again`);
    this.#notify();
  }

  /** Discovery has shown that the CRD is missing. Whoever asked discovery logs that. */
  notServed(): void {
    const problem = explain(
      new ApiError(404, 'NotFound', ''),
      'list',
      this.#source.resource,
      this.#namespace,
    );
    this.#outage = { verb: 'list', cause: 'not-served', problem, status: 404 };
  }

  /** A `never-allowed` failure is not logged here, since it may end the process, whose last line then says the same. */
  failed(verb: Verb, error: unknown): SourceFailure {
    const problem = explain(error, verb, this.#source.resource, this.#namespace);
    const cause = this.#causeOf(verb, error);
    const before = this.#outage;
    const status = hasStatus(error, 401, 403, 404) ? error.status : before?.status;
    const isNews = !before || status !== before.status;
    if (isNews && cause !== 'never-allowed') this.#log.warn({ resource: this.#name }, `${problem}; retrying`);
    this.#outage = { verb, cause, problem, status };
    if (problem !== before?.problem) this.#notify();
    return { cause, problem };
  }

  #causeOf(verb: Verb, error: unknown): SourceFailure['cause'] {
    if (hasStatus(error, 404)) return 'not-served';
    const isNeeded = !this.#source.onDemand;
    return isNeeded && isMisconfiguration(error) && !this.#allowed.has(verb) ? 'never-allowed' : 'other';
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
