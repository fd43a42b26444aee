import type { KubeClient, RequestOptions } from '@muster/kube-client';
import { isControlledBy, isTerminating } from '@muster/labels';
import type { Cache, Source } from '../cache/source.ts';
import type { EventNote } from '../events/recorder.ts';
import type { Lookup, Observed, Tracked } from './controller.ts';
import { Doubts } from './doubts.ts';
import type { Notice } from './plan.ts';
import type { Poller } from './poller.ts';
import { slowStart } from './slow-start.ts';

export type CacheOf = <T extends Tracked>(source: Source<T>) => Cache<T>;

/** A name that the cache cannot vouch for, and what the last read found under it. */
interface Question extends Lookup {
  answer?: Tracked | undefined;
  /** Owed if it turns out that a creation which got no answer did land. */
  owed?: readonly Notice[] | undefined;
  /** We have tried to create it. */
  isAttempted?: true;
}

interface Departure {
  readonly source: Source<Tracked>;
  readonly object: Tracked;
}

export interface Observation {
  readonly observed: Observed;
  /** Success notices of earlier creations that are only now known to have landed. */
  readonly owed: readonly Notice[];
  /** How many children the planner has been shown. */
  shown(): number;
  /**
   * Call once the plan's conclusions are stored. Until then, every pass sees the departures again.
   * Returns whether the planner was shown any.
   */
  settle(): boolean;
}

const keyOf = ({ source, name }: Lookup): string => `${source.resource.plural}/${name}`;

/** What is known of one owner's children beyond the caches. It lasts as long as the owner's uid. */
export class Dossier {
  readonly poller: Poller;
  readonly doubts = new Doubts();
  writtenStatus: unknown;
  readonly #owner: Tracked['metadata'];
  readonly #indexKey: string;
  readonly #cacheOf: CacheOf;
  readonly #questions = new Map<string, Question>();
  readonly #unread = new Set<Question>();
  /** Lookups that were made once. Should such an object appear later, creating it will say so. */
  readonly #asked = new Set<string>();
  readonly #departures = new Set<Departure>();
  #standing: ReadonlySet<string> | undefined;

  constructor(owner: Tracked['metadata'], indexKey: string, cacheOf: CacheOf, poller: Poller) {
    this.poller = poller;
    this.#owner = owner;
    this.#indexKey = indexKey;
    this.#cacheOf = cacheOf;
  }

  get uid(): string {
    return this.#owner.uid;
  }

  /** Watch events raise questions at any time, so check this with no `await` before `observe`. */
  get isCurrent(): boolean {
    return this.#unread.size === 0;
  }

  /** Whether a write of ours may have landed that the caches do not show. */
  get isInDoubt(): boolean {
    return (
      this.doubts.version !== undefined || [...this.#questions.values()].some((each) => each.isAttempted)
    );
  }

  /** A creation may have landed, now or earlier. */
  attempted(lookup: Lookup, owed: readonly Notice[] | undefined): void {
    const question = this.#ask(lookup);
    question.owed ??= owed;
    question.isAttempted = true;
  }

  /** Reads the object by name before each pass, for as long as it exists outside the cache. */
  #ask(lookup: Lookup): Question {
    const question: Question = this.#questions.get(keyOf(lookup)) ?? { ...lookup };
    this.#questions.set(keyOf(lookup), question);
    this.#unread.add(question);
    return question;
  }

  /** The watch dropped an object that we did not delete. */
  dropped(source: Source<Tracked>, object: Tracked): void {
    if (!isControlledBy(object, this.#owner)) return;
    this.#departures.add({ source, object });
    // A watch by label says the same when a label is removed.
    if (!isTerminating(object)) this.#ask({ source, name: object.metadata.name });
  }

  /** Starts a pass: nothing tells us when an uncached object changes, so every earlier answer is void. */
  reopen(lookups: readonly Lookup[]): void {
    for (const lookup of lookups) {
      if (lookup.untilFound || !this.#asked.has(keyOf(lookup))) this.#ask(lookup);
      this.#asked.add(keyOf(lookup));
    }
    for (const question of this.#questions.values()) this.#unread.add(question);
  }

  async read(client: KubeClient, options: RequestOptions): Promise<void> {
    const errors: unknown[] = [];
    const answer = async (question: Question): Promise<boolean> => {
      const { source, name } = question;
      this.#unread.delete(question);
      question.answer = undefined;
      if (this.#cached(question)) return true;
      try {
        const object = await client.get(source.resource, { namespace: this.#owner.namespace, name }, options);
        question.answer = object && source.trim(object, undefined);
      } catch (error) {
        errors.push(error);
      }
      return errors.length === 0;
    };
    await slowStart([...this.#unread], answer, { widest: 16, failures: 1 });
    if (errors.length > 0) throw errors[0];
  }

  observe(): Observation {
    const owed = this.#closeQuestions();
    const uncached = [...this.#questions.values()];
    const departures = [...this.#departures];
    let shown = 0;
    let hasShownDeparted = false;

    // Each cast below holds because the object came from that source's own `trim`.
    const observed: Observed = {
      writtenStatus: this.writtenStatus,
      reading: (probe, key) => this.poller.reading(probe, key),
      find: <T extends Tracked>(source: Source<T>, name: string) =>
        (this.#cached({ source, name }) ?? this.#questions.get(keyOf({ source, name }))?.answer) as
          T | undefined,
      children: <T extends Tracked>(source: Source<T>) => {
        const children = [...this.#cacheOf(source).byIndex(this.#indexKey)];
        for (const each of uncached) if (each.source === source) children.push(each.answer as T);
        shown += children.length;
        return children;
      },
      departed: <T extends Tracked>(source: Source<T>) => {
        const departed = departures
          .filter((each) => each.source === source)
          .map((each) => each.object as T)
          .filter(({ metadata }) => observed.find(source, metadata.name)?.metadata.uid !== metadata.uid);
        hasShownDeparted ||= departed.length > 0;
        return departed;
      },
    };
    const settle = (): boolean => {
      for (const each of departures) this.#departures.delete(each);
      return hasShownDeparted;
    };
    return { observed, owed, shown: () => shown, settle };
  }

  /** The standing events that the previous pass did not have. A first pass cannot know what an earlier process sent. */
  news(standing: readonly EventNote[] = []): EventNote[] {
    const before = this.#standing;
    const identity = ({ reason, message }: EventNote): string => `${reason} ${message}`;
    this.#standing = new Set(standing.map(identity));
    return before
      ? standing.filter((note) => !before.has(identity(note)))
      : standing.map((note) => ({ ...note, unlessPresent: true }));
  }

  /** Keeps only the questions whose object exists outside the cache. */
  #closeQuestions(): Notice[] {
    const owed: Notice[] = [];
    for (const [key, question] of this.#questions) {
      const cached = this.#cached(question);
      const object = cached ?? question.answer;
      if (object && isControlledBy(object, this.#owner)) owed.push(...(question.owed ?? []));
      question.owed = undefined;
      if (cached || !object) this.#questions.delete(key);
    }
    return owed;
  }

  #cached({ source, name }: Lookup): Tracked | undefined {
    return this.#cacheOf(source).get(this.#owner.namespace, name);
  }
}
