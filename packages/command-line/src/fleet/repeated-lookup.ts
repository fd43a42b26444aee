import { WRAPPER_ANNOTATION } from '@muster/crd-schema';
import type { ListedEvidence, LookupResult } from '@muster/diagnosis';
import type { KubeClient } from '@muster/kube-client';
import type { Context } from '../context.ts';

type Lookup = (
  client: KubeClient,
  jobs: readonly ListedEvidence[],
  now: () => number,
) => Promise<LookupResult[]>;

const uidOf = ({ evidence }: ListedEvidence): string =>
  ('job' in evidence ? evidence.job : evidence.service).metadata.uid;

/** A result holds for as long as the job has the same cause by the lists, and the same runs of the same pods. */
function stateOf({ diagnosis: { cause }, evidence: { pods = [] } }: ListedEvidence): string {
  const runs = pods.map(({ metadata, status }) => [
    metadata.uid,
    // A crash loop keeps its error from one run to the next, whereas a restart ends a hang.
    cause === 'Healthy' && status?.containerStatuses?.map(({ restartCount }) => restartCount),
    // A restart in place begins a new run in the same container.
    cause === 'Healthy' && metadata.annotations?.[WRAPPER_ANNOTATION],
  ]);
  return JSON.stringify([cause, runs]);
}

/** Repeats a lookup that no watch can replace, and keeps its results in between. */
export class RepeatedLookup {
  readonly #context: Context;
  readonly #lookup: Lookup;
  readonly #intervalMs: number;
  readonly #onResult: (uid: string) => void;
  #results = new Map<string, LookupResult>();
  #dueAt = -Infinity;

  /** `onResult` is called for each job that gains or loses a result. */
  constructor(context: Context, lookup: Lookup, intervalMs: number, onResult: (uid: string) => void) {
    this.#context = context;
    this.#lookup = lookup;
    this.#intervalMs = intervalMs;
    this.#onResult = onResult;
  }

  async runIfDue(jobs: () => readonly ListedEvidence[]): Promise<void> {
    const { client, clock } = this.#context;
    if (clock.elapsed() < this.#dueAt) return;
    this.#dueAt = Infinity;
    const results = await this.#lookup(client, jobs(), () => clock.now());
    this.#dueAt = clock.elapsed() + this.#intervalMs;
    const before = this.#results;
    this.#results = new Map(results.map((result) => [uidOf(result.listed), result]));
    for (const uid of new Set([...before.keys(), ...this.#results.keys()])) this.#onResult(uid);
  }

  resultFor(uid: string, listed: ListedEvidence | undefined): LookupResult | undefined {
    const result = this.#results.get(uid);
    return result && listed && stateOf(result.listed) === stateOf(listed) ? result : undefined;
  }
}
