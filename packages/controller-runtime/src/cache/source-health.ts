import { ConfigError, hasStatus } from '@muster/kube-client';
import type { Logger } from '../logger.ts';
import { explain, isMisconfiguration, type Verb } from './failure.ts';
import { qualifiedName } from './resource-name.ts';
import type { Cached, Source, WatchState } from './source.ts';

interface Outage {
  readonly verb: Verb;
  readonly problem: string;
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
    if (this.#outage) return { kind: 'failing', problem: this.#outage.problem };
    return { kind: this.#allowed.has('list') ? 'synced' : 'syncing' };
  }

  /** The current problem in one line, or `undefined` when all is well. */
  get problem(): string | undefined {
    if (this.#allowed.has('list')) return this.#outage?.problem;
    return `${this.#name} not synced yet${this.#outage ? `: ${this.#outage.problem}` : ''}`;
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

  /** Throws `ConfigError` if the process has never been allowed to read a source that it needs, and so cannot work. */
  failed(verb: Verb, error: unknown): void {
    const problem = explain(error, verb, this.#source.resource, this.#namespace);
    const isFatal = isMisconfiguration(error) && !this.#allowed.has(verb) && !this.#source.onDemand;
    if (isFatal) throw new ConfigError(problem, { cause: error });

    const before = this.#outage;
    const status = hasStatus(error, 401, 403, 404) ? error.status : before?.status;
    if (!before || status !== before.status) this.#log.warn({ resource: this.#name }, `${problem}; retrying`);
    this.#outage = { verb, problem, status };
    if (problem !== before?.problem) this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
